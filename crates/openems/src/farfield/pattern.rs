//! The radiation intensity of surface currents and their images.
//!
//! Balanis, Antenna Theory, section 12.3: with N = ∫J·e^(jk r̂·r′)dA and L likewise from M,
//! U = k²(|L_φ + ηN_θ|² + |L_θ − ηN_φ|²)/(32π²η).

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use super::surface::Face;
use crate::scene::LIGHT_SPEED;

/// η, in ohms.
const VACUUM_IMPEDANCE: f64 = 376.730_313_7;
/// The search for the peak climbs from this many of the best directions of a coarse grid.
const CLIMBS: usize = 4;
/// In radians.
const FINEST_STEP: f64 = 0.004;

/// An infinite mirror that closes one face of the domain. Nothing radiates behind it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Wall {
    pub(crate) face: usize,
    pub(crate) position_mm: f64,
    pub(crate) is_electric: bool,
}

impl Wall {
    pub(super) fn position_m(&self) -> f64 {
        self.position_mm / 1e3
    }

    pub(super) fn axis(&self) -> usize {
        self.face / 2 % 3
    }
}

/// A direction in radians, and its intensity in watts per steradian.
#[derive(Clone, Copy)]
pub(super) struct Beam {
    pub(super) theta: f64,
    pub(super) phi: f64,
    pub(super) intensity: f64,
}

pub(super) struct Pattern<'a> {
    faces: Vec<Face>,
    /// At most one on each axis.
    walls: &'a [Wall],
    /// In radians per metre.
    wavenumber: f64,
}

/// N and L.
type Potentials = [[Complex64; 3]; 2];

impl<'a> Pattern<'a> {
    pub(super) fn new(faces: Vec<Face>, walls: &'a [Wall], f_ghz: f64) -> Self {
        Self {
            faces,
            walls,
            wavenumber: TAU * f_ghz / LIGHT_SPEED * 1e3,
        }
    }

    pub(super) fn intensity(&self, theta: f64, phi: f64) -> f64 {
        if self.is_behind_a_wall(theta, phi) {
            0.0
        } else {
            self.mirrored_intensity(theta, phi)
        }
    }

    fn is_behind_a_wall(&self, theta: f64, phi: f64) -> bool {
        let direction = [
            theta.sin() * phi.cos(),
            theta.sin() * phi.sin(),
            theta.cos(),
        ];
        let is_behind = |wall: &Wall| direction[wall.axis()] * [-1.0, 1.0][wall.face % 2] > 1e-9;
        self.walls.iter().any(is_behind)
    }

    /// Behind a wall it is the mirror image of what is before it.
    fn mirrored_intensity(&self, theta: f64, phi: f64) -> f64 {
        let ((sin_theta, cos_theta), (sin_phi, cos_phi)) = (theta.sin_cos(), phi.sin_cos());
        let direction = [sin_theta * cos_phi, sin_theta * sin_phi, cos_theta];
        let [n, l] = self.with_images(direction, self.walls);
        let along = |vector: [Complex64; 3], unit: [f64; 3]| -> Complex64 {
            vector
                .iter()
                .zip(unit)
                .map(|(value, share)| value * share)
                .sum()
        };
        let theta_unit = [cos_theta * cos_phi, cos_theta * sin_phi, -sin_theta];
        let phi_unit = [-sin_phi, cos_phi, 0.0];
        let e_theta = along(l, phi_unit) + VACUUM_IMPEDANCE * along(n, theta_unit);
        let e_phi = along(l, theta_unit) - VACUUM_IMPEDANCE * along(n, phi_unit);
        (e_theta.norm_sqr() + e_phi.norm_sqr()) * self.wavenumber.powi(2)
            / (32.0 * PI * PI * VACUUM_IMPEDANCE)
    }

    /// The strongest direction of the whole sphere, and the power in all directions in watts.
    pub(super) fn peak_and_power(&self) -> (Beam, f64) {
        // No lobe is narrower than about λ over the size of what radiates, images included.
        let spans = self.faces.iter().flat_map(|face| &face.lines);
        let widest = spans
            .filter_map(|it| Some(it.last()? - it.first()?))
            .fold(0.0, f64::max);
        let size = if self.walls.is_empty() {
            widest
        } else {
            2.0 * widest
        };
        let rings = 2 * (self.wavenumber * size / 2.0).clamp(6.0, 90.0).ceil() as u32;
        let step = PI / f64::from(rings);
        let (mut beams, mut power_w) = (Vec::new(), 0.0);
        for ring in 0..=rings {
            let theta = f64::from(ring) * step;
            let count = (4 * (f64::from(rings) * theta.sin() / 2.0).round() as u32).max(1);
            let weight = solid_angle(ring, rings) / f64::from(count);
            for phi in (0..count).map(|it| TAU * f64::from(it) / f64::from(count)) {
                let intensity = self.mirrored_intensity(theta, phi);
                power_w += weight * intensity;
                if !self.is_behind_a_wall(theta, phi) {
                    beams.push(Beam {
                        theta,
                        phi,
                        intensity,
                    });
                }
            }
        }
        beams.sort_by(|a, b| b.intensity.total_cmp(&a.intensity));
        let climbed = beams
            .iter()
            .take(CLIMBS)
            .map(|&start| self.climb(start, step / 2.0));
        let share = 0.5_f64.powi(self.walls.len() as i32);
        (climbed.fold(beams[0], stronger), power_w * share)
    }

