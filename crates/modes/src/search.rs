//! Finds the guided modes on a coarse mesh in a very wide window.
//!
//! The search leaves out loss, substrates and a bend's radiation, so its matrices are real. The
//! signs of their pivots then count the modes in any range of index, and none can be missed.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::factor::Pencil;
use crate::field::Field;
use crate::krylov::{Eigenpair, Wanted, eigenpairs};
use crate::lines::Margins;
use crate::matrices::Matrices;
use crate::section::{Class, Form, Section};
use crate::space::{Physics, Space};
use crate::waveguide::{Medium, Span, Wall, Waveguide, across, outwards};

/// The window reaches at least this many wavelengths, and this many sizes of the guide, beyond it.
const MARGIN_IN_WAVELENGTHS: f64 = 30.0;
const MARGIN_IN_SIZES: f64 = 5.0;
const LEAKY_MARGIN_IN_WAVELENGTHS: f64 = 2.0;
const LEAKY_CELL_RAD: f64 = 2.5;
/// A mode's n² must exceed the cladding's by this factor.
const ABOVE_CLADDING: f64 = 1.0 + 1e-5;
/// A mode with more of |E|² than this beyond three decay lengths is a wave of the cladding.
const MAX_DISTANT_SHARE: f64 = 0.35;
const DECAY_LENGTHS: f64 = 3.0;
/// The most modes that one iteration looks for, unless they are too close to be told apart.
const MAX_BLOCK: usize = 3;
const MAX_STEPS: usize = 12;
const MAX_DIVISIONS: usize = 200;
/// A range of n² narrower than this is not divided for the sake of a smaller block.
const NARROW_RANGE: f64 = 1e-4;
/// The finest of three meshes has five times the unknowns of the search's.
const MAX_UNKNOWNS: usize = 25_000;
/// Beyond these, rounding would hide the cross-section's details, or a medium is a conductor.
const MAX_POSITION_IN_WAVELENGTHS: f64 = 1e5;
const WAVELENGTHS_UM: std::ops::RangeInclusive<f64> = 0.01..=1e5;
const MAX_PERMITTIVITY: f64 = 1e6;

/// A mode without error bars. Its index is typically within 0.005 of the lossless guide's.
#[derive(Clone)]
pub struct CoarseMode {
    pub n_eff: f64,
    /// The share of the transverse |E|² that is along axis 0.
    pub te_fraction: f64,
    pub group_index: f64,
    pub field: Field,
}

pub struct Search<'a> {
    /// The guided modes, by falling index.
    pub modes: Vec<CoarseMode>,
    /// The index of the cladding, below which no mode is guided.
    pub cladding_index: f64,
    /// True if the window holds a half-space that is denser than the buffer before it.
    pub has_substrate: bool,
    pub(crate) whole: Section<'a>,
    /// The section without its substrates.
    pub(crate) bare: Section<'a>,
    /// The highest n² with which light can leave through each end of each axis of `bare`.
    pub(crate) escapes: [[f64; 2]; 2],
    /// The permittivity of the substrate at each end of each axis.
    pub(crate) substrates: [[Option<f64>; 2]; 2],
}

/// Finds the `count` highest guided modes, or as many as there are.
pub fn search<'a>(guide: &Waveguide<'a>, count: usize) -> Result<Search<'a>> {
    check_ranges(guide)?;
    let whole = Section::of(guide.clone())?;
    let bare = whole.without_substrates()?;
    let mut search = Search {
        modes: Vec::new(),
        cladding_index: 0.0,
        has_substrate: bare.is_some(),
        bare: bare.unwrap_or_else(|| whole.clone()),
        whole,
        escapes: [[0.0; 2]; 2],
        substrates: [[None; 2]; 2],
    };
    let bare = &search.bare;
    search.cladding_index = cladding(bare).sqrt();
    if bare.forms == [Form::Uniform; 2] {
        return Ok(search);
    }
    for (axis, end) in bare.open_ends() {
        search.escapes[axis][end] = escape(bare, axis, end)?;
        if bare.guide.window[axis][end] != search.whole.guide.window[axis][end] {
            let [medium, _] = search.whole.side(axis, end).end_media();
            search.substrates[axis][end] = Some(guide.media[medium].highest());
        }
    }
    let range = [
        ABOVE_CLADDING * cladding(bare) * bend_factor(bare),
        ceiling(bare),
    ];
    let escape = search
        .escapes
        .as_flattened()
        .iter()
        .copied()
        .fold(0.0, f64::max);
    let least_bound = range[0].max(ABOVE_CLADDING * escape * bend_factor(bare));
    let is_confined = |field: &Field| search.is_confined(field);
    let mut margins = wide_margins(bare);
    let mut modes = highest_modes(bare, margins, [least_bound, range[1]], count, is_confined)?;
    // Leaky modes lie among the waves of the slab, of which a narrow window holds fewer.
    for (axis, end) in bare.open_ends() {
        if search.escapes[axis][end] > cladding(bare) {
            let margin = LEAKY_MARGIN_IN_WAVELENGTHS * guide.wavelength_um;
            margins[axis][end].reach = bare.extent(axis)[end] + outwards(end) * margin;
            // Coarser cells would reflect those waves, and trap them near the guide.
            let excess = search.escapes[axis][end] - cladding(bare);
            margins[axis][end].largest_cell_um =
                Some(LEAKY_CELL_RAD / (bare.wavenumber() * excess.sqrt()));
        }
    }
    let missing = count - modes.len();
    modes.extend(highest_modes(
        bare,
        margins,
        [range[0], least_bound],
        missing,
        is_confined,
    )?);
    search.modes = modes;
    Ok(search)
}

