//! What a curve's changes over three grids say about the error that remains on the finest.

use simgate_verifier::Extrapolation;

use super::curve::Curve;
use super::refinement::Ladder;

/// The orders of convergence that a finite-difference solver can have.
const LOWEST_ORDER: f64 = 0.5;
const FORMAL_ORDER: f64 = 2.0;
const BISECTIONS: usize = 40;
/// The factor of safety on an estimated error.
const SAFETY: f64 = 1.25;
/// A last change under this share of what second order allows is a chance agreement.
const CHANCE_SHARE: f64 = 0.5;

pub(super) struct Trend {
    /// The last change, or the least that the change before it makes credible.
    pub(super) credible_change: f64,
    /// True if the changes shrink as they do on the way to a limit.
    pub(super) is_settling: bool,
    /// The error of the finest grid, if the solver averages the permittivity over each cell.
    pub(super) smooth_error: f64,
    /// The error of the finest grid if it is of first order and of erratic sign, as at a staircase.
    pub(super) erratic_error: f64,
}

impl Trend {
    pub(super) fn of(curve: &Curve, ladder: &Ladder) -> Self {
        let [coarse, middle, fine] = ladder.runs;
        let [first_ratio, ratio] = ladder.ratios;
        let first = curve.difference(coarse, middle);
        let second = curve.difference(middle, fine);
        let evened = with_last_ratio(first, second, ladder.ratios);
        // Only the sizes of the changes are kept, so they are taken as steps in one direction.
        let extrapolation = Extrapolation::of([0.0, evened, evened + second], ratio);
        let least_credible = evened / ratio.powf(FORMAL_ORDER);
        let is_chance = second < CHANCE_SHARE * least_credible;
        // A run that is too like the finest to be a step must still lie within the error bar.
        let beside = (middle + 1..fine).map(|run| curve.difference(run, fine));
        let scatter = beside
            .chain([curve.oscillation])
            .chain(is_chance.then_some(first + second))
            .fold(0.0, f64::max);
        let smooth_error = extrapolation.uncertainty.max(SAFETY * scatter);
        let whole = curve.difference(coarse, fine);
        let first_order = (second / (ratio - 1.0)).max(whole / (first_ratio * ratio - 1.0));
        Self {
            credible_change: second.max(least_credible),
            is_settling: extrapolation.limit.is_some() && !is_chance && curve.oscillation < second,
            smooth_error,
            erratic_error: SAFETY * first_order.max(first).max(second).max(scatter),
        }
    }
}

/// What the `first` change would have been if its step had had the ratio of the last step.
///
/// An error of order p gives first / second = r₂ᵖ (r₁ᵖ − 1) / (r₂ᵖ − 1), which rises with p.
fn with_last_ratio(first: f64, second: f64, [first_ratio, ratio]: [f64; 2]) -> f64 {
    let unevenness = |order: f64| (first_ratio.powf(order) - 1.0) / (ratio.powf(order) - 1.0);
    let (mut low, mut high) = (LOWEST_ORDER, FORMAL_ORDER);
    for _ in 0..BISECTIONS {
        let order = low.midpoint(high);
        if second * ratio.powf(order) * unevenness(order) < first {
            low = order;
        } else {
            high = order;
        }
    }
    first / unevenness(low)
}
