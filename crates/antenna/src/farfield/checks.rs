//! Checks that a far field conserves power.

use simgate_verifier::{Finding, Status};

use super::{FarField, Radiation};
use crate::check::{Check, UpperLimits};
use crate::scene::Scene;

/// Numerical error keeps a lossless antenna below the warning limit.
const EFFICIENCY_LIMITS_PCT: UpperLimits = UpperLimits {
    warn_above: 102.0,
    fail_above: 105.0,
};
/// Twice the tolerance to which published directivities are reproduced.
const MAX_PATTERN_EXCESS_DB: f64 = 0.2;
/// Numerical error keeps the efficiency of a lossless antenna within this of 100 %.
const MAX_LOSSLESS_SHORTFALL_PCT: f64 = 3.0;
/// The accepted power is the small difference of the incident and the reflected power. A run is
/// stopped once S11 is known to 0.002, so that difference to a tenth of this share.
const LEAST_ACCEPTED_SHARE: f64 = 0.04;

/// The finding of each check at its worst frequency. Empty if there is no far field.
pub fn all(far_fields: &[FarField]) -> Vec<Finding> {
    [
        check_efficiency(far_fields),
        check_pattern_power(far_fields),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// A note on which ports the far field is of, if several were driven in turn.
pub fn drive(scene: &Scene, main_port: usize, far_field: &FarField) -> Option<Finding> {
    let weighted = &far_field.figures.ports;
    if weighted.is_empty() {
        let number = scene.ports.get(main_port)?.number;
        let detail = format!(
            "the far field is that of port {number} alone, with the others ended in their resistances"
        );
        let finding = Finding::info(Check::FarFieldDrive, detail)
            .with_fix("give `weights` to drive the ports together");
        return (!far_field.correlations.is_empty()).then_some(finding);
    }
    let numbers: Vec<_> = weighted.iter().map(|port| port.weight.port).collect();
    let detail =
        format!("the far field is that of ports {numbers:?} driven together by their weights");
    Some(Finding::info(Check::FarFieldDrive, detail))
}

/// A warning if the accepted power at one frequency is too uncertain to give an efficiency.
pub fn power_balance(scene: &Scene, figures: &Radiation) -> Option<Finding> {
    let Radiation {
        f_ghz,
        rad_efficiency_pct,
        ..
    } = *figures;
    let is_lossless = scene.has_no_load() && scene.has_lossless_materials();
    let shortfall_pct = 100.0 - rad_efficiency_pct;
    let cause = if is_lossless && shortfall_pct > MAX_LOSSLESS_SHORTFALL_PCT {
        format!(
            "nothing in the model has loss, yet {shortfall_pct:.1} % of the accepted power is missing"
        )
    } else if figures.accepted_share() < LEAST_ACCEPTED_SHARE {
        let share_pct = 100.0 * figures.accepted_share();
        format!(
            "the port accepts only {share_pct:.2} % of the incident power, which is too little to measure"
        )
    } else {
        return None;
    };
    let detail = format!("at {f_ghz:.4} GHz the efficiency and the gains are not final: {cause}");
    let fix = "choose a frequency nearer a resonance, or use PML_8 faces and a finer mesh";
    Some(Finding::warn(Check::PowerBalance, detail).with_fix(fix))
}

/// A reflection from an absorbing boundary changes the power through the box, but hardly the
/// pattern. Directivity is relative to that power, as in openEMS itself, and is then off.
fn check_pattern_power(far_fields: &[FarField]) -> Option<Finding> {
    let mismatch_db = |far_field: &FarField| far_field.pattern_excess_db.abs();
    let worst = far_fields
        .iter()
        .max_by(|a, b| mismatch_db(a).total_cmp(&mismatch_db(b)))?;
    let excess_db = worst.pattern_excess_db;
    let Radiation {
        f_ghz, dmax_dbi, ..
    } = worst.figures;
    let detail = format!(
        "at {f_ghz:.4} GHz the pattern's power differs by {excess_db:+.2} dB from that through the recording box"
    );
    Some(if mismatch_db(worst) <= MAX_PATTERN_EXCESS_DB {
        Finding::pass(Check::PatternPower, detail)
    } else {
        let detail = format!(
            "{detail}, so directivity and gain are that far off; the pattern's shape alone gives {:.2} dBi",
            dmax_dbi - excess_db
        );
        Finding::warn(Check::PatternPower, detail)
            .with_fix("use PML_8 faces, more air or a finer mesh")
    })
}

/// No antenna radiates more power than it accepts, where that is enough to be measured.
fn check_efficiency(far_fields: &[FarField]) -> Option<Finding> {
    let figures = far_fields.iter().map(|far_field| &far_field.figures);
    let figures = figures.filter(|figures| figures.accepted_share() >= LEAST_ACCEPTED_SHARE);
    let worst = figures.max_by(|a, b| a.rad_efficiency_pct.total_cmp(&b.rad_efficiency_pct))?;
    let Radiation {
        f_ghz,
        rad_efficiency_pct,
        ..
    } = *worst;
    let detail = format!("the radiation efficiency is {rad_efficiency_pct:.1} % at {f_ghz:.4} GHz");
    let status = EFFICIENCY_LIMITS_PCT.status(rad_efficiency_pct);
    if status == Status::Pass {
        return Some(Finding::pass(Check::Efficiency, detail));
    }
    let fix = "use PML_8 faces, more air or a longer run, or a frequency nearer a resonance";
    Some(
        Finding::new(
            Check::Efficiency,
            status,
            detail + ", and no antenna exceeds 100 %",
        )
        .with_fix(fix),
    )
}