    fn climb(&self, mut best: Beam, mut step: f64) -> Beam {
        while step > FINEST_STEP {
            let Beam {
                theta,
                phi,
                intensity,
            } = best;
            let turn = step / theta.sin().max(step);
            let around = if theta.sin() < 1e-9 {
                [0.0, 0.5, 1.0, 1.5].map(|half_turns| ((theta - step).abs(), half_turns * PI))
            } else {
                [
                    (theta - step, phi),
                    (theta + step, phi),
                    (theta, phi - turn),
                    (theta, phi + turn),
                ]
            };
            let beams = around.map(|(theta, phi)| self.beam(theta.clamp(0.0, PI), phi));
            best = beams.into_iter().fold(best, stronger);
            if best.intensity <= intensity * 1.0001 {
                step /= 2.0;
            }
        }
        best
    }

    fn beam(&self, theta: f64, phi: f64) -> Beam {
        Beam {
            theta,
            phi,
            intensity: self.intensity(theta, phi),
        }
    }

    /// An image radiates towards a direction what its source radiates towards the mirrored one.
    fn with_images(&self, direction: [f64; 3], walls: &[Wall]) -> Potentials {
        let Some((wall, others)) = walls.split_first() else {
            return self.potentials(direction);
        };
        let axis = wall.axis();
        let mut mirrored = direction;
        mirrored[axis] = -direction[axis];
        let delay = Complex64::cis(2.0 * self.wavenumber * direction[axis] * wall.position_m());
        let (mut sum, image) = (
            self.with_images(direction, others),
            self.with_images(mirrored, others),
        );
        for (kind, is_electric) in [true, false].into_iter().enumerate() {
            for component in 0..3 {
                // A wall keeps the normal part of a current of its own kind and turns the rest.
                let is_kept = (component == axis) == (is_electric == wall.is_electric);
                sum[kind][component] +=
                    image[kind][component] * if is_kept { delay } else { -delay };
            }
        }
        sum
    }

    /// The phase is a product of one factor for each axis, so a point costs no sine.
    fn potentials(&self, direction: [f64; 3]) -> Potentials {
        let mut potentials = Potentials::default();
        for face in &self.faces {
            let [normal, u, v] = [0, 1, 2].map(|turn| (face.axis + turn) % 3);
            let phase = |axis: usize, position: f64| {
                Complex64::cis(self.wavenumber * direction[axis] * position)
            };
            let along_v: Vec<_> = face.lines[v].iter().map(|&it| phase(v, it)).collect();
            let plane = phase(normal, face.lines[normal][0]);
            for (row, &position) in face
                .currents
                .chunks(along_v.len().max(1))
                .zip(&face.lines[u])
            {
                let [mut ju, mut jv, mut mu, mut mv] = [Complex64::ZERO; 4];
                for (currents, &factor) in row.iter().zip(&along_v) {
                    ju += currents[0] * factor;
                    jv += currents[1] * factor;
                    mu += currents[2] * factor;
                    mv += currents[3] * factor;
                }
                let factor = plane * phase(u, position);
                potentials[0][u] += ju * factor;
                potentials[0][v] += jv * factor;
                potentials[1][u] += mu * factor;
                potentials[1][v] += mv * factor;
            }
        }
        potentials
    }
}

/// The solid angle that a ring stands for, of `rings` + 1 at even steps from pole to pole:
/// 2π times the weight of Clenshaw-Curtis quadrature in cos θ. `rings` is even.
fn solid_angle(ring: u32, rings: u32) -> f64 {
    let theta = PI * f64::from(ring) / f64::from(rings);
    let term = |order: u32| {
        let factor = if 2 * order == rings { 1.0 } else { 2.0 };
        factor * (2.0 * f64::from(order) * theta).cos() / f64::from(4 * order * order - 1)
    };
    let factor = if ring.is_multiple_of(rings) { 1.0 } else { 2.0 };
    TAU * factor / f64::from(rings) * (1.0 - (1..=rings / 2).map(term).sum::<f64>())
}

fn stronger(best: Beam, other: Beam) -> Beam {
    if other.intensity > best.intensity {
        other
    } else {
        best
    }
}
