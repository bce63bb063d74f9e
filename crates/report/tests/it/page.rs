//! The page escapes all text, and links only to files.

use simgate_report::{Cell, Page, Picture};

const MARKUP: &str = r#""><b onclick='x'>&amp;"#;

#[test]
fn markup_is_escaped_in_every_place() {
    let cells = || {
        vec![
            MARKUP.into(),
            Cell::number(MARKUP),
            Cell::status(MARKUP),
            Cell::link(MARKUP, MARKUP),
        ]
    };
    let html = Page::new(MARKUP)
        .byline(MARKUP)
        .notice(MARKUP, MARKUP)
        .facts(MARKUP, [(MARKUP, MARKUP.into())])
        .pictures(MARKUP, [Picture::file(MARKUP, MARKUP)])
        .table(MARKUP, &[MARKUP; 4], [cells()])
        .collapsed_table(MARKUP, &[MARKUP; 4], [cells()])
        .html()
        .unwrap();
    assert!(!html.contains("<b "), "{html}");
    assert_eq!(
        html.matches("&#34;&#62;&#60;b onclick=&#39;x&#39;&#62;&#38;amp;")
            .count(),
        37
    );
}

#[test]
fn a_link_can_only_name_a_file() {
    let cases = [
        ("javascript:x", "./javascript%3Ax"),
        ("run/a b#1?.png", "./run/a%20b%231%3F.png"),
        ("ñ\\", "./%C3%B1%5C"),
    ];
    for (path, address) in cases {
        let html = Page::new("")
            .byline(Cell::link("file", path))
            .html()
            .unwrap();
        assert!(
            html.contains(&format!(r#"<a href="{address}">file</a>"#)),
            "{html}"
        );
    }
}

#[test]
fn an_empty_section_is_left_out() {
    let html = Page::new("Run")
        .notice("Cause", "")
        .pictures("Plots", [])
        .table("Files", &["Name"], [])
        .html()
        .unwrap();
    assert!(!html.contains("<section"), "{html}");
}
