//! Reads the solids of an STL file, in its text or its binary form.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::{Context, Result, ensure};

use crate::plane::{Region, Ring, anticlockwise};
use crate::{Notes, Unit, counted};

const HEADER_BYTES: usize = 80;
const TRIANGLE_BYTES: usize = 50;
const DAMAGED: &str = "the STL file is damaged or cut short; export it again";

pub type Vertex = [f64; 3];

/// One outer surface, with the surfaces of its hollows.
#[derive(Clone, Debug, Default)]
pub struct Solid {
    pub vertices: Vec<Vertex>,
    /// The corners of each triangle, by their positions in `vertices`.
    pub triangles: Vec<[usize; 3]>,
}

/// A region that is extruded along an axis.
#[derive(Clone, Debug)]
pub struct Prism {
    /// In the coordinates of the next two axes, in cyclic order.
    pub section: Region,
    pub ends: [f64; 2],
}

/// True if the file has the length that its binary header states, or begins as the text form does.
pub fn is_stl(bytes: &[u8]) -> bool {
    let start = simgate_text::decode(&bytes[..bytes.len().min(HEADER_BYTES)]).to_lowercase();
    is_binary(bytes) || start.trim_start().starts_with("solid")
}

fn is_binary(bytes: &[u8]) -> bool {
    let count = bytes
        .get(HEADER_BYTES..)
        .and_then(<[u8]>::split_first_chunk);
    count.is_some_and(|(count, triangles)| {
        u64::from(u32::from_le_bytes(*count)) * TRIANGLE_BYTES as u64 == triangles.len() as u64
    })
}

/// The file's solids. The format has no unit, so it must be given.
pub fn read(
    bytes: &[u8],
    unit: Option<Unit>,
    max_triangles: usize,
    notes: &mut Notes,
) -> Result<Vec<Solid>> {
    let unit = Unit::known(unit)?;
    let mut source = Cursor::new(in_plain_form(bytes)?);
    let mut triangles = Vec::new();
    for triangle in stl_io::create_stl_reader(&mut source).context(DAMAGED)? {
        // The shortest decimal form of a single-precision number is what its author typed.
        let length = |value: f32| {
            let value: f64 = value.to_string().parse().unwrap_or(f64::NAN);
            (value * unit.millimetres * 1e6).round() / 1e6 + 0.0
        };
        let corners = triangle
            .context(DAMAGED)?
            .vertices
            .map(|it| it.0.map(length));
        ensure!(corners.iter().flatten().all(|it| it.is_finite()), DAMAGED);
        triangles.push(corners);
        ensure!(
            triangles.len() <= max_triangles,
            "the file has over {max_triangles} triangles; export it with a coarser tolerance"
        );
    }
    let count = triangles.len();
    triangles.retain(|[a, b, c]| a != b && b != c && c != a);
    ensure!(!triangles.is_empty(), "the file has no triangle");
    if triangles.len() < count {
        let collapsed = counted(count - triangles.len(), "triangle");
        notes.left_out.push(format!("{collapsed} of no area"));
    }
    Ok(with_hollows(surfaces(&Solid::of(triangles)), notes))
}

/// The reader takes a binary header that begins with "solid" for text, and of a text it reads only
/// the first solid, in lower case.
fn in_plain_form(bytes: &[u8]) -> Result<Vec<u8>> {
    if is_binary(bytes) {
        return Ok([&[0; HEADER_BYTES], &bytes[HEADER_BYTES..]].concat());
    }
    let text = simgate_text::decode(bytes).to_lowercase();
    let mut lines: Vec<_> = simgate_text::lines(&text).map(str::trim).collect();
    lines.retain(|line| !line.chars().all(char::is_control));
    ensure!(
        lines.last().is_some_and(|it| it.starts_with("endsolid")),
        DAMAGED
    );
    lines.retain(|line| !line.starts_with("solid") && !line.starts_with("endsolid"));
    Ok(format!("solid all\n{}\nendsolid all\n", lines.join("\n")).into_bytes())
}

