//! Users' text in a CSV file.

/// Excel holds 32 767 UTF-16 units in a cell, and spills the rest into a row of its own.
const MAX_CELL_UNITS: usize = 32_000;

/// Puts an apostrophe wherever a spreadsheet could start a formula.
///
/// That is not only at the start: Excel in Spanish splits rows at `;`, and then does not see the
/// quotes that hold a cell's lines together.
pub fn spreadsheet_text(cell: &str) -> String {
    let mut text = String::with_capacity(cell.len());
    let (mut may_start_cell, mut units) = (true, 0);
    for character in cell.chars() {
        if may_start_cell && "=+-@＝＋－＠".contains(character) {
            text.push('\'');
            units += 1;
        }
        may_start_cell = matches!(character, ';' | '\t' | '\r' | '\n')
            || (may_start_cell
                && (character.is_whitespace() || character.is_control() || character == '"'));
        text.push(character);
        units += character.len_utf16();
        if units >= MAX_CELL_UNITS {
            return text + " […]";
        }
    }
    text
}
