//! Fills intervals with cells whose size changes by at most a given ratio from one to the next.

use super::intervals::Interval;

/// Each round spreads a fine step by at least one interval, and it dies out within a few.
const MAX_ROUNDS: usize = 100;

/// The cell sizes of all intervals in order. With `wraps`, the last interval neighbours the first.
pub(super) fn steps(intervals: &[Interval], ratio: f64, wraps: bool) -> Vec<f64> {
    let count = intervals.len();
    let neighbours = |index: usize| {
        let before = (wraps || index > 0).then_some((index + count - 1) % count);
        [
            before,
            (wraps || index + 1 < count).then_some((index + 1) % count),
        ]
    };
    // The step with which each interval starts and ends.
    let mut ends: Vec<[f64; 2]> = (0..count)
        .map(|index| {
            let own = intervals[index].step;
            neighbours(index).map(|other| other.map_or(own, |other| own.min(intervals[other].step)))
        })
        .collect();
    // A short interval cannot grow from a fine step at one end to a coarse one at the other.
    for _ in 0..MAX_ROUNDS {
        let before = ends.clone();
        for (index, side) in (0..count)
            .map(|i| (i, 1))
            .chain((0..count).rev().map(|i| (i, 0)))
        {
            let from = ends[index][1 - side];
            let length = intervals[index].end - intervals[index].start;
            let reachable = from.max((from + length * (ratio - 1.0)) / ratio);
            if let Some(other) = neighbours(index)[side].filter(|_| reachable < ends[index][side]) {
                (ends[index][side], ends[other][1 - side]) = (reachable, reachable);
            }
        }
        if ends == before {
            break;
        }
    }
    let mut cells: Vec<_> = (0..count)
        .map(|i| fill(&intervals[i], ends[i], ratio))
        .collect();
    // Fitting shrinks cells, which may leave a neighbour too coarse.
    for _ in 0..MAX_ROUNDS {
        let mut settled = true;
        for index in 0..count {
            let outer = |index: usize, side: usize| cells[index][side * (cells[index].len() - 1)];
            let own = [0, 1].map(|side| outer(index, side));
            let allowed = [0, 1].map(|side| {
                let beside = neighbours(index)[side].map(|other| outer(other, 1 - side));
                let beside = beside.filter(|beside| own[side] > ratio * beside);
                beside.map_or(own[side], |beside| beside * (ratio - 1e-7))
            });
            if allowed != own {
                cells[index] = fill(&intervals[index], allowed, ratio);
                settled = false;
            }
        }
        if settled {
            break;
        }
    }
    cells.concat()
}

/// Ramps up from both ends, with a plateau at the interval's own step if there is room.
fn fill(interval: &Interval, ends: [f64; 2], ratio: f64) -> Vec<f64> {
    let (length, plateau) = (interval.end - interval.start, interval.step);
    let ends = ends.map(|end| end.min(plateau));
    let smallest = ends[0].min(ends[1]);
    let is_two_sided = ends.iter().all(|end| *end < plateau);
    if smallest >= plateau || length <= smallest || (is_two_sided && length < ends[0] + ends[1]) {
        let count = (length / smallest).ceil().max(1.0);
        return vec![length / count; count as usize];
    }
    let (mut ramps, mut left_over) = ramps_up_to(plateau, ends, interval, ratio);
    let level_cells = (left_over / plateau).floor();
    left_over -= level_cells * plateau;
    if is_two_sided && level_cells == 0.0 {
        // Two ramps that fill the interval exactly would meet at this step.
        let summit = (ends[0] + ends[1] + length * (ratio - 1.0)) / (2.0 * ratio);
        (ramps, left_over) = ramps_up_to(summit, ends, interval, ratio);
        for ramp in &mut ramps {
            while let Some(&top) = ramp.last().filter(|top| **top <= left_over) {
                ramp.push(top);
                left_over -= top;
            }
        }
    }
    let finer = usize::from(ends[1] < ends[0]);
    if let Some(side) = (0..2).find(|&side| ends[side] <= left_over) {
        let at = ramps[side].partition_point(|step| *step < left_over);
        ramps[side].insert(at, left_over);
    } else if left_over > 1e-12 * length {
        ramps[finer].insert(0, smallest);
        if level_cells == 0.0 && !is_two_sided {
            flatten(&mut ramps[finer], length, ratio);
        }
    }
    let [mut cells, falling] = ramps;
    cells.extend(std::iter::repeat_n(plateau, level_cells as usize));
    cells.extend(falling.iter().rev());
    let squeeze = length / cells.iter().sum::<f64>();
    cells.iter().map(|cell| cell * squeeze).collect()
}

/// The growing cells from each end that is finer than the interval's step, and the length left over.
fn ramps_up_to(cap: f64, ends: [f64; 2], interval: &Interval, ratio: f64) -> ([Vec<f64>; 2], f64) {
    let mut ramps = [Vec::new(), Vec::new()];
    let mut next = ends.map(|end| {
        if end < interval.step {
            end
        } else {
            f64::INFINITY
        }
    });
    let mut left_over = interval.end - interval.start;
    loop {
        let side = usize::from(next[1] < next[0]);
        if next[side] > cap.min(left_over) {
            return (ramps, left_over);
        }
        ramps[side].push(next[side]);
        left_over -= next[side];
        next[side] *= ratio;
    }
}

/// Shortens a ramp to `length` while keeping its first cells, since those set the time step.
fn flatten(ramp: &mut [f64], length: f64, ratio: f64) {
    let (first, count) = (ramp[0], ramp.len());
    let excess = ramp.iter().sum::<f64>() - length;
    if count > 2 && ramp[count - 1] - excess >= ramp[count - 2] / ratio {
        ramp[count - 1] -= excess;
    } else if first * count as f64 <= length {
        let (mut low, mut high) = (1.0, ratio);
        for _ in 0..50 {
            let growth: f64 = (low + high) / 2.0;
            for (power, cell) in ramp[1..].iter_mut().enumerate() {
                *cell = first * growth.powi(power as i32);
            }
            *(if ramp.iter().sum::<f64>() < length {
                &mut low
            } else {
                &mut high
            }) = growth;
        }
    }
}
