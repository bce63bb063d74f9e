//! The mended faults that can have touched an artifact of the first revision of the method.

use anyhow::Result;
use simgate_verifier::{Finding, Status};

use super::artifact::Artifact;
use super::metadata::MonitorEntry;
use crate::dataset::{Dimension, Excitation, StoredArray};
use crate::model::Monitor;
use crate::model::read::{SolvedSetup, solved_monitors};
use crate::quantities::{
    self, EDGE_FIELD, METHOD_REVISION, POWER_SHARES, PowerBalance, PowerShare, RunCheck,
    S_PARAMETER,
};

pub(super) const CHECK: &str = "method_revision";
/// The first revision quoted this many modes, whatever they carried.
const QUOTED_MODES: usize = 2;

/// A warning that names each such fault, if there is one.
pub(super) fn method_warning(artifact: &Artifact) -> Option<Finding> {
    if artifact.metadata.method_revision >= METHOD_REVISION {
        return None;
    }
    let faults = faults(artifact)
        .unwrap_or_else(|_| vec!["its files cannot be checked for the mended faults"]);
    if faults.is_empty() {
        return None;
    }
    let detail = format!(
        "an earlier release made this artifact: {}",
        faults.join("; ")
    );
    let fix =
        "run `normalize_local_result` or `download_simulation_result` again, which costs nothing";
    Some(Finding::warn(CHECK, detail).with_fix(fix))
}

fn faults(artifact: &Artifact) -> Result<Vec<&'static str>> {
    let metadata = &artifact.metadata;
    if metadata.has_diverged() {
        return Ok(vec!["only its advice on the divergence holds"]);
    }
    let json = artifact.setup()?;
    let (setup, monitors) = (SolvedSetup::read(&json)?, solved_monitors(&json));
    let entries = || metadata.monitors.iter();
    let has = |quantity: &str| entries().any(|entry| entry.quantity(quantity).is_some());
    let has_orders = entries().any(|entry| entry.kind == "DiffractionData");
    let is_relative = |entry: &MonitorEntry| {
        let mut quantities = entry.quantities.iter();
        quantities.any(|it| quantities::definition(&it.name).is_relative_to_input)
    };
    let has_no_input = matches!(Excitation::of(&setup), Excitation::Unknown(_));
    let is_misscaled = |entry: &MonitorEntry| {
        let is_apodized = monitors
            .iter()
            .any(|it| it.name == entry.name && it.is_apodized);
        is_relative(entry) && (is_apodized || has_no_input)
    };
    let has_input =
        quantities::input_monitor(&setup, &monitors.iter().collect::<Vec<_>>()).is_some();
    let faults = [
        (
            metadata.shutoff.is_none() || has(EDGE_FIELD.name),
            "it could pass a plane that is too small for its mode, and it lacks the errors of the plane and the grid",
        ),
        (
            has_input && has(S_PARAMETER.name),
            "its S-parameters are over the source's nominal amplitude, not the one at the input monitor",
        ),
        (
            has_orders && status_of(artifact, RunCheck::FiniteValues) == Some(Status::Fail),
            "it took the NaN of evanescent orders for a fault",
        ),
        (
            entries().any(is_misscaled),
            "its transmissions ignore an apodization or a mirrored source",
        ),
        (
            has_other_balance(artifact, &setup, &monitors)?,
            "it judged each monitor's power alone, without adding ports or allowing for resonators",
        ),
        (
            entries().any(has_unquoted_modes) || has_unguided_mode(artifact, &setup, &monitors)?,
            "it quoted modes 0 and 1, even if they are not guided or others carry the light",
        ),
    ];
    Ok(faults
        .into_iter()
        .filter_map(|(applies, fault)| applies.then_some(fault))
        .collect())
}

fn status_of(artifact: &Artifact, check: RunCheck) -> Option<Status> {
    let mut recorded = artifact.record.judgement.checks().iter();
    recorded.find(|it| it.is_of(check)).map(|it| it.status)
}

/// True if the tabulated powers now get another status than the recorded one.
fn has_other_balance(
    artifact: &Artifact,
    setup: &SolvedSetup,
    monitors: &[Monitor],
) -> Result<bool> {
    let Some(recorded) = status_of(artifact, RunCheck::PowerBalance) else {
        return Ok(false);
    };
    let wanted = monitors
        .iter()
        .flat_map(|it| POWER_SHARES.map(|quantity| (it, quantity)));
    let (owners, names): (Vec<&Monitor>, Vec<_>) = wanted
        .map(|(it, quantity)| (it, (it.name.as_str(), quantity)))
        .unzip();
    let spectra = artifact.tabulated(&names)?;
    let shares: Vec<PowerShare<'_>> = owners
        .into_iter()
        .zip(&spectra)
        .filter_map(|(monitor, spectrum)| {
            Some(PowerShare {
                monitor,
                spectrum: spectrum.as_ref()?,
            })
        })
        .collect();
    let balance = PowerBalance::of(setup, &Excitation::of(setup), None, &shares)?;
    Ok(balance.finding.status != recorded)
}

/// True if a monitor's strongest mode is one that was not quoted.
fn has_unquoted_modes(entry: &MonitorEntry) -> bool {
    let amplitudes = entry.quantity(StoredArray::Amplitudes.as_ref());
    let details = amplitudes.and_then(|it| it.details.as_ref());
    let strongest = details.and_then(|it| it.peak_at.get(Dimension::Mode.column()));
    strongest.is_some_and(|&mode| mode as usize >= QUOTED_MODES)
}

/// True if a quoted mode is below its cladding's index.
fn has_unguided_mode(
    artifact: &Artifact,
    setup: &SolvedSetup,
    monitors: &[Monitor],
) -> Result<bool> {
    let Some(model) = &setup.model else {
        return Ok(false);
    };
    let names: Vec<_> = monitors
        .iter()
        .map(|it| (it.name.as_str(), StoredArray::ComplexIndex.as_ref()))
        .collect();
    for (monitor, index) in monitors.iter().zip(artifact.tabulated(&names)?) {
        let unguided = index.map(|index| quantities::below_cladding(monitor, model, &index));
        let mut unguided = unguided.transpose()?.flatten().into_iter().flatten();
        if unguided.any(|(mode, _)| (mode as usize) < QUOTED_MODES) {
            return Ok(true);
        }
    }
    Ok(false)
}
