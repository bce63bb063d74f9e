//! Ladders of inductors and capacitors that match a load over a band, in E24 values.
//!
//! Every ladder of up to three parts is tried. The best is the one that delivers most power to the
//! load at its worst frequency, since a lossy network could lower the reflection by wasting power.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use num_complex::Complex64;

/// The preferred numbers of IEC 60063, in tenths.
const E24: [u8; 24] = [
    10, 11, 12, 13, 15, 16, 18, 20, 22, 24, 27, 30, 33, 36, 39, 43, 47, 51, 56, 62, 68, 75, 82, 91,
];
/// The powers of ten that multiply those, for values from 0.1 nH or pF to under 1 mH or µF.
const DECADES: RangeInclusive<i32> = -2..=4;
/// The reactances that are tried, as multiples of the source's resistance.
const REACTANCES: RangeInclusive<f64> = 0.02..=100.0;

/// The arrangements that are tried, from the source to the load and grouped by their length.
const TOPOLOGIES: [&[&[Placement]]; 3] = {
    use Placement::{Series, Shunt};
    [
        &[&[Series], &[Shunt]],
        &[&[Series, Shunt], &[Shunt, Series]],
        &[&[Shunt, Series, Shunt]],
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Series,
    Shunt,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reactance {
    InductanceNh(f64),
    CapacitancePf(f64),
}

/// An inductor or a capacitor, whose loss is a constant resistance in series with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LadderPart {
    pub placement: Placement,
    pub reactance: Reactance,
    pub resistance_ohm: f64,
}

/// A load's impedance at one frequency.
#[derive(Clone, Copy, Debug)]
pub struct LoadPoint {
    pub frequency_hz: f64,
    pub impedance_ohm: Complex64,
}

/// What a source sees of a load behind a ladder.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub reflection: Complex64,
    /// The share of the source's available power that reaches the load.
    pub delivered_share: f64,
}

/// The source, and the parts that may be used.
#[derive(Clone, Copy, Debug)]
pub struct Matcher {
    pub source_ohm: f64,
    /// The quality factors, which hold at the middle of the band.
    pub inductor_q: f64,
    pub capacitor_q: f64,
}

/// The voltage and the current at a plane of the ladder, for 1 A in the load.
#[derive(Clone, Copy)]
struct Plane {
    voltage: Complex64,
    current: Complex64,
}

/// A part that may be chosen, with its impedance if in series or else its admittance, at each point.
struct Candidate {
    part: LadderPart,
    immittances: Vec<Complex64>,
}

struct Search<'a> {
    source_ohm: f64,
    load: &'a [LoadPoint],
    series: &'a [Candidate],
    shunt: &'a [Candidate],
    /// The parts chosen so far, from the load towards the source.
    chosen: Vec<LadderPart>,
    best: Vec<LadderPart>,
    best_share: f64,
}

impl Reactance {
    fn ohms_at(self, frequency_hz: f64) -> f64 {
        match self {
            Self::InductanceNh(value) => TAU * frequency_hz * value * 1e-9,
            Self::CapacitancePf(value) => -1.0 / (TAU * frequency_hz * value * 1e-12),
        }
    }
}

impl LadderPart {
    fn immittance(&self, frequency_hz: f64) -> Complex64 {
        let impedance = Complex64::new(self.resistance_ohm, self.reactance.ohms_at(frequency_hz));
        match self.placement {
            Placement::Series => impedance,
            Placement::Shunt => impedance.inv(),
        }
    }
}

impl Plane {
    fn at_load(point: &LoadPoint) -> Self {
        Self {
            voltage: point.impedance_ohm,
            current: Complex64::ONE,
        }
    }

    /// The plane on the source's side of a part.
    fn before(mut self, placement: Placement, immittance: Complex64) -> Self {
        match placement {
            Placement::Series => self.voltage += immittance * self.current,
            Placement::Shunt => self.current += immittance * self.voltage,
        }
        self
    }

    fn delivered_share(self, source_ohm: f64, load: &LoadPoint) -> f64 {
        let source_voltage = self.voltage + source_ohm * self.current;
        4.0 * source_ohm * load.impedance_ohm.re / source_voltage.norm_sqr()
    }
}

impl Matcher {
    /// The match of a load behind `ladder`, whose parts are listed from the source.
    pub fn through(&self, ladder: &[LadderPart], load: &LoadPoint) -> Match {
        let plane = (ladder.iter().rev()).fold(Plane::at_load(load), |plane, part| {
            plane.before(part.placement, part.immittance(load.frequency_hz))
        });
        let drop = self.source_ohm * plane.current;
        Match {
            reflection: (plane.voltage - drop) / (plane.voltage + drop),
            delivered_share: plane.delivered_share(self.source_ohm, load),
        }
    }

