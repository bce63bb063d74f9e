//! Checks for bodies that meet, or just fail to meet, in a way that is seldom meant.

use simgate_verifier::{Finding, Status};

use crate::check::Check;
use crate::geometry::{Axis, Bounds, Point, Side, shifted};
use crate::metal::{Metal, OFF_SURFACE};
use crate::scene::{Primitive, Scene};
use crate::shape::Curvature;
use crate::units::to_significant_digits;

/// A share of a conductor is measured on this many points along each axis of a sheet or a wire,
/// and a quarter as many in a solid.
const SAMPLES_PER_AXIS: u32 = 64;
/// A post is at most this many wavelengths thick, and a gap at its end is suspect up to the
/// following number of wavelengths.
const POST_THICKNESS: f64 = 1.0 / 20.0;
const SUSPECT_GAP: f64 = 1.0 / 100.0;
const MAX_FINDINGS: usize = 5;

pub(super) fn check(scene: &Scene) -> Vec<Finding> {
    let metal = Metal::of(&scene.primitives);
    let conductors = || metal.conductors().iter();
    let mut findings: Vec<_> = conductors()
        .flat_map(|conductor| check_cuts(&metal, conductor))
        .chain(conductors().filter_map(|post| check_post(scene, &metal, post)))
        .collect();
    findings.sort_by_key(|finding| finding.status.severity_rank());
    findings.truncate(MAX_FINDINGS);
    findings
}

/// Says how much of `conductor` its largest cut removes.
///
/// Air is drawn in order to cut, and so is a body that passes through or that insulates a pin. Any
/// other dielectric that only lies on a sheet is most likely a cover with too high a priority.
fn check_cuts(metal: &Metal<'_>, conductor: &Primitive) -> Option<Finding> {
    let bounds = conductor.shape.bounds();
    let only_lies_on = |cut: &Primitive| {
        let cut_bounds = cut.shape.bounds();
        let mut inside = metal.conductors_near(cut_bounds);
        cut.material.eps_r() > Some(1.0)
            && !inside.any(|pin| pin.priority > cut.priority)
            && Axis::ALL.into_iter().any(|axis| {
                let [low, high] = cut_bounds.span(axis);
                let is_thinner = bounds.size()[axis] < (high - low) / 4.0;
                is_thinner && (bounds.min[axis] == low || bounds.max[axis] == high)
            })
    };
    let is_removed = |point: Point| conductor.shape.contains(point) && !metal.contains(point);
    let removed_by = |cut: &Primitive| {
        let shared = cut.shape.bounds().shared_with(bounds);
        measure(shared, bounds, |point| {
            cut.shape.contains(point) && is_removed(point)
        })
    };
    let (is_suspect, removed, cut) = (metal.cuts_of(conductor, bounds))
        .map(|cut| (only_lies_on(cut), removed_by(cut), cut))
        .filter(|&(_, removed, _)| removed > 0.0)
        .max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
    let share = removed / measure(bounds, bounds, |point| conductor.shape.contains(point));
    let detail = format!(
        "`{}` has the higher priority, and removes {} % of `{}`",
        cut.name,
        to_significant_digits(100.0 * share.min(1.0), 2),
        conductor.name
    );
    let status = if is_suspect {
        Status::Warn
    } else {
        Status::Info
    };
    let fix = "if it is not meant to cut the metal, give it a lower priority than the metal's";
    Some(Finding::new(Check::MetalRemoved, status, detail).with_fix(fix))
}

/// The length, area or volume of the part of `region` that passes `is_inside`. It has as many
/// dimensions as `body`.
fn measure(region: Bounds, body: Bounds, is_inside: impl Fn(Point) -> bool) -> f64 {
    let count = if body.flat_axis_count() == 0 {
        SAMPLES_PER_AXIS / 4
    } else {
        SAMPLES_PER_AXIS
    };
    let samples = |axis: Axis| -> Vec<(f64, f64)> {
        if body.size()[axis] == 0.0 {
            return vec![(region.min[axis], 1.0)];
        }
        let step = region.size()[axis] / f64::from(count);
        let sample = |index: u32| (region.min[axis] + (f64::from(index) + 0.5) * step, step);
        (0..count).map(sample).collect()
    };
    let [xs, ys, zs] = Axis::ALL.map(samples);
    let mut sum = 0.0;
    for &(x, width) in &xs {
        for &(y, depth) in &ys {
            let inside = zs.iter().filter(|&&(z, _)| is_inside([x, y, z]));
            sum += inside
                .map(|(_, height)| width * depth * height)
                .sum::<f64>();
        }
    }
    sum
}

/// A warning if a via, a pin or a shorting wall ends just short of a layer, with no port between.
fn check_post(scene: &Scene, metal: &Metal<'_>, post: &Primitive) -> Option<Finding> {
    let bounds = post.shape.bounds();
    let wavelength = scene.band.shortest_wavelength();
    let short_end = |axis: Axis, side: Side| {
        let length = bounds.size()[axis];
        let [width, depth] = axis.across().map(|across| bounds.size()[across]);
        let is_post = width.min(depth) <= (POST_THICKNESS * wavelength).min(4.0 * length)
            && matches!(
                post.shape.curvature(axis),
                Curvature::None | Curvature::Along { .. }
            );
        let end = bounds.flattened(axis, bounds.span(axis)[side]);
        let reach = (SUSPECT_GAP * wavelength).min(length / 2.0);
        let beyond = |distance: f64| shifted(end.centre(), axis, side.outward() * distance);
        let path = Bounds::between(beyond(OFF_SURFACE), beyond(reach));
        let is_free = metal
            .conductors_near(end)
            .all(|other| other.name == post.name);
        let mut ports = scene.ports.iter().map(|port| port.bounds());
        if !is_post || length == 0.0 || !is_free || ports.any(|port| port.touches(&end)) {
            return None;
        }
        metal.conductors_near(path).find_map(|layer| {
            let layer_bounds = layer.shape.bounds();
            let gap = (layer_bounds.span(axis)[side.opposite()] - end.min[axis]).abs();
            let [layer_width, layer_depth] =
                axis.across().map(|across| layer_bounds.size()[across]);
            let is_layer = layer_bounds.size()[axis] < layer_width.min(layer_depth) / 2.0;
            (is_layer && metal.is_left_at(layer, beyond(gap))).then_some((layer, gap))
        })
    };
    let ends = Axis::ALL
        .into_iter()
        .flat_map(|axis| Side::BOTH.map(|side| (axis, side)));
    let (layer, gap) = ends
        .into_iter()
        .find_map(|(axis, side)| short_end(axis, side))?;
    let detail = format!(
        "`{}` ends {} mm short of `{}`, so it makes no contact",
        post.name,
        to_significant_digits(gap, 3),
        layer.name
    );
    let fix = "a via or a pin must reach its layer, unless it is meant to couple across the gap";
    Some(Finding::warn(Check::ViaContact, detail).with_fix(fix))
}
