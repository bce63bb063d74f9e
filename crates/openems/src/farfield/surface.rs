//! The equivalent currents on one face of the recording box, at one frequency.

use anyhow::{Result, ensure};
use num_complex::Complex64;
use simgate_jail::JailedPath;
use simgate_sparams::Signal;

use super::Wall;
use crate::engine::{Dump, Field};

/// A face whose normal is `axis`, spanned by the next two axes u and v in cyclic order.
pub(super) struct Face {
    pub(super) axis: usize,
    /// In metres.
    pub(super) lines: [Vec<f64>; 3],
    /// Jᵤ, Jᵥ, Mᵤ and Mᵥ times the area of each point, with v running fastest.
    pub(super) currents: Vec<[Complex64; 4]>,
    /// ½·Re∫(E × H*)·n dA, in watts.
    pub(super) power: f64,
}

impl Face {
    /// `clocks` and `weights` are those of the voltage and the current, which E and H share.
    pub(super) fn read(
        folder: &JailedPath,
        face: usize,
        clocks: &[Signal; 2],
        weights: &[Vec<Complex64>; 2],
        walls: &[Wall],
    ) -> Result<Self> {
        let position = face - walls.iter().filter(|wall| wall.face < face).count();
        let transform = |field: Field| -> Result<_> {
            let (clock, weights) = (&clocks[field as usize], &weights[field as usize]);
            let dump = Dump::open(folder, position, field)?;
            let last = weights.len().saturating_sub(1);
            ensure!(
                (dump.time_s(last)? - clock.time_s(last)).abs() < clock.step_s / 4.0,
                "this openEMS records fields and ports at different times; use version 0.0.35 to 0.37"
            );
            let sums = dump.weighted_sum(weights)?;
            Ok((dump, sums))
        };
        let (dump, electric) = transform(Field::Electric)?;
        let (other, magnetic) = transform(Field::Magnetic)?;
        let [axis, u, v] = [0, 1, 2].map(|turn| (face / 2 + turn) % 3);
        ensure!(
            dump.lines == other.lines && dump.lines[axis].len() == 1,
            "the recorded fields in `{folder}` do not lie on one plane; run the simulation again"
        );

        let outward = [-1.0, 1.0][face % 2];
        let [widths_u, widths_v] = [u, v].map(|along| widths(&dump.lines[along], along, walls));
        let (mut currents, mut power) = (Vec::new(), 0.0);
        for (i, width_u) in widths_u.iter().enumerate() {
            for (j, width_v) in widths_v.iter().enumerate() {
                let mut point = [0; 3];
                (point[u], point[v]) = (i, j);
                let [eu, ev] = [u, v].map(|it| electric[dump.index(it, point)]);
                let [hu, hv] = [u, v].map(|it| magnetic[other.index(it, point)]);
                let area = outward * width_u * width_v;
                // J = n × H and M = −n × E.
                currents.push([-hv, hu, ev, -eu].map(|it| it * area));
                power += (eu * hv.conj() - ev * hu.conj()).re * area / 2.0;
            }
        }
        Ok(Self {
            axis,
            lines: dump.lines,
            currents,
            power,
        })
    }
}

/// The trapezoid rule. The engine gives no magnetic field on a wall or behind it, so the next
/// line stands for the strip up to the wall.
fn widths(lines: &[f64], axis: usize, walls: &[Wall]) -> Vec<f64> {
    let mut borders: Vec<f64> = (lines.first().copied().into_iter())
        .chain(lines.windows(2).map(|pair| pair[0].midpoint(pair[1])))
        .chain(lines.last().copied())
        .collect();
    for wall in walls.iter().filter(|wall| wall.axis() == axis) {
        let (position, count) = (wall.position_m(), borders.len());
        let outward = [-1.0, 1.0][wall.face % 2];
        // The engine stores its lines in single precision.
        let is_blind = |line: &&f64| (**line - position) * outward >= -1e-6 * position.abs();
        let moved = count.min(1 + lines.iter().filter(is_blind).count());
        borders[[0..moved, count - moved..count][wall.face % 2].clone()].fill(position);
    }
    borders.windows(2).map(|pair| pair[1] - pair[0]).collect()
}