    /// The best single part, the best L and the best π, each listed from the source. `load` is in
    /// ascending order of frequency, and needs a positive resistance throughout.
    pub fn best_ladders(&self, load: &[LoadPoint]) -> Vec<Vec<LadderPart>> {
        let [series, shunt] =
            [Placement::Series, Placement::Shunt].map(|placement| self.candidates(placement, load));
        let at_load: Vec<_> = load.iter().map(Plane::at_load).collect();
        let best_of = |topologies: &[&[Placement]]| {
            let mut search = Search {
                source_ohm: self.source_ohm,
                load,
                series: &series,
                shunt: &shunt,
                chosen: Vec::new(),
                best: Vec::new(),
                best_share: 0.0,
            };
            for topology in topologies {
                search.complete(topology, &at_load);
            }
            search.best
        };
        let ladders = TOPOLOGIES.into_iter().map(best_of);
        ladders.filter(|ladder| !ladder.is_empty()).collect()
    }

    fn candidates(&self, placement: Placement, load: &[LoadPoint]) -> Vec<Candidate> {
        let Some((first, last)) = load.first().zip(load.last()) else {
            return Vec::new();
        };
        let centre_hz = first.frequency_hz.midpoint(last.frequency_hz);
        let values = DECADES.flat_map(|decade| E24.map(|digits| scaled(digits, decade)));
        let kinds = values.flat_map(|value| {
            [
                (Reactance::InductanceNh(value), self.inductor_q),
                (Reactance::CapacitancePf(value), self.capacitor_q),
            ]
        });
        let candidate = |(reactance, quality): (Reactance, f64)| {
            let ohms = reactance.ohms_at(centre_hz).abs();
            let part = LadderPart {
                placement,
                reactance,
                resistance_ohm: ohms / quality,
            };
            let immittances = load.iter().map(|point| part.immittance(point.frequency_hz));
            (REACTANCES.contains(&(ohms / self.source_ohm))).then(|| Candidate {
                part,
                immittances: immittances.collect(),
            })
        };
        kinds.filter_map(candidate).collect()
    }
}

/// `digits` times a power of ten, as the number nearest to its decimal form.
fn scaled(digits: u8, decade: i32) -> f64 {
    let power = 10_f64.powi(decade.abs());
    if decade < 0 {
        f64::from(digits) / power
    } else {
        f64::from(digits) * power
    }
}

impl Search<'_> {
    /// Tries every part in each of the `open` places, which lie between the source and `planes`.
    fn complete(&mut self, open: &[Placement], planes: &[Plane]) {
        let Some((&placement, nearer_source)) = open.split_last() else {
            return;
        };
        let candidates = match placement {
            Placement::Series => self.series,
            Placement::Shunt => self.shunt,
        };
        for Candidate { part, immittances } in candidates {
            let before = (planes.iter().zip(immittances))
                .map(|(plane, &immittance)| plane.before(placement, immittance));
            self.chosen.push(*part);
            if nearer_source.is_empty() {
                self.keep_if_better(before);
            } else {
                self.complete(nearer_source, &before.collect::<Vec<_>>());
            }
            self.chosen.pop();
        }
    }

    fn keep_if_better(&mut self, at_source: impl Iterator<Item = Plane>) {
        let mut worst = f64::INFINITY;
        for (plane, load) in at_source.zip(self.load) {
            worst = worst.min(plane.delivered_share(self.source_ohm, load));
            if worst <= self.best_share {
                return;
            }
        }
        self.best_share = worst;
        self.best = self.chosen.iter().rev().copied().collect();
    }
}

#[cfg(test)]
mod tests {
    use simgate_testkit::assert_near;

    use super::*;

    /// An L section from 50 Ω to 250 Ω has Q = 2: 100 Ω in series, and 125 Ω across the load. At
    /// this frequency those are 10 nH and 0.8 pF, or 1 pF and 12.5 nH.
    const LOAD: LoadPoint = LoadPoint {
        frequency_hz: 1e10 / TAU,
        impedance_ohm: Complex64::new(250.0, 0.0),
    };

    fn best_l_section(quality: f64) -> (Matcher, Vec<LadderPart>) {
        let matcher = Matcher {
            source_ohm: 50.0,
            inductor_q: quality,
            capacitor_q: quality,
        };
        (matcher, matcher.best_ladders(&[LOAD]).swap_remove(1))
    }

    #[test]
    fn the_l_section_has_the_e24_values_nearest_to_the_closed_form() {
        let (_, ladder) = best_l_section(1e6);
        let found = Vec::from_iter(ladder.iter().map(|part| (part.placement, part.reactance)));
        let expected = [
            (Placement::Series, Reactance::InductanceNh(10.0)),
            (Placement::Shunt, Reactance::CapacitancePf(0.82)),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn each_part_loses_the_sections_q_over_its_own() {
        let (matcher, ladder) = best_l_section(100.0);
        let found = matcher.through(&ladder, &LOAD);
        let efficiency = found.delivered_share / (1.0 - found.reflection.norm_sqr());
        assert_near(efficiency, 1.0 / (1.0 + 2.0 / 100.0 + 2.0 / 100.0), 0.002);
    }
}
