//! The variants of a simulation over the values of some parameters.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use simgate_jail::JailedPath;

use crate::devices;
use crate::simulation::{Depth, Simulation};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Sweep {
    /// An argument of `build_device`, such as `gap_um`, for a file that it built; or the place of a number in the JSON, such as `structures[0].geometry.size[1]`.
    pub(super) parameter: String,
    pub(super) values: Vec<f64>,
}

/// Every combination of the values. The last parameter varies fastest.
pub(super) fn combinations(sweeps: &[Sweep]) -> Vec<Vec<f64>> {
    sweeps.iter().fold(vec![Vec::new()], |earlier, sweep| {
        let extended = earlier.iter().flat_map(|start| {
            sweep
                .values
                .iter()
                .map(move |&value| [start, &[value][..]].concat())
        });
        extended.collect()
    })
}

pub(super) fn check(sweeps: &[Sweep], original: &Simulation, workspace: &JailedPath) -> Result<()> {
    for (position, Sweep { parameter, values }) in sweeps.iter().enumerate() {
        let is_repeated = |index: usize| values[..index].contains(&values[index]);
        ensure!(
            !values.is_empty() && !(0..values.len()).any(is_repeated),
            "the `values` of `{parameter:.60}` must be one or more different numbers"
        );
        ensure!(
            sweeps[..position]
                .iter()
                .all(|it| it.parameter != *parameter),
            "`sweep` names `{parameter:.60}` twice; give it once"
        );
    }
    if sweeps
        .iter()
        .any(|it| pointer(original.json(), &it.parameter).is_none())
    {
        let unchanged = Simulation::of_value(
            &devices::rebuilt(workspace, original.json(), &[])?,
            Depth::Model,
        );
        ensure!(
            unchanged.validation().digest == original.validation().digest,
            "the file differs from the device that `build_device` builds, so sweeping a parameter by name would lose those changes; build it again, or name a place in the JSON"
        );
    }
    Ok(())
}

/// The simulation with each parameter at its value.
pub(super) fn variant(
    original: &Value,
    sweeps: &[Sweep],
    values: &[f64],
    workspace: &JailedPath,
) -> Result<Value> {
    let changes = sweeps
        .iter()
        .map(|it| it.parameter.as_str())
        .zip(values.iter().copied());
    let (placed, named): (Vec<_>, Vec<_>) =
        changes.partition(|(parameter, _)| pointer(original, parameter).is_some());
    let mut json = if named.is_empty() {
        original.clone()
    } else {
        devices::rebuilt(workspace, original, &named)?
    };
    for (parameter, value) in placed {
        let place = pointer(&json, parameter)
            .and_then(|it| json.pointer_mut(&it))
            .filter(|it| it.is_number());
        let place = place.with_context(|| {
            format!("the simulation has no number at `{parameter:.80}`; write it there first")
        })?;
        // A count must stay a whole number in the JSON.
        *place = if place.is_f64() || value.fract() != 0.0 {
            value.into()
        } else {
            (value as i64).into()
        };
    }
    Ok(json)
}

/// The JSON pointer of a parameter that is a place in the simulation, and not a device's argument.
fn pointer(json: &Value, parameter: &str) -> Option<String> {
    let is_place = parameter.contains(['.', '[', '/']) || json.get(parameter).is_some();
    let steps = parameter
        .split(['.', '[', ']', '/'])
        .filter(|step| !step.is_empty());
    is_place.then(|| steps.map(|step| format!("/{step}")).collect())
}
