//! The dielectric that fills each point of a scene.

use num_complex::Complex64;
use simgate_space::BoxIndex;

use crate::geometry::{Axis, Bounds, Point};
use crate::scene::{Material, Primitive, Scene};

/// A permittivity and its loss tangent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Medium {
    pub(super) eps_r: f64,
    pub(super) tan_d: f64,
}

impl Medium {
    const VACUUM: Self = Self {
        eps_r: 1.0,
        tan_d: 0.0,
    };

    /// The medium that layers form for a field along them. Each comes with its thickness.
    pub(super) fn in_parallel(layers: &[(f64, Self)]) -> Self {
        Self::from_complex(mean(layers, Self::complex))
    }

    /// The medium that layers form for a field across them.
    pub(super) fn in_series(layers: &[(f64, Self)]) -> Self {
        Self::from_complex(mean(layers, |medium| medium.complex().inv()).inv())
    }

    fn complex(self) -> Complex64 {
        self.eps_r * Complex64::new(1.0, -self.tan_d)
    }

    fn from_complex(permittivity: Complex64) -> Self {
        Self {
            eps_r: permittivity.re,
            tan_d: (permittivity.im / permittivity.re).abs(),
        }
    }
}

fn mean(layers: &[(f64, Medium)], value: impl Fn(Medium) -> Complex64) -> Complex64 {
    let weighted = layers
        .iter()
        .map(|&(thickness, medium)| thickness * value(medium));
    weighted.sum::<Complex64>() / layers.iter().map(|(thickness, _)| thickness).sum::<f64>()
}

/// The dielectrics of a scene, each with its position among the primitives.
pub(super) struct Media<'a>(BoxIndex<(usize, &'a Primitive)>);

impl<'a> Media<'a> {
    pub(super) fn of(scene: &'a Scene) -> Self {
        let bodies = scene.primitives.iter().enumerate();
        let dielectrics = bodies.filter(|(_, body)| !body.material.conducts());
        Self(
            dielectrics
                .map(|entry| (entry.1.shape.bounds(), entry))
                .collect(),
        )
    }

    pub(super) fn at(&self, point: Point) -> Medium {
        let there = (self.0.intersecting(&Bounds::at(point)))
            .filter(|(_, body)| body.shape.contains(point));
        // Among bodies of one priority the thinnest wins, as a coating does over its surroundings.
        let rank = |(index, body): &&(usize, &Primitive)| {
            let thickness = body
                .shape
                .bounds()
                .size()
                .into_iter()
                .fold(f64::INFINITY, f64::min);
            (
                body.priority,
                std::cmp::Reverse(thickness.to_bits()),
                *index,
            )
        };
        match there.max_by_key(rank).map(|(_, body)| body.material) {
            Some(Material::Dielectric { eps_r, tan_d, .. }) => Medium { eps_r, tan_d },
            Some(Material::Metal | Material::ConductingSheet { .. }) | None => Medium::VACUUM,
        }
    }

    /// The layers along a `segment` that follows `axis`, from its low end, each with its thickness.
    pub(super) fn layers(&self, segment: Bounds, axis: Axis) -> Vec<(f64, Medium)> {
        let [low, high] = segment.span(axis);
        let bodies = self.0.intersecting(&segment);
        let faces = bodies.flat_map(|(_, body)| body.shape.bounds().span(axis));
        let mut faces: Vec<f64> = faces.filter(|&face| low < face && face < high).collect();
        faces.extend([low, high]);
        faces.sort_by(f64::total_cmp);
        faces.dedup();
        let layer = |&[start, stop]: &[f64; 2]| {
            (
                stop - start,
                self.at(segment.flattened(axis, start.midpoint(stop)).min),
            )
        };
        faces.array_windows().map(layer).collect()
    }
}
