//! The Birch-Murnaghan equation of state. The caller chooses the units of volume and pressure.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BirchMurnaghan {
    /// The volume at zero pressure.
    pub volume: f64,
    pub bulk_modulus: f64,
    /// The derivative of the bulk modulus by the pressure.
    pub derivative: f64,
}

impl BirchMurnaghan {
    /// The least-squares fit to pairs of volume and pressure. Two pairs give the equation of second
    /// order, whose `derivative` is 4. Returns `None` if the fit has no stable volume.
    pub fn fit(points: &[(f64, f64)]) -> Option<Self> {
        let terms = points.len().min(3);
        let mean_volume =
            points.iter().map(|(volume, _)| volume).sum::<f64>() / points.len() as f64;
        // With x = V^(-2/3), the pressure is x^(5/2) times a polynomial in x.
        let design = DMatrix::from_fn(points.len(), terms, |row, power| {
            let x = (mean_volume / points[row].0).powf(2.0 / 3.0);
            x.powf(2.5) * (x - 1.0).powi(power as i32)
        });
        let pressures = DVector::from_iterator(points.len(), points.iter().map(|point| point.1));
        let coefficients = (design.tr_mul(&design).cholesky()?).solve(&design.tr_mul(&pressures));
        let (constant, linear) = (*coefficients.get(0)?, *coefficients.get(1)?);
        let quadratic = coefficients.get(2).copied().unwrap_or_default();

        let slope_at_root = (linear * linear - 4.0 * constant * quadratic).sqrt();
        let x = 1.0 - 2.0 * constant / (linear + slope_at_root);
        (linear > 0.0 && x > 0.0).then(|| Self {
            volume: mean_volume * x.powf(-1.5),
            bulk_modulus: 2.0 / 3.0 * x.powf(3.5) * slope_at_root,
            derivative: 4.0 + 4.0 / 3.0 * x * quadratic / slope_at_root,
        })
    }

    pub fn pressure(&self, volume: f64) -> f64 {
        let strain = self.eulerian_strain(volume);
        3.0 * self.bulk_modulus
            * strain
            * (1.0 + 2.0 * strain).powf(2.5)
            * (1.0 + 1.5 * (self.derivative - 4.0) * strain)
    }

    /// The energy above the minimum, as a pressure times a volume.
    pub fn energy(&self, volume: f64) -> f64 {
        let strain = self.eulerian_strain(volume);
        4.5 * self.bulk_modulus
            * self.volume
            * strain.powi(2)
            * (1.0 + (self.derivative - 4.0) * strain)
    }

    fn eulerian_strain(&self, volume: f64) -> f64 {
        ((self.volume / volume).powf(2.0 / 3.0) - 1.0) / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Murnaghan's equation is another closed form with the same three parameters.
    #[test]
    fn a_murnaghan_solid_gives_its_parameters_and_its_work() {
        let pressure = |volume: f64| 90.0 / 5.0 * ((20.0 / volume).powi(5) - 1.0);
        let points = [19.5, 19.8, 20.1, 20.4, 20.7].map(|volume| (volume, pressure(volume)));
        let fit = BirchMurnaghan::fit(&points).unwrap();
        assert!((fit.volume - 20.0).abs() < 1e-3, "{fit:?}");
        assert!((fit.bulk_modulus - 90.0).abs() < 0.1, "{fit:?}");
        assert!((fit.derivative - 5.0).abs() < 0.1, "{fit:?}");
        assert!((fit.pressure(19.6) - pressure(19.6)).abs() < 2e-3);
        let work = 18.0 * (5.0 * ((20.0_f64 / 19.5).powi(4) - 1.0) - 0.5);
        assert!((fit.energy(19.5) / work - 1.0).abs() < 2e-3);
    }

    #[test]
    fn a_pressure_that_rises_with_the_volume_has_no_fit() {
        assert!(BirchMurnaghan::fit(&[(30.0, -2.0), (33.0, -1.0)]).is_none());
        assert!(BirchMurnaghan::fit(&[(30.0, 1.0)]).is_none());
    }
}
