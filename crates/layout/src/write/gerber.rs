//! Gerber X2 layers, Excellon drills and the job file that binds them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{decimal, layer_name};
use crate::board::{Board, Laminate, Ply, Via};
use crate::plane::{Point, Region};

/// The name and the text of each file.
pub(super) fn files(name: &str, board: &Board) -> Result<Vec<(String, String)>> {
    let count = board.copper.len();
    let mut layers = Vec::new();
    for (position, (_, layer)) in board.copper.iter().enumerate() {
        let side = match position {
            0 => "Top",
            _ if position + 1 == count => "Bot",
            _ => "Inr",
        };
        let function = format!("Copper,L{},{side}", position + 1);
        layers.push((
            layer_name(position, board),
            function,
            "Positive",
            filled(&layer.region),
        ));
    }
    for (mask, layer, side) in [
        (&board.top_mask, "F.Mask", "Top"),
        (&board.bottom_mask, "B.Mask", "Bot"),
    ] {
        if let Some(mask) = mask {
            let openings = filled(&board.outline.without(mask)?);
            layers.push((
                layer.to_owned(),
                format!("Soldermask,{side}"),
                "Negative",
                openings,
            ));
        }
    }
    if !board.outline.is_empty() {
        let lines = board.outline.rings().map(|ring| contour(ring)).collect();
        layers.push((
            "Edge.Cuts".to_owned(),
            "Profile,NP".to_owned(),
            "Positive",
            lines,
        ));
    }
    let (mut files, mut listed) = (Vec::new(), Vec::new());
    for (layer, function, polarity, body) in layers {
        let path = format!("{name}-{}.gbr", layer.replace('.', "_"));
        listed.push(json!({ "Path": path, "FileFunction": function, "FilePolarity": polarity }));
        let header = format!(
            "%TF.FileFunction,{function}*%\n%TF.FilePolarity,{polarity}*%\n%TF.SameCoordinates*%\n\
             %FSLAX46Y46*%\n%MOMM*%\n%ADD10C,0.05*%\n%LPD*%\nG01*\nD10*\n"
        );
        files.push((path, format!("{header}{body}M02*\n")));
    }
    let mut spans: BTreeMap<[usize; 2], Vec<&Via>> = BTreeMap::new();
    for via in &board.vias {
        spans
            .entry(via.layers.map(|it| it + 1))
            .or_default()
            .push(via);
    }
    for ([first, last], vias) in spans {
        let (path, kind) = match (first == 1, last == count) {
            (true, true) => (format!("{name}-PTH.drl"), "PTH"),
            (false, false) => (format!("{name}-L{first}-L{last}.drl"), "Buried"),
            _ => (format!("{name}-L{first}-L{last}.drl"), "Blind"),
        };
        files.push((
            path,
            drills(&format!("Plated,{first},{last},{kind}"), &vias),
        ));
    }
    files.push((
        format!("{name}.gbrjob"),
        format!("{:#}\n", job(board, listed)),
    ));
    Ok(files)
}

/// Each piece as a dark region, and its holes as clear ones. The islands in a hole come later.
fn filled(region: &Region) -> String {
    let mut region = region.clone();
    region.sort();
    let area = |ring: &[Point]| format!("G36*\n{}G37*\n", contour(ring));
    let mut text = String::new();
    for piece in &region.pieces {
        text += &area(&piece.outline);
        if !piece.holes.is_empty() {
            let holes: String = piece.holes.iter().map(|hole| area(hole)).collect();
            text += &format!("%LPC*%\n{holes}%LPD*%\n");
        }
    }
    text
}

fn contour(ring: &[Point]) -> String {
    let command = |(index, point): (usize, &Point)| {
        let [x, y] = point.map(|length| (length * 1e6).round() as i64);
        format!("X{x}Y{y}{}*\n", if index == 0 { "D02" } else { "D01" })
    };
    ring.iter()
        .chain(ring.first())
        .enumerate()
        .map(command)
        .collect()
}

fn drills(function: &str, vias: &[&Via]) -> String {
    let mut by_diameter: BTreeMap<String, String> = BTreeMap::new();
    for via in vias {
        let place = |&[x, y]: &Point| format!("X{}Y{}", decimal(x), decimal(y));
        let places = Vec::from_iter(via.hole.path.iter().map(place)).join("G85");
        *by_diameter.entry(decimal(via.hole.diameter)).or_default() += &format!("{places}\n");
    }
    let (mut tools, mut holes) = (String::new(), String::new());
    for ((diameter, places), number) in by_diameter.iter().zip(1..) {
        tools += &format!("T{number}C{diameter}\n");
        holes += &format!("T{number}\n{places}");
    }
    format!(
        "M48\n; #@! TF.FileFunction,{function}\nFMAT,2\nMETRIC\n{tools}%\nG90\nG05\n{holes}M30\n"
    )
}

fn job(board: &Board, files: Vec<Value>) -> Value {
    let laminate = |kind: &str, laminate: &Laminate| {
        json!({
            "Type": kind,
            "Thickness": laminate.thickness,
            "Material": laminate.material,
            "DielectricConstant": laminate.eps_r,
            "LossTangent": laminate.tan_d,
        })
    };
    let entry = |ply: &Ply| match ply {
        Ply::Copper => json!({ "Type": "Copper" }),
        Ply::Dielectric(own) => laminate("Dielectric", own),
        Ply::SolderMask(own) => laminate("SolderMask", own),
    };
    json!({
        "Header": { "GenerationSoftware": { "Vendor": "SimGate", "Application": "mcp-openems" } },
        "GeneralSpecs": { "LayerNumber": board.copper.len() },
        "FilesAttributes": files,
        "MaterialStackup": Vec::from_iter(board.stack.iter().map(entry)),
    })
}
