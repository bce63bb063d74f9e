//! The cells of tables, as instruments and spreadsheets save them.

/// A comma comes after the delimiters that leave it free to be a decimal mark.
pub const DELIMITERS: [u8; 4] = [b';', b'\t', b',', b' '];

/// The cells of one line, without their quotes and the spaces around them.
pub fn cells(line: &str, delimiter: u8) -> Vec<String> {
    if delimiter == b' ' {
        return line.split_whitespace().map(str::to_owned).collect();
    }
    let trimmed = |cell: &str| cell.trim().trim_matches('"').to_owned();
    // Making a reader for every line is slow, and only quoted cells need one.
    if !line.contains('"') {
        return line.split(char::from(delimiter)).map(trimmed).collect();
    }
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder
        .delimiter(delimiter)
        .has_headers(false)
        .from_reader(line.as_bytes());
    let record = reader.into_records().flatten().next().unwrap_or_default();
    record.iter().map(trimmed).collect()
}

/// A number with a decimal point or a decimal comma.
pub fn parse_number(cell: &str) -> Option<f64> {
    let number: f64 = cell.replace(',', ".").replace('−', "-").parse().ok()?;
    number.is_finite().then_some(number)
}
