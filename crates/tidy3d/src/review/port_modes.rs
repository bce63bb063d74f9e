//! Solves the modes at a port, and keeps what the review needs of them.

use std::fmt::Write;

use anyhow::Result;
use simgate_modes::{CoarseMode, Search, Span, Wall, search};

use crate::model::{ModeSpec, Polarization};
use crate::ports::Cut;

/// The review looks at no more modes than this.
pub(super) const MAX_MODES: usize = 6;
/// A mode of the whole plane is another mode if it overlaps the guide's by less than this.
const SAME_MODE_OVERLAP: f64 = 0.5;

pub(super) struct PortModes {
    /// The guided modes that the service would list, in its order.
    pub(super) listed: Vec<PortMode>,
    pub(super) cladding_index: f64,
    /// The highest guided modes without the symmetry. They are solved only if it may hide one.
    pub(super) without_symmetry: Vec<PortMode>,
    /// The index of the plane's highest mode, if that is a wave of the substrate.
    pub(super) substrate_mode: Option<f64>,
    /// True if the plane holds a body that is denser than the cladding.
    pub(super) has_core: bool,
    /// The cores along each axis, from the plane's centre.
    pub(super) cores: [Vec<Span>; 2],
}

#[derive(Clone, Copy)]
pub(super) struct PortMode {
    pub(super) n_eff: f64,
    pub(super) group_index: f64,
    pub(super) te_fraction: f64,
    /// The share of |E|² that lies outside the plane.
    pub(super) share_outside: f64,
    /// The centre of |E|², from the plane's centre.
    pub(super) centroid: [f64; 2],
    /// The mode's symmetry about that centre, along each axis that has one.
    pub(super) symmetry: [Option<Wall>; 2],
}

impl PortMode {
    pub(super) fn polarization(&self) -> Polarization {
        Polarization::of(self.te_fraction)
    }

    fn of(mode: &CoarseMode, cut: &Cut<'_>) -> Self {
        let (field, center) = (&mode.field, cut.profile.center());
        let varies = |axis: usize| !field.is_uniform_along(axis);
        let is_outside = |point: [f64; 2]| {
            (0..2).any(|axis| {
                varies(axis) && !(cut.plane[axis][0]..=cut.plane[axis][1]).contains(&point[axis])
            })
        };
        Self {
            n_eff: mode.n_eff,
            group_index: mode.group_index,
            te_fraction: mode.te_fraction,
            share_outside: field.mean(|point| f64::from(is_outside(point))),
            centroid: [0, 1].map(|axis| {
                if varies(axis) {
                    field.mean(|it| it[axis]) - center[axis]
                } else {
                    0.0
                }
            }),
            symmetry: [0, 1].map(|axis| field.symmetry(axis)),
        }
    }
}

impl PortModes {
    pub(super) fn of(cut: &Cut<'_>, spec: &ModeSpec) -> Result<Self> {
        let mut guide = cut.waveguide()?;
        let count = if spec.target_index.is_some() {
            MAX_MODES
        } else {
            spec.mode_count.min(MAX_MODES)
        };
        let found = search(&guide, count)?;
        let mut listed: Vec<PortMode> =
            found.modes.iter().map(|it| PortMode::of(it, cut)).collect();
        if let Some(target) = spec.target_index {
            let distance = |mode: &PortMode| (mode.n_eff - target).abs();
            listed.sort_by(|left, right| distance(left).total_cmp(&distance(right)));
            listed.truncate(spec.mode_count);
            listed.sort_by(|left, right| right.n_eff.total_cmp(&left.n_eff));
        }
        listed.sort_by_key(|mode| {
            spec.polarization
                .is_some_and(|it| it != mode.polarization())
        });
        let mut without_symmetry = Vec::new();
        if guide.mirrors != [None; 2]
            && !listed
                .first()
                .is_some_and(|it| is_plainly_fundamental(it, cut, spec))
        {
            guide.mirrors = [None; 2];
            without_symmetry.extend(
                search(&guide, 2)?
                    .modes
                    .iter()
                    .map(|it| PortMode::of(it, cut)),
            );
        }
        let cores = |axis: usize| -> Result<Vec<Span>> {
            let center = cut.profile.center()[axis];
            Ok(cut
                .cores(axis)?
                .into_iter()
                .map(|core| core.map(|it| it - center))
                .collect())
        };
        Ok(Self {
            listed,
            cladding_index: found.cladding_index,
            has_core: cut.highest_index()? > found.cladding_index * (1.0 + f64::EPSILON.sqrt()),
            without_symmetry,
            substrate_mode: substrate_mode(&found, spec)?,
            cores: [cores(0)?, cores(1)?],
        })
    }

    /// A text that is the same for two ports only if they have the same modes.
    pub(super) fn key(cut: &Cut<'_>, spec: &ModeSpec, frequency_hz: f64) -> Result<String> {
        let center = cut.profile.center();
        let mut key = format!("{spec:?} {frequency_hz:.2e} {:?}", cut.mirrors);
        for axis in 0..2 {
            write!(key, "{:.5?}", cut.plane[axis].map(|it| it - center[axis]))?;
            for [start, end] in cut.stretches(axis)? {
                let trace = cut.across(axis, start.midpoint(end));
                let interfaces: Vec<f64> = trace
                    .interfaces
                    .iter()
                    .map(|it| it - center[1 - axis])
                    .collect();
                write!(
                    key,
                    "{:.5} {interfaces:.5?} {:?}",
                    end - center[axis],
                    trace.media
                )?;
            }
        }
        write!(key, "{:?}", cut.waveguide()?.media)?;
        Ok(key)
    }
}

/// A fundamental mode's main component is even in every mirror. That component is normal to an
/// electric wall, and lies in a magnetic one.
fn is_plainly_fundamental(mode: &PortMode, cut: &Cut<'_>, spec: &ModeSpec) -> bool {
    let main_axis = usize::from(mode.polarization() == Polarization::Tm);
    let is_even = |axis: usize| {
        cut.mirrors[axis].is_none_or(|it| (it.wall == Wall::Electric) == (axis == main_axis))
    };
    (0..2).all(is_even) && spec.polarization.is_none_or(|it| it == mode.polarization())
}

fn substrate_mode(found: &Search<'_>, spec: &ModeSpec) -> Result<Option<f64>> {
    let Some(guided) = found
        .modes
        .first()
        .filter(|_| found.has_substrate && !spec.has_other_order)
    else {
        return Ok(None);
    };
    let highest = found.enclosed_modes(1)?.pop();
    let is_chosen = |mode: &CoarseMode| {
        let is_nearer = |target: f64| (mode.n_eff - target).abs() < (guided.n_eff - target).abs();
        mode.n_eff > guided.n_eff && spec.target_index.is_none_or(is_nearer)
    };
    let other = highest
        .filter(|mode| is_chosen(mode) && mode.field.overlap(&guided.field) < SAME_MODE_OVERLAP);
    Ok(other.map(|mode| mode.n_eff))
}
