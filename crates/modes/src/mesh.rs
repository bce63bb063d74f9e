//! Elements that fill a grid of lines, with sides that follow every interface.
//!
//! No element holds two media, so a wall may lie anywhere between two lines without a staircase.

use std::collections::HashMap;
use std::ops::Range;

use crate::basis::Place;
use crate::cut_cell::{self, RimPoint};
use crate::element::{Element, Outline};
use crate::rectangle::Rectangle;
use crate::section::Section;
use crate::waveguide::{Point, Trace, across};

/// The media on the two sides of a line are read this far from it.
const BESIDE_UM: f64 = 1e-10;
/// A crossing nearer to a vertex than this share of the cell is moved onto it, to avoid slivers.
const SNAP: f64 = 1e-3;

pub(crate) struct Mesh {
    pub(crate) lines: [Vec<f64>; 2],
    pub(crate) vertices: Vec<Point>,
    /// The two vertices of each side, the lower index first.
    pub(crate) sides: Vec<[usize; 2]>,
    pub(crate) elements: Vec<Element>,
    /// The elements of each cell, with the index along axis 1 varying fastest.
    cells: Vec<Range<usize>>,
}

/// A line of the grid, with the interfaces that cross it.
struct CrossedLine {
    /// The media just below and just above the line.
    beside: [Trace; 2],
    /// The vertices within each cell's side, in ascending order.
    crossings: Vec<Vec<usize>>,
}

impl Mesh {
    pub(crate) fn of(section: &Section<'_>, lines: [Vec<f64>; 2]) -> Self {
        let corners = lines[0]
            .iter()
            .flat_map(|&x| lines[1].iter().map(move |&y| [x, y]));
        let mut mesh = Self {
            vertices: corners.collect(),
            lines,
            sides: Vec::new(),
            elements: Vec::new(),
            cells: Vec::new(),
        };
        let crossed = [0, 1].map(|along| {
            let positions = mesh.lines[across(along)].clone().into_iter();
            positions
                .map(|at| mesh.cross(section, along, at))
                .collect::<Vec<_>>()
        });
        let mut known_sides = HashMap::new();
        for column in 0..mesh.lines[0].len() - 1 {
            for row in 0..mesh.lines[1].len() - 1 {
                let start = mesh.elements.len();
                let rim = mesh.rim(&crossed, column, row);
                if let [lower_left, lower_right, upper_right, upper_left] = rim[..]
                    && rim.iter().all(|it| it.medium == lower_left.medium)
                {
                    let spans =
                        [0, 1].map(|it| [lower_left.position[it], upper_right.position[it]]);
                    let vertices =
                        [lower_left, upper_left, lower_right, upper_right].map(|it| it.vertex);
                    mesh.add(
                        &vertices,
                        Outline::Rectangle(Rectangle(spans)),
                        lower_left.medium,
                        &mut known_sides,
                    );
                } else {
                    for piece in cut_cell::divide(section, rim) {
                        mesh.add(
                            &piece.vertices,
                            Outline::Triangle(piece.outline),
                            piece.medium,
                            &mut known_sides,
                        );
                    }
                }
                mesh.cells.push(start..mesh.elements.len());
            }
        }
        mesh
    }

    /// The index of the element that holds `point`, and the point's place in it.
    pub(crate) fn locate(&self, point: Point) -> Option<(usize, Place)> {
        let [column, row] = [0, 1].map(|axis| {
            let lines = &self.lines[axis];
            let cell = lines[1..].partition_point(|&line| line < point[axis]);
            (point[axis] >= lines[0] && cell + 1 < lines.len()).then_some(cell)
        });
        let elements = self.cells[column? * (self.lines[1].len() - 1) + row?].clone();
        let placed = elements.map(|index| (index, self.elements[index].outline.place_of(point)));
        let depth = |place: &Place| place.iter().copied().fold(f64::INFINITY, f64::min);
        placed.max_by(|left, right| depth(&left.1).total_cmp(&depth(&right.1)))
    }

    /// Adds a vertex wherever an interface crosses the line that runs `along` an axis at `position`.
    fn cross(&mut self, section: &Section<'_>, along: usize, position: f64) -> CrossedLine {
        let offset = BESIDE_UM * position.abs().max(1.0);
        let beside = [position - offset, position + offset].map(|at| section.trace(along, at));
        let mut interfaces = [&beside[0].interfaces[..], &beside[1].interfaces].concat();
        interfaces.sort_by(f64::total_cmp);
        let mut crossings = Vec::new();
        for &[start, end] in self.lines[along].array_windows() {
            let least = SNAP * (end - start);
            let mut previous = start;
            let mut vertices = Vec::new();
            for &at in &interfaces {
                if at > previous + least && at < end - least {
                    let mut point = [position; 2];
                    point[along] = at;
                    vertices.push(self.vertices.len());
                    self.vertices.push(point);
                    previous = at;
                }
            }
            crossings.push(vertices);
        }
        CrossedLine { beside, crossings }
    }

    fn rim(&self, crossed: &[Vec<CrossedLine>; 2], column: usize, row: usize) -> Vec<RimPoint> {
        let corner = |column: usize, row: usize| column * self.lines[1].len() + row;
        let [lower_left, lower_right] = [column, column + 1].map(|it| corner(it, row));
        let [upper_left, upper_right] = [column, column + 1].map(|it| corner(it, row + 1));
        // Each side has its corners, its axis, its line and which side of the line faces the cell.
        let sides = [
            ([lower_left, lower_right], 0, row, 1),
            ([lower_right, upper_right], 1, column + 1, 0),
            ([upper_right, upper_left], 0, row + 1, 0),
            ([upper_left, lower_left], 1, column, 1),
        ];
        let mut rim = Vec::new();
        for ([first, last], along, line, inner) in sides {
            let line = &crossed[along][line];
            let mut vertices = line.crossings[[column, row][along]].clone();
            if first > last {
                vertices.reverse();
            }
            vertices.insert(0, first);
            vertices.push(last);
            for &[vertex, next] in vertices.array_windows() {
                let position = self.vertices[vertex];
                let middle = position[along].midpoint(self.vertices[next][along]);
                rim.push(RimPoint {
                    vertex,
                    position,
                    medium: line.beside[inner].medium_at(middle),
                });
            }
        }
        rim
    }

    fn add(
        &mut self,
        vertices: &[usize],
        outline: Outline,
        medium: usize,
        known_sides: &mut HashMap<[usize; 2], usize>,
    ) {
        let sides = outline.sides().iter().map(|corners| {
            let ends = corners.map(|corner| vertices[corner]);
            *known_sides.entry(ends).or_insert_with(|| {
                self.sides.push(ends);
                self.sides.len() - 1
            })
        });
        let sides = sides.collect();
        self.elements.push(Element {
            vertices: vertices.to_vec(),
            sides,
            outline,
            medium,
        });
    }
}
