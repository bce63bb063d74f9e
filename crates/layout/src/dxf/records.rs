//! A DXF file as records of numbered values, sorted into its blocks and its entities.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

use crate::Unit;
use crate::unit::number;

/// A group code and its value.
pub(super) type Group<'a> = (u16, &'a str);

/// The groups from one code 0 to the next.
#[derive(Debug)]
pub(super) struct Record<'a> {
    /// Such as `CIRCLE`, in capitals.
    pub(super) kind: String,
    pub(super) groups: Vec<Group<'a>>,
    /// The vertices of a `POLYLINE`.
    pub(super) vertices: Vec<Self>,
}

#[derive(Debug)]
pub(super) struct Block<'a> {
    pub(super) header: Record<'a>,
    pub(super) entities: Vec<Record<'a>>,
}

#[derive(Debug, Default)]
pub(super) struct Drawing<'a> {
    pub(super) unit: Option<Unit>,
    /// The blocks by their names in capitals.
    pub(super) blocks: HashMap<String, Block<'a>>,
    pub(super) entities: Vec<Record<'a>>,
}

impl<'a> Record<'a> {
    pub(super) fn text(&self, code: u16) -> Option<&'a str> {
        let group = self.groups.iter().find(|group| group.0 == code)?;
        Some(group.1)
    }

    pub(super) fn number_or(&self, code: u16, default: f64) -> Result<f64> {
        self.text(code).map_or(Ok(default), number)
    }

    pub(super) fn number(&self, code: u16) -> Result<f64> {
        number(
            self.text(code)
                .with_context(|| format!("it lacks the group {code}"))?,
        )
    }

    pub(super) fn numbers(&self, code: u16) -> Result<Vec<f64>> {
        let groups = self.groups.iter().filter(|group| group.0 == code);
        groups.map(|group| number(group.1)).collect()
    }

    /// True if the flags of group 70 have any of these bits.
    pub(super) fn has_flag(&self, bits: u32) -> Result<bool> {
        Ok(self.number_or(70, 0.0)? as u32 & bits != 0)
    }

    /// The name in group 2, in capitals.
    pub(super) fn name(&self) -> String {
        self.text(2).unwrap_or_default().to_uppercase()
    }
}

impl<'a> Drawing<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        let mut drawing = Self::default();
        let mut section = String::new();
        let mut block: Option<Block<'a>> = None;
        for record in records(text)? {
            match (section.as_str(), record.kind.as_str()) {
                (_, "SECTION") => {
                    section = record.name();
                    drawing.unit = drawing.unit.or(stated_unit(&record));
                }
                (_, "ENDSEC") => section.clear(),
                ("BLOCKS", "BLOCK") => {
                    let (header, entities) = (record, Vec::new());
                    block = Some(Block { header, entities });
                }
                ("BLOCKS", "ENDBLK") => {
                    (drawing.blocks).extend(block.take().map(|it| (it.header.name(), it)));
                }
                ("BLOCKS" | "ENTITIES", kind) if kind != "SEQEND" => {
                    let list =
                        (block.as_mut()).map_or(&mut drawing.entities, |it| &mut it.entities);
                    match list.last_mut() {
                        Some(polyline) if kind == "VERTEX" => polyline.vertices.push(record),
                        _ => list.push(record),
                    }
                }
                _ => {}
            }
        }
        Ok(drawing)
    }
}

fn records(text: &str) -> Result<Vec<Record<'_>>> {
    let mut records: Vec<Record<'_>> = Vec::new();
    let mut lines = simgate_text::lines(text).map(str::trim).zip(1..);
    // A text may be blank, but a code or a number may not.
    while let Some((code, line)) = lines.find(|(code, _)| !code.is_empty()) {
        let code: u16 = code.parse().ok().with_context(|| {
            format!("line {line} should hold a group code, so the file is damaged; export it again")
        })?;
        let is_never_blank = matches!(code, 0 | 10..=99 | 210..=239);
        let Some((value, _)) = lines.find(|(value, _)| !is_never_blank || !value.is_empty()) else {
            break;
        };
        match (code, records.last_mut()) {
            (0, _) if value.eq_ignore_ascii_case("EOF") => return Ok(records),
            (0, _) => records.push(Record {
                kind: value.to_ascii_uppercase(),
                groups: Vec::new(),
                vertices: Vec::new(),
            }),
            (_, Some(record)) => record.groups.push((code, value)),
            (_, None) => {}
        }
    }
    bail!("the file ends without `EOF`, so it is cut short; export or copy it again")
}

/// The header's `$INSUNITS`. `$MEASUREMENT` only chooses hatch patterns, and so is no evidence.
fn stated_unit(section: &Record<'_>) -> Option<Unit> {
    let mut pairs = section.groups.array_windows();
    let [_, (_, code)] = pairs.find(|[(_, name), _]| name.eq_ignore_ascii_case("$INSUNITS"))?;
    let millimetres = match code.parse().ok()? {
        1 => 25.4,
        2 => 304.8,
        4 => 1.0,
        5 => 10.0,
        6 => 1e3,
        8 => 25.4e-6,
        9 => 0.0254,
        12 => 1e-6,
        13 => 1e-3,
        14 => 100.0,
        _ => return None,
    };
    Some(Unit { millimetres })
}
