//! Broyden's method for two conditions: the resonance on its target, and the port matched there.
//!
//! Positions and misses are logarithms. So a length never changes sign, and the usual laws, such
//! as f ∝ 1/L, are straight lines.

/// The largest step of one parameter, about 50 %, beyond which slopes say little.
const MAX_STEP: f64 = 0.4;
/// A frequency that is 0.5 % off spoils an antenna about as much as a resistance that is 20 % off.
const MATCH_WEIGHT: f64 = 0.025;
/// Relative to the squared slopes. It keeps a parameter with almost no effect from being flung away.
const DAMPING: f64 = 1e-6;

/// ln(f_res / target) and ln(R_in / R_port).
pub(super) type Miss = [f64; 2];

/// The slopes of the miss along each parameter, as far as they have been learnt.
pub(super) struct Slopes(Vec<Miss>);

impl Slopes {
    pub(super) fn unknown(parameters: usize) -> Self {
        Self(vec![[0.0; 2]; parameters])
    }

    /// The least change to the slopes that explains what `step` did (Broyden 1965).
    pub(super) fn learn(&mut self, step: &[f64], before: Miss, after: Miss) {
        let length_squared: f64 = step.iter().map(|it| it * it).sum();
        for condition in 0..2 {
            let predicted: f64 = self
                .0
                .iter()
                .zip(step)
                .map(|(slope, it)| slope[condition] * it)
                .sum();
            let surprise = after[condition] - before[condition] - predicted;
            for (slope, component) in self.0.iter_mut().zip(step) {
                slope[condition] += surprise * component / length_squared;
            }
        }
    }

    /// The shortest step that would remove the miss, or `None` if no parameter has any effect.
    ///
    /// One parameter cannot meet two conditions, so alone it serves the frequency.
    pub(super) fn step(&self, miss: Miss) -> Option<Vec<f64>> {
        let weight = if self.0.len() == 1 { 0.0 } else { MATCH_WEIGHT };
        let slopes: Vec<_> = self.0.iter().map(|[f, r]| [*f, weight * r]).collect();
        let miss = [miss[0], weight * miss[1]];
        // step = −Jᵀ(JJᵀ + λ)⁻¹·miss, with the 2 × 2 inverse written out.
        let product = |i: usize, j: usize| slopes.iter().map(|it| it[i] * it[j]).sum::<f64>();
        let damping = DAMPING * (product(0, 0) + product(1, 1));
        let (a, b, d) = (
            product(0, 0) + damping,
            product(0, 1),
            product(1, 1) + damping,
        );
        let force =
            [d * miss[0] - b * miss[1], a * miss[1] - b * miss[0]].map(|it| it / (a * d - b * b));
        let step: Vec<_> = slopes
            .iter()
            .map(|it| -it[0] * force[0] - it[1] * force[1])
            .collect();
        let longest = step
            .iter()
            .fold(MAX_STEP, |longest, it| longest.max(it.abs()));
        let step: Vec<_> = step.iter().map(|it| it * MAX_STEP / longest).collect();
        step.iter().all(|it| it.is_finite()).then_some(step)
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    /// The cavity model of a patch: f ∝ 1/(L + 2ΔL) and R = R_edge·sin²(π·feed/L).
    fn miss(position: &[f64]) -> Miss {
        let (length, feed) = (position[0].exp(), position[1].exp());
        [
            (29.5 / (length + 1.5)).ln(),
            (105.0 * (PI * feed / length).sin().powi(2) / 50.0).ln(),
        ]
    }

    #[test]
    fn two_probes_and_three_steps_find_the_closed_form_solution() {
        let mut position = [29.14f64.ln(), 4.92f64.ln()];
        let mut slopes = Slopes::unknown(2);
        for round in 0..5 {
            let before = miss(&position);
            let step = match round {
                0 => vec![-0.04, 0.0],
                1 => vec![0.0, 0.04],
                _ => slopes.step(before).unwrap(),
            };
            position = [position[0] + step[0], position[1] + step[1]];
            slopes.learn(&step, before, miss(&position));
        }
        assert!((position[0].exp() - 28.0).abs() < 0.005);
        assert!((position[1].exp() - 28.0 / PI * (50.0f64 / 105.0).sqrt().asin()).abs() < 0.02);
    }

    #[test]
    fn parameters_without_effect_give_no_step() {
        assert_eq!(Slopes::unknown(2).step([0.1, 0.1]), None);
    }
}