fn check_ranges(guide: &Waveguide<'_>) -> Result<()> {
    let wavelength_um = guide.wavelength_um;
    ensure!(
        WAVELENGTHS_UM.contains(&wavelength_um),
        "the wavelength must be from {} to {} µm, but it is: {wavelength_um}",
        WAVELENGTHS_UM.start(),
        WAVELENGTHS_UM.end()
    );
    let mut permittivities = guide.media.iter().flat_map(|it| it.permittivity);
    ensure!(
        permittivities.all(|it| it.norm() <= MAX_PERMITTIVITY),
        "a medium's permittivity is above {MAX_PERMITTIVITY:e} at this wavelength, and conductors are not modelled"
    );
    let mut ends = guide.window.as_flattened().iter();
    ensure!(
        ends.all(|it| it.abs() <= MAX_POSITION_IN_WAVELENGTHS * wavelength_um.min(10.0)),
        "the plane reaches too far from the origin for the mode solver; give lengths in µm"
    );
    ensure!(
        guide
            .bend
            .is_none_or(|bend| bend.radius_um.abs() >= wavelength_um / 10.0),
        "the bend's radius is under a tenth of the wavelength; give it in µm"
    );
    Ok(())
}

impl Search<'_> {
    /// The highest modes below the cladding's index, between electric walls on the window's sides.
    /// They belong to those walls, not to the guide.
    pub fn unguided_modes(&self, count: usize) -> Result<Vec<CoarseMode>> {
        let mut guide = self.bare.guide.clone();
        guide.walls = self.enclosing_walls();
        let section = Section::of(guide)?;
        let highest = self.cladding_index.powi(2) * ABOVE_CLADDING;
        highest_modes(
            &section,
            Margins::default(),
            [least_index_squared(&section), highest],
            count,
            |_| true,
        )
    }

    /// The highest modes of all that the window holds, between electric walls on its sides.
    pub fn enclosed_modes(&self, count: usize) -> Result<Vec<CoarseMode>> {
        let mut guide = self.whole.guide.clone();
        guide.walls = self.enclosing_walls();
        let section = Section::of(guide)?;
        highest_modes(
            &section,
            Margins::default(),
            [least_index_squared(&section), ceiling(&section)],
            count,
            |_| true,
        )
    }

    fn enclosing_walls(&self) -> [[Option<Wall>; 2]; 2] {
        let guide = &self.whole.guide;
        [0, 1].map(|axis| {
            let [low, high] = guide.window[axis];
            guide.walls[axis].map(|wall| wall.or((low < high).then_some(Wall::Electric)))
        })
    }

    /// The distance over which the field of this n² falls by a factor e in the cladding.
    pub(crate) fn decay_length(&self, index_squared: f64) -> f64 {
        let excess = index_squared - self.cladding_index.powi(2) * bend_factor(&self.bare);
        (self.bare.wavenumber() * excess.max(f64::MIN_POSITIVE).sqrt()).recip()
    }

    fn is_confined(&self, field: &Field) -> bool {
        let bare = &self.bare;
        let index_squared = field.figures.index.re.powi(2);
        let mut near = [[f64::NEG_INFINITY, f64::INFINITY]; 2];
        for (axis, end) in bare.open_ends() {
            let excess = index_squared - self.escapes[axis][end] * bend_factor(bare);
            let distance = if excess > 0.0 {
                DECAY_LENGTHS / (bare.wavenumber() * excess.sqrt())
            } else {
                (DECAY_LENGTHS * self.decay_length(index_squared)).min(bare.guide.wavelength_um)
            };
            let distance = distance.min(widest_margin(bare) / DECAY_LENGTHS);
            near[axis][end] = bare.extent(axis)[end] + outwards(end) * distance;
            if let Form::UpperHalf(mirror) = bare.forms[axis] {
                near[axis][0] = 2.0 * mirror - near[axis][1];
            }
        }
        let is_near =
            |point: [f64; 2]| (0..2).all(|it| (near[it][0]..=near[it][1]).contains(&point[it]));
        field.mean(|point| f64::from(!is_near(point))) < MAX_DISTANT_SHARE
    }
}

