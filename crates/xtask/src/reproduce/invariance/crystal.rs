//! Other ways to write the crystal of a POSCAR file.

use std::array::from_fn;
use std::f64::consts::TAU;
use std::fmt;

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use serde::Deserialize;

type Vector = [f64; 3];

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    /// Other primitive vectors, turned as a whole.
    OtherCell,
    Supercell,
    OtherOrigin,
    AtomOrder,
    /// From 4 to 8 Å more, along the third axis.
    MoreVacuum,
    /// The third axis becomes the first.
    AxisOrder,
}

/// A cell and its atoms, in Cartesian coordinates and Å.
struct Crystal {
    cell: [Vector; 3],
    atoms: Vec<(String, Vector)>,
}

pub(super) fn twin(poscar: &str, change: Change, random: &mut Rng) -> Result<String> {
    let mut crystal = Crystal::read(poscar)?;
    let Crystal { cell, atoms } = &mut crystal;
    match change {
        Change::OtherCell => {
            for axis in 0..3 {
                let sign = if random.bool() { 1.0 } else { -1.0 };
                cell[axis] = sum(cell[axis], cell[(axis + 1) % 3].map(|it| sign * it));
            }
            for _ in 0..3 {
                let (sin, cos) = (TAU * random.f64()).sin_cos();
                crystal.turn(|[x, y, z]| [z, cos * x - sin * y, sin * x + cos * y]);
            }
        }
        Change::Supercell => {
            let axis = random.usize(..3);
            let with_copy = |(element, place): (String, Vector)| {
                [(element.clone(), place), (element, sum(place, cell[axis]))]
            };
            *atoms = atoms.drain(..).flat_map(with_copy).collect();
            cell[axis] = sum(cell[axis], cell[axis]);
        }
        Change::OtherOrigin => {
            let shift = cartesian(cell, from_fn(|_| random.f64()));
            for (_, place) in atoms {
                *place = sum(*place, shift);
            }
        }
        Change::AtomOrder => atoms.reverse(),
        Change::MoreVacuum => cell[2][2] += 4.0 + 4.0 * random.f64(),
        Change::AxisOrder => {
            cell.rotate_right(1);
            crystal.turn(|[x, y, z]| [z, x, y]);
        }
    }
    Ok(crystal.to_string())
}

impl Crystal {
    /// Reads the plain POSCAR files of the cases, which have no comments and no flags.
    fn read(poscar: &str) -> Result<Self> {
        let lines: Vec<_> = poscar.lines().collect();
        let [_, scale, a, b, c, elements, counts, mode, places @ ..] = lines.as_slice() else {
            bail!("the file is no POSCAR");
        };
        let scale: f64 = scale.trim().parse()?;
        let scaled = |line| anyhow::Ok(vector(line)?.map(|it| scale * it));
        let cell = [scaled(a)?, scaled(b)?, scaled(c)?];
        let mut places = places.iter();
        let mut atoms = Vec::new();
        for (element, count) in elements.split_whitespace().zip(counts.split_whitespace()) {
            for line in places.by_ref().take(count.parse()?) {
                let place = match *mode {
                    "Direct" => cartesian(&cell, vector(line)?),
                    _ => scaled(line)?,
                };
                atoms.push((element.to_owned(), place));
            }
        }
        Ok(Self { cell, atoms })
    }

    fn turn(&mut self, rotation: impl Fn(Vector) -> Vector) {
        self.cell = self.cell.map(&rotation);
        for (_, place) in &mut self.atoms {
            *place = rotation(*place);
        }
    }
}

impl fmt::Display for Crystal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "The same crystal, written another way\n1.0")?;
        for [x, y, z] in self.cell {
            writeln!(out, "{x:.8} {y:.8} {z:.8}")?;
        }
        let (elements, counts): (Vec<_>, Vec<_>) = (self.atoms)
            .chunk_by(|(left, _), (right, _)| left == right)
            .map(|atoms| (atoms[0].0.as_str(), atoms.len().to_string()))
            .unzip();
        writeln!(
            out,
            "{}\n{}\nCartesian",
            elements.join(" "),
            counts.join(" ")
        )?;
        for (_, [x, y, z]) in &self.atoms {
            writeln!(out, "{x:.8} {y:.8} {z:.8}")?;
        }
        Ok(())
    }
}

fn vector(line: &str) -> Result<Vector> {
    let numbers: Result<Vec<f64>, _> = line.split_whitespace().map(str::parse).collect();
    let vector = numbers?.try_into().ok();
    vector.with_context(|| format!("this line is not three numbers: {line}"))
}

fn sum(left: Vector, right: Vector) -> Vector {
    from_fn(|axis| left[axis] + right[axis])
}

fn cartesian(cell: &[Vector; 3], fractions: Vector) -> Vector {
    let parts = cell.iter().zip(fractions);
    parts.fold([0.0; 3], |place, (edge, fraction)| {
        sum(place, edge.map(|it| fraction * it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROCK_SALT: &str =
        "\n4.0\n0 0.5 0.5\n0.5 0 0.5\n0.5 0.5 0\nNa F\n1 1\nDirect\n0 0 0\n0.5 0.5 0.5\n";

    #[test]
    fn a_change_of_cell_keeps_the_volume_of_an_atom_and_the_distance_between_two() {
        use Change::{AtomOrder, AxisOrder, OtherCell, OtherOrigin, Supercell};
        for change in [OtherCell, Supercell, OtherOrigin, AtomOrder, AxisOrder] {
            for seed in 0..8 {
                let text = twin(ROCK_SALT, change, &mut Rng::with_seed(seed)).unwrap();
                let Crystal { cell, atoms } = Crystal::read(&text).unwrap();
                let [a, b, c] = cell;
                let term = |i: usize, j: usize, k: usize| a[i] * (b[j] * c[k] - b[k] * c[j]);
                let volume = term(0, 1, 2) + term(1, 2, 0) + term(2, 0, 1);
                assert!((volume / atoms.len() as f64 - 8.0).abs() < 1e-6, "{text}");
                let place = |name| atoms.iter().find(|(it, _)| it == name).unwrap().1;
                let bond = sum(place("Na"), place("F").map(|it| -it));
                let squared: f64 = bond.iter().map(|it| it * it).sum();
                assert!((squared - 12.0).abs() < 1e-6, "{text}");
            }
        }
    }
}
