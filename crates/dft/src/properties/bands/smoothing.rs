//! A smooth curve through the samples of a band, for plots only.

/// The points that are drawn from one sample up to the next.
const POINTS_PER_STEP: u8 = 8;
/// A plot has about one pixel for each of this many samples, so more need no curve between them.
const DENSE_SAMPLES: usize = 400;

/// The monotone cubic of Fritsch and Carlson through `points`, which rise in x. It stays between
/// its samples, so a band never enters the gap. The slope may jump at an x for which `is_corner`.
pub(super) fn smooth(points: &[(f64, f64)], is_corner: impl Fn(f64) -> bool) -> Vec<(f64, f64)> {
    if points.len() > DENSE_SAMPLES {
        return points.to_vec();
    }
    let mut curve = Vec::new();
    let mut start = 0;
    for (index, &(x, _)) in points.iter().enumerate().skip(1) {
        if is_corner(x) || index + 1 == points.len() {
            add_segment(&mut curve, &points[start..=index]);
            start = index;
        }
    }
    curve.extend(points.last());
    curve
}

/// Adds all of the segment's curve but its last point.
fn add_segment(curve: &mut Vec<(f64, f64)>, points: &[(f64, f64)]) {
    let secant = |pair: &[(f64, f64)]| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0);
    let secants: Vec<_> = points.windows(2).map(secant).collect();
    let slopes = slopes(&secants);
    for (pair, slope) in points.windows(2).zip(slopes.windows(2)) {
        let ((x, y), (width, rise)) = (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
        for step in 0..POINTS_PER_STEP {
            let t = f64::from(step) / f64::from(POINTS_PER_STEP);
            let bulge = (slope[0] * width - rise) * (1.0 - t) - (slope[1] * width - rise) * t;
            curve.push((x + t * width, y + t * rise + t * (1.0 - t) * bulge));
        }
    }
}

/// The slope at each sample, for evenly spaced samples with these `secants` between them.
fn slopes(secants: &[f64]) -> Vec<f64> {
    // A slope against a secant, or over three times as steep, would overshoot.
    let limited =
        |slope: f64, secant: f64| slope.clamp(3.0 * secant.min(0.0), 3.0 * secant.max(0.0));
    let at_end = |nearest: f64, next: f64| limited(1.5 * nearest - 0.5 * next, nearest);
    let inside = |pair: &[f64]| limited(limited(f64::midpoint(pair[0], pair[1]), pair[0]), pair[1]);
    match (secants, secants) {
        ([first, second, ..], [.., before_last, last])
            if secants.iter().all(|it| it.is_finite()) =>
        {
            let mut slopes = vec![at_end(*first, *second)];
            slopes.extend(secants.windows(2).map(inside));
            slopes.push(at_end(*last, *before_last));
            slopes
        }
        ([only], _) if only.is_finite() => vec![*only; 2],
        _ => vec![0.0; secants.len() + 1],
    }
}

#[cfg(test)]
mod tests {
    use super::smooth;

    #[test]
    fn a_parabola_is_drawn_exactly_from_five_samples() {
        let samples = [0.0, 1.0, 2.0, 3.0, 4.0].map(|x| (x, x * x));
        let curve = smooth(&samples, |_| false);
        assert!(curve.len() > 30);
        assert!(curve.iter().all(|(x, y)| (y - x * x).abs() < 1e-12));
    }

    #[test]
    fn a_band_stays_below_its_highest_sample() {
        let samples = [
            (0.0, -3.0),
            (1.0, -0.1),
            (2.0, 0.0),
            (3.0, -0.1),
            (4.0, -3.0),
        ];
        assert!(smooth(&samples, |_| false).iter().all(|&(_, y)| y <= 0.0));
    }
}
