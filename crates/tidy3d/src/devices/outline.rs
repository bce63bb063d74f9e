//! The outlines of guides, as seen from above.

use std::f64::consts::{FRAC_PI_2, PI};

/// The chords of a curve depart from it by at most this, in µm.
const SAGITTA_UM: f64 = 2e-4;

pub(super) type Corner = [f64; 2];

/// The centre line of a guide: each point has its heading from the x axis and the guide's width.
#[derive(Clone)]
pub(super) struct Course(Vec<Station>);

#[derive(Clone, Copy)]
struct Station {
    position: Corner,
    heading_rad: f64,
    width_um: f64,
}

impl Course {
    /// A course that starts along +x.
    pub(super) fn from(position: Corner, width_um: f64) -> Self {
        Self(vec![Station {
            position,
            heading_rad: 0.0,
            width_um,
        }])
    }

    pub(super) fn straight(self, length_um: f64) -> Self {
        let width_um = self.end().width_um;
        self.taper(length_um, width_um)
    }

    pub(super) fn taper(mut self, length_um: f64, width_um: f64) -> Self {
        let Station {
            position: [x, y],
            heading_rad,
            ..
        } = self.end();
        let (sine, cosine) = heading_rad.sin_cos();
        let position = [x + length_um * cosine, y + length_um * sine];
        self.0.extend((length_um > 0.0).then_some(Station {
            position,
            heading_rad,
            width_um,
        }));
        self
    }

    /// A quarter circle from +x to +y.
    pub(super) fn turn_left(mut self, radius_um: f64) -> Self {
        let Station {
            position: [x, y],
            width_um,
            ..
        } = self.end();
        for share in shares(FRAC_PI_2 * radius_um, radius_um) {
            let heading_rad = FRAC_PI_2 * share;
            let position = [
                x + radius_um * heading_rad.sin(),
                y + radius_um * (1.0 - heading_rad.cos()),
            ];
            self.0.push(Station {
                position,
                heading_rad,
                width_um,
            });
        }
        self
    }

    /// Half a period of a cosine along +x, which moves the guide sideways by `offset_um`.
    pub(super) fn s_bend(mut self, offset_um: f64, radius_um: f64) -> Self {
        let Station {
            position: [x, y],
            width_um,
            ..
        } = self.end();
        let length_um = s_bend_length(offset_um, radius_um);
        for share in shares(length_um, radius_um) {
            self.0.push(Station {
                position: [x + length_um * share, y + offset_um * s_bend_share(share)],
                heading_rad: (offset_um * FRAC_PI_2 / length_um * (PI * share).sin()).atan(),
                width_um,
            });
        }
        self
    }

    pub(super) fn outline(&self) -> Vec<Corner> {
        let side = |station: &Station, sign: f64| {
            let (sine, cosine) = station.heading_rad.sin_cos();
            let ([x, y], half) = (station.position, sign * station.width_um / 2.0);
            [x - half * sine, y + half * cosine].map(|it| (it * 1e6).round() / 1e6 + 0.0)
        };
        let right = self.0.iter().map(|it| side(it, -1.0));
        right
            .chain(self.0.iter().rev().map(|it| side(it, 1.0)))
            .collect()
    }

    /// The outline's image in the plane y = 0.
    pub(super) fn mirrored_outline(&self) -> Vec<Corner> {
        self.outline()
            .into_iter()
            .rev()
            .map(|[x, y]| [x, -y])
            .collect()
    }

    fn end(&self) -> Station {
        self.0[self.0.len() - 1]
    }
}

/// The length at which the tightest curvature of an S-bend is that of `radius_um`.
pub(super) fn s_bend_length(offset_um: f64, radius_um: f64) -> f64 {
    PI * (offset_um.abs() * radius_um / 2.0).sqrt()
}

/// The share of its offset that an S-bend has made at a share of its length.
pub(super) fn s_bend_share(share: f64) -> f64 {
    (1.0 - (PI * share).cos()) / 2.0
}

/// The shares of a curve's length at which its chords end.
fn shares(length_um: f64, radius_um: f64) -> impl Iterator<Item = f64> {
    let count = (length_um / (8.0 * radius_um * SAGITTA_UM).sqrt()).ceil();
    (1..=count as usize).map(move |step| step as f64 / count)
}
