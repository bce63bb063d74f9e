//! The input impedance at the resonance.

use super::{Metric, Reading};
use crate::check::Check;

pub(super) fn metrics() -> Vec<Metric> {
    let resistance = Metric::new("zin_re_ohm", "ohm", |solved| {
        let [resistance, _] = solved.response.resonance.zin_at_fres_ohm;
        let reading = Reading::of(resistance).in_field("/zin_at_fres_ohm/0");
        vec![reading.doubted_by(Check::ThinWire, solved.has_bare_wire())]
    });
    let reactance = Metric::new("zin_im_ohm", "ohm", |solved| {
        let [_, reactance] = solved.response.resonance.zin_at_fres_ohm;
        let reading = Reading::of(reactance).in_field("/zin_at_fres_ohm/1");
        vec![reading.doubted_by(Check::ThinWire, solved.has_bare_wire())]
    });
    let with_gate = |metric: Metric| {
        metric
            .resting_on(Check::ResonanceInBand)
            .resting_on(Check::Passivity)
    };
    vec![
        with_gate(resistance).swept_as("zin_re"),
        with_gate(reactance).swept_as("zin_im"),
    ]
}
