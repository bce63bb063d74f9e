//! Turns the magnetic moments of a file into the collinear ones that the engines start from.

use anyhow::{Result, ensure};
use nalgebra::Vector3;

use crate::structure::Site;

/// Moments that differ by less than this, in Bohr magnetons, differ only by a calculation's noise.
const NOISE_BOHR_MAGNETONS: f64 = 0.02;
/// The sine of the largest angle between a moment and the common axis, which allows weak canting.
const MAX_CANTING: f64 = 0.1;

/// Gives each site the component of its Cartesian moment along the axis that all moments share.
pub(super) fn assign(sites: &mut [Site], moments: &[Vector3<f64>]) -> Result<()> {
    let largest = moments
        .iter()
        .max_by(|first, second| first.norm().total_cmp(&second.norm()));
    let Some(axis) = largest.and_then(|largest| largest.try_normalize(NOISE_BOHR_MAGNETONS)) else {
        return Ok(());
    };
    // The axis points towards the positive side of the nearest Cartesian one.
    let axis = axis * axis[axis.iamax()].signum();
    // Equal sizes keep the symmetry between atoms.
    let mut sizes = vec![0.0];
    for (site, moment) in sites.iter_mut().zip(moments) {
        ensure!(
            moment.cross(&axis).norm() <= (MAX_CANTING * moment.norm()).max(NOISE_BOHR_MAGNETONS),
            "its magnetic moments do not lie along one axis, and only collinear spin is computed; remove them, and give `site_moments`"
        );
        let along = (moment.dot(&axis) * 1e4).round() / 1e4;
        let known = sizes
            .iter()
            .find(|size: &&f64| (**size - along.abs()).abs() < NOISE_BOHR_MAGNETONS);
        let size = known.copied().unwrap_or(along.abs());
        sizes.push(size);
        site.moment = size * along.signum() + 0.0;
    }
    Ok(())
}