pub(crate) fn widest_margin(section: &Section<'_>) -> f64 {
    let size = |axis: usize| section.extent(axis)[1] - section.extent(axis)[0];
    (MARGIN_IN_WAVELENGTHS * section.guide.wavelength_um)
        .max(MARGIN_IN_SIZES * size(0).max(size(1)))
}

/// The highest permittivity that every polarization sees in an open corner.
fn cladding(section: &Section<'_>) -> f64 {
    let mut corners = Vec::new();
    for (axis, end) in section.open_ends() {
        let [lower, upper] = section.side(axis, end).end_media();
        // A window that begins at a mirror has no corner there.
        corners.extend(
            section.guide.mirrors[across(axis)]
                .is_none()
                .then_some(lower),
        );
        corners.push(upper);
    }
    if section.forms == [Form::Uniform; 2] {
        corners = section.side(0, 0).media;
    }
    let permittivities = corners
        .into_iter()
        .map(|it| section.guide.media[it].lowest());
    permittivities.fold(least_index_squared(section), f64::max)
}

/// Between walls there is no cladding, and modes below this n² are left out.
fn least_index_squared(section: &Section<'_>) -> f64 {
    const SHARE_OF_LEAST_PERMITTIVITY: f64 = 0.11;
    let dielectrics = section.media().map(Medium::lowest).filter(|&it| it > 0.0);
    SHARE_OF_LEAST_PERMITTIVITY * dielectrics.reduce(f64::min).unwrap_or(1.0)
}

/// The factor by which a bend raises n² at the guide's outer edge.
fn bend_factor(section: &Section<'_>) -> f64 {
    let bend = section
        .guide
        .bend
        .filter(|it| section.forms[it.axis] != Form::Uniform);
    bend.map_or(1.0, |bend| {
        bend.stretch(section.extent(bend.axis)[bend.outer_end()].into())
            .norm_sqr()
    })
}

/// An n² that no mode exceeds.
fn ceiling(section: &Section<'_>) -> f64 {
    let dielectric = section.media().map(Medium::highest).fold(1.0, f64::max);
    let of_plasmon = |metal: f64| {
        // These are the plasmon of one surface, and that of a gap or film much thinner than the skin.
        let surface = dielectric * metal / (metal - dielectric).max(dielectric);
        let thin = 2.0 * dielectric / (section.wavenumber() * section.thinnest_um() * metal);
        2.0 * (surface + thin * (metal + dielectric).sqrt() + thin * thin)
    };
    let metals = section
        .media()
        .map(|it| -it.lowest())
        .filter(|&it| it > 0.0);
    metals.map(of_plasmon).fold(dielectric, f64::max)
        * bend_factor(section)
        * ABOVE_CLADDING.powi(2)
}

/// The n² of the highest wave that the layers on one side of the window carry away.
fn escape(section: &Section<'_>, axis: usize, end: usize) -> Result<f64> {
    let side = section.side(axis, end);
    let highest = |medium: usize| section.guide.media[medium].highest();
    let [lower, upper] = side.end_media().map(highest);
    let is_mirrored = section.guide.mirrors[across(axis)].is_some();
    let bulk = if is_mirrored { upper } else { lower.max(upper) };
    if side
        .media
        .iter()
        .all(|&it| (0.0..=bulk).contains(&highest(it)))
        || side.media.len() == 1
    {
        return Ok(bulk);
    }
    let mut slab = section.guide.clone();
    slab.window[axis] = [slab.window[axis][end] - outwards(end) * crate::edges::INSET_UM; 2];
    (slab.walls[axis], slab.mirrors[axis], slab.bend) = ([None; 2], None, None);
    let modes = search(&slab, 1)?.modes;
    Ok(modes
        .first()
        .map_or(bulk, |mode| mode.n_eff.powi(2).max(bulk)))
}