/// The parts of a mesh that share no vertex.
fn surfaces(mesh: &Solid) -> Vec<Solid> {
    let mut triangles_at = vec![Vec::new(); mesh.vertices.len()];
    for (number, triangle) in mesh.triangles.iter().enumerate() {
        triangle
            .iter()
            .for_each(|&corner| triangles_at[corner].push(number));
    }
    let mut untaken: Vec<_> = mesh.triangles.iter().map(Some).collect();
    let mut surfaces = Vec::new();
    for seed in 0..untaken.len() {
        let (mut pending, mut found) = (vec![seed], Vec::new());
        while let Some(number) = pending.pop() {
            if let Some(&triangle) = untaken[number].take() {
                found.push(triangle.map(|corner| mesh.vertices[corner]));
                triangle
                    .iter()
                    .for_each(|&corner| pending.append(&mut triangles_at[corner]));
            }
        }
        surfaces.extend((!found.is_empty()).then(|| Solid::of(found)));
    }
    surfaces
}

/// Joins each surface that faces the other way than the surface around it to that one, as a hollow.
fn with_hollows(surfaces: Vec<Solid>, notes: &mut Notes) -> Vec<Solid> {
    let mut measured: Vec<_> = surfaces
        .into_iter()
        .map(|it| (it.volume(), it.extent(), it))
        .collect();
    measured.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    let mut solids: Vec<(f64, [[f64; 2]; 3], Solid)> = Vec::new();
    let mut nested = 0;
    for (volume, extent, surface) in measured {
        let around = solids.iter_mut().rev().find(|(_, outer, _)| {
            (outer.iter().zip(extent)).all(|(outer, [low, high])| outer[0] < low && high < outer[1])
        });
        match around {
            Some((outer_volume, _, solid)) if *outer_volume * volume < 0.0 => {
                *solid = Solid::of(solid.corners().chain(surface.corners()));
            }
            around => {
                nested += usize::from(around.is_some());
                solids.push((volume, extent, surface));
            }
        }
    }
    if nested > 0 {
        notes.warnings.push(format!(
            "{} within another's bounds and facing outwards became solid; the faces of a hollow \
             must point into it",
            counted(nested, "surface")
        ));
    }
    solids.into_iter().map(|(_, _, solid)| solid).collect()
}

impl Solid {
    /// Triangles share the corners that have the same coordinates.
    fn of(triangles: impl IntoIterator<Item = [Vertex; 3]>) -> Self {
        let mut vertices = Vec::new();
        let mut numbers = HashMap::new();
        let mut number = |vertex: Vertex| {
            *numbers.entry(vertex.map(f64::to_bits)).or_insert_with(|| {
                vertices.push(vertex);
                vertices.len() - 1
            })
        };
        let triangles = triangles
            .into_iter()
            .map(|it| it.map(&mut number))
            .collect();
        Self {
            vertices,
            triangles,
        }
    }

    fn corners(&self) -> impl Iterator<Item = [Vertex; 3]> {
        (self.triangles.iter()).map(|triangle| triangle.map(|corner| self.vertices[corner]))
    }

    /// It is positive if the triangles face outwards.
    fn volume(&self) -> f64 {
        let column = |corners: [Vertex; 3]| {
            let [a, b, c] = corners.map(|[x, y, _]| [x, y]);
            crate::plane::cross(a, b, c) * corners.iter().map(|[_, _, z]| z).sum::<f64>() / 6.0
        };
        self.corners().map(column).sum()
    }

    /// The lowest and the highest coordinate along each axis.
    fn extent(&self) -> [[f64; 2]; 3] {
        [0, 1, 2].map(|axis| {
            let along = || self.vertices.iter().map(|vertex| vertex[axis]);
            [
                along().fold(f64::MAX, f64::min),
                along().fold(f64::MIN, f64::max),
            ]
        })
    }

    /// The solid as a prism along x, y or z, counted from 0, if it is one.
    pub fn as_prism(&self, axis: usize) -> Result<Option<Prism>> {
        let ends @ [_, top] = self.extent()[axis];
        let mut lid: Vec<Ring> = Vec::new();
        for corners in self.corners() {
            let heights = corners.map(|corner| corner[axis]);
            let ring @ [a, b, c] = corners.map(|it| [it[(axis + 1) % 3], it[(axis + 2) % 3]]);
            let is_flat = heights == [heights[0]; 3];
            let is_wall = a == b || b == c || c == a;
            if !heights.iter().all(|it| ends.contains(it)) || !(is_flat || is_wall) {
                return Ok(None);
            }
            lid.extend((heights == [top; 3]).then(|| anticlockwise(ring.to_vec())));
        }
        let section = Region::within(&lid)?;
        Ok((!section.is_empty()).then_some(Prism { section, ends }))
    }
}
