//! Finds the vias: thin metal cylinders that join two layers.

use std::collections::HashMap;
use std::f64::consts::TAU;

use super::Metal;
use crate::geometry::{Axis, Bounds, Point, Side, shifted};
use crate::scene::{Boundary, Primitive, Scene};
use crate::shape::{Cylinder, Shape};

/// The largest radius and length of a via, in shortest vacuum wavelengths.
const MAX_RADIUS: f64 = 1.0 / 80.0;
const MAX_LENGTH: f64 = 1.0 / 10.0;
/// The points around a via at which a layer is sought that touches only its wall.
const WALL_POINTS: u32 = 16;

/// A metal cylinder along an axis, with each end on a layer of metal or on a PEC face.
#[derive(Clone, Debug)]
pub(crate) struct Via {
    /// The position of the cylinder among the scene's primitives.
    pub(crate) body: usize,
    pub(crate) axis: Axis,
    /// The cylinder's own axis, as a box of no width.
    pub(crate) centre_line: Bounds,
    pub(crate) radius: f64,
    /// The position along the axis of each layer that the via reaches or passes.
    pub(crate) layers: Vec<f64>,
    /// The number of vias that join the same two conductors, and so share the current.
    pub(crate) in_parallel: usize,
}

impl Via {
    /// The vias of a scene, without those that a refined region resolves.
    pub(crate) fn all_in(scene: &Scene) -> Vec<Self> {
        let Some(extent) = scene.extent() else {
            return Vec::new();
        };
        let metal = Metal::of(&scene.primitives);
        let (mut vias, ends): (Vec<Self>, Vec<_>) = (0..scene.primitives.len())
            .filter_map(|body| Self::of(scene, &metal, extent, body))
            .unzip();
        let mut counts = HashMap::new();
        for ends in &ends {
            *counts.entry(ends).or_insert(0) += 1;
        }
        for (via, ends) in vias.iter_mut().zip(&ends) {
            via.in_parallel = counts[ends];
        }
        vias
    }

    /// The body as a via, with the name of the conductor at each end. A PEC face has none.
    fn of<'a>(
        scene: &Scene,
        metal: &Metal<'a>,
        extent: Bounds,
        body: usize,
    ) -> Option<(Self, [Option<&'a str>; 2])> {
        let primitive = &scene.primitives[body];
        let Shape::Cylinder(cylinder) = &primitive.shape else {
            return None;
        };
        let (axis, bounds) = (cylinder.axis()?, primitive.shape.bounds());
        let wavelength = scene.band.shortest_wavelength();
        let is_resolved = axis.across().into_iter().all(|across| {
            (scene.refined_regions.iter()).any(|region| {
                region.bounds().touches(&bounds) && region.cell_mm[across] <= cylinder.radius
            })
        });
        if !primitive.material.conducts()
            || cylinder.radius > MAX_RADIUS * wavelength
            || bounds.size()[axis] > MAX_LENGTH * wavelength
            || is_resolved
            || metal.cuts_of(primitive, bounds).next().is_some()
        {
            return None;
        }

        let centre_line = Bounds::between(cylinder.start, cylinder.stop);
        let mut layers = Vec::new();
        let mut plates = Vec::new();
        for other in metal.conductors_near(bounds) {
            let other_bounds = other.shape.bounds();
            let shared = other_bounds.shared_with(bounds);
            if is_rod_along(other, axis) {
                continue;
            }
            let size = other_bounds.size();
            let is_layer = axis
                .across()
                .iter()
                .all(|&side| size[side] > 2.0 * size[axis]);
            let is_block_at_end = shared.size()[axis] == 0.0
                && other_bounds.flat_axis_count() == 0
                && !matches!(other.shape, Shape::Cylinder(_));
            if !is_layer && !is_block_at_end {
                return None;
            }
            layers.push(shared.min[axis]);
            plates.push(other);
        }
        layers.sort_by(f64::total_cmp);
        layers.dedup();
        let plate_at = |point: Point| {
            let there = plates.iter().filter(|plate| metal.is_left_at(plate, point));
            there.map(|plate| plate.name.as_str()).max()
        };
        // A line through the centre would miss a layer that touches only the wall.
        let touches_only_wall = |&layer: &f64| {
            let centre = centre_line.flattened(axis, layer).min;
            plate_at(centre).is_none()
                && wall_points(centre, axis, cylinder).any(|point| plate_at(point).is_some())
        };
        if layers.iter().any(touches_only_wall) {
            return None;
        }
        let end = |side: Side| {
            let (face, position) = (axis.face(side), centre_line.span(axis)[side]);
            let is_on_wall = extent.position(face) == position
                && (scene.boundaries).is_some_and(|faces| faces[face] == Boundary::Pec);
            let plate = plate_at(centre_line.flattened(axis, position).min);
            (is_on_wall || plate.is_some()).then_some(plate)
        };
        let ends = [end(Side::Low)?, end(Side::High)?];
        let via = Self {
            body,
            axis,
            centre_line,
            radius: cylinder.radius,
            layers,
            in_parallel: 1,
        };
        Some((via, ends))
    }
}

fn is_rod_along(body: &Primitive, axis: Axis) -> bool {
    let Shape::Cylinder(rod) = &body.shape else {
        return false;
    };
    rod.axis() == Some(axis) && (rod.stop[axis] - rod.start[axis]).abs() >= rod.radius
}

fn wall_points(centre: Point, axis: Axis, cylinder: &Cylinder) -> impl Iterator<Item = Point> {
    let [u, v] = axis.across();
    (0..WALL_POINTS).map(move |index| {
        let (sine, cosine) = (TAU * f64::from(index) / f64::from(WALL_POINTS)).sin_cos();
        let along_u = shifted(centre, u, cylinder.radius * cosine);
        shifted(along_u, v, cylinder.radius * sine)
    })
}