fn wide_margins(section: &Section<'_>) -> Margins {
    let mut margins = Margins::default();
    for (axis, end) in section.open_ends() {
        margins[axis][end].reach =
            section.extent(axis)[end] + outwards(end) * widest_margin(section);
    }
    margins
}

/// The `count` highest modes within a `range` of n² that `is_wanted` accepts.
fn highest_modes(
    section: &Section<'_>,
    margins: Margins,
    range: Span,
    count: usize,
    is_wanted: impl Fn(&Field) -> bool,
) -> Result<Vec<CoarseMode>> {
    let mut modes: Vec<CoarseMode> = Vec::new();
    for class in section.classes() {
        // Once there are enough modes, only a higher one can displace them.
        let last = modes.last().filter(|_| modes.len() == count);
        let lowest = last.map_or(range[0], |it| it.n_eff.powi(2));
        let fields = of_class(
            section,
            class,
            margins,
            [lowest, range[1]],
            count,
            &is_wanted,
        )?;
        modes.extend(fields.into_iter().map(|field| CoarseMode {
            n_eff: field.figures.index.re,
            te_fraction: field.figures.te_fraction,
            group_index: field.figures.group_index,
            field,
        }));
        modes.sort_by(|left, right| right.n_eff.total_cmp(&left.n_eff));
        modes.truncate(count);
    }
    Ok(modes)
}

/// A value of n², and the number of negative pivots there.
#[derive(Clone, Copy)]
struct Bound {
    index_squared: f64,
    pivots: usize,
}

/// Divides the range from the top down, until each part holds a few modes that converge quickly.
fn of_class(
    section: &Section<'_>,
    class: Class,
    margins: Margins,
    range: Span,
    count: usize,
    is_wanted: impl Fn(&Field) -> bool,
) -> Result<Vec<Field>> {
    if range[0] >= range[1] || count == 0 {
        return Ok(Vec::new());
    }
    let space = Space::of(
        section,
        class,
        margins,
        1.0,
        Physics::Lossless,
        MAX_UNKNOWNS,
    );
    let space =
        Arc::new(space.context(
            "the cross-section is too intricate for the mode solver; use a smaller plane",
        )?);
    let pencil = Pencil::of(Matrices::<f64>::of(&space))?;
    let bound = |index_squared: f64| -> Result<Bound> {
        let pivots = pencil.factor(index_squared.into())?.negative_pivots()?;
        Ok(Bound {
            index_squared,
            pivots,
        })
    };
    let mut parts = vec![[bound(range[0])?, bound(range[1])?]];
    let mut fields = Vec::new();
    let mut random = fastrand::Rng::with_seed(0);
    let mut divisions = 0;
    while let Some([low, high]) = parts.pop().filter(|_| fields.len() < count) {
        let inside = low.pivots.saturating_sub(high.pivots);
        if inside == 0 {
            continue;
        }
        divisions += 1;
        if divisions > MAX_DIVISIONS {
            bail!(
                "the modes of the guide cannot be told from those of its surroundings; use a plane that holds only the guide, or ask for fewer modes"
            );
        }
        let (start, end) = (low.index_squared, high.index_squared);
        let factor = pencil.factor(start.midpoint(end).into())?;
        if inside <= MAX_BLOCK || end - start < NARROW_RANGE {
            let noise = |_| {
                (0..space.unknown_count)
                    .map(|_| random.f64() - 0.5)
                    .collect::<Vec<_>>()
            };
            let sources = (0..inside)
                .map(noise)
                .map(|it| pencil.matrices.times_b(&it))
                .collect();
            let is_inside = |pair: &Eigenpair| (start..=end).contains(&pair.index_squared.re);
            let pairs = eigenpairs(&factor, sources, Wanted::NearestToShift, MAX_STEPS);
            if let Some(pairs) = pairs.filter(|pairs| pairs.iter().all(is_inside)) {
                let found = pairs.into_iter().map(|pair| Field::of(&space, pair));
                fields.extend(found.filter(&is_wanted));
                continue;
            }
        }
        let middle = Bound {
            index_squared: factor.shift.re,
            pivots: factor.negative_pivots()?,
        };
        parts.extend([[low, middle], [middle, high]]);
    }
    Ok(fields)
}
