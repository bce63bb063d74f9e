//! The stack-up of an imported board, from the caller or from the job file.

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_antenna::model::{
    Expression, Laminate, MAX_STACK_LAYERS, MaterialDefinition, Model, StackLayer,
};
use simgate_layout::Notes;
use simgate_layout::board::{self, Ply};

/// A typical solder mask.
const MASK: Laminate = Laminate {
    eps_r: 3.3,
    tan_d: 0.02,
    ..Laminate::FR4
};
const NEXT_STEP: &str = "create the dielectric and pass `stack` from the top down, as in \
    [{\"material\": \"FR4\", \"thickness\": 1.6}]";

/// A layer of a given stack-up. One with no thickness is copper.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(description = "")]
#[serde(deny_unknown_fields)]
pub struct BoardLayer {
    material: Option<String>,
    thickness: Option<Expression>,
    file: Option<String>,
}

/// The files that a given stack-up names for its copper layers.
pub(super) fn copper_files(given: &[BoardLayer]) -> Result<Vec<&str>> {
    ensure!(
        given.len() <= MAX_STACK_LAYERS,
        "`stack` may list {MAX_STACK_LAYERS} layers at most"
    );
    let files = Vec::from_iter(given.iter().filter_map(|layer| layer.file.as_deref()));
    ensure!(
        files.is_empty()
            || given
                .iter()
                .all(|it| it.file.is_some() == it.thickness.is_none()),
        "in `stack`, every copper layer names its `file` or none does, and only a dielectric has a \
         `thickness`"
    );
    Ok(files)
}

/// A list of dielectrics alone has copper above each, and below the last if a layer is left.
pub(super) fn given(given: &[BoardLayer], copper_count: usize) -> Result<Vec<StackLayer>> {
    let layer = |layer: &BoardLayer| StackLayer {
        material: layer.material.clone(),
        thickness: layer.thickness.clone(),
    };
    let mut stack: Vec<_> = given.iter().map(layer).collect();
    if stack.iter().all(|layer| layer.thickness.is_some()) {
        stack = (stack.into_iter().flat_map(|it| [StackLayer::default(), it])).collect();
        stack.extend((copper_count > 1).then(StackLayer::default));
    }
    check(&stack, copper_count, "`stack`")?;
    Ok(stack)
}

/// The job file's stack-up. Its materials are created, and named after `prefix`.
pub(super) fn of_job(
    model: &mut Model,
    plies: &[Ply],
    copper_count: usize,
    prefix: &str,
    notes: &mut Notes,
) -> Result<Vec<StackLayer>> {
    ensure!(
        !plies.is_empty(),
        "no job file gives the board's stack-up; {NEXT_STEP}"
    );
    let mut materials: Vec<(String, MaterialDefinition)> = Vec::new();
    let mut stack = Vec::new();
    for ply in plies {
        let (stated, usual, kind) = match ply {
            Ply::Copper => {
                stack.push(StackLayer::default());
                continue;
            }
            Ply::SolderMask(board::Laminate {
                thickness: None, ..
            }) => {
                notes
                    .left_out
                    .push("a solder mask whose thickness is not stated".to_owned());
                continue;
            }
            Ply::SolderMask(stated) => (stated, Some(MASK), "mask"),
            Ply::Dielectric(stated) => {
                let is_fr4 = stated.material.to_uppercase().replace(['-', ' '], "") == "FR4";
                (stated, is_fr4.then_some(Laminate::FR4), "laminate")
            }
        };
        let lacking = |what: &str| format!("the job file lacks a dielectric's {what}; {NEXT_STEP}");
        let thickness = stated.thickness.with_context(|| lacking("thickness"))?;
        let eps_r =
            (stated.eps_r.or(usual.map(|it| it.eps_r))).with_context(|| lacking("permittivity"))?;
        let tan_d =
            (stated.tan_d.or(usual.map(|it| it.tan_d))).with_context(|| lacking("loss tangent"))?;
        let definition = MaterialDefinition::Dielectric {
            eps_r: eps_r.into(),
            tan_d: tan_d.into(),
            tan_d_freq_ghz: (model.band())
                .map_or(Laminate::FR4.tan_d_freq_ghz, |it| it.centre_ghz()),
        };
        let known = materials.iter().find(|(_, other)| *other == definition);
        let name = match known {
            Some((name, _)) => name.clone(),
            None => {
                let earlier = materials
                    .iter()
                    .filter(|(name, _)| name.contains(kind))
                    .count();
                let name = match earlier {
                    0 => format!("{prefix}_{kind}"),
                    _ => format!("{prefix}_{kind}_{}", earlier + 1),
                };
                if stated.eps_r.is_none() || stated.tan_d.is_none() {
                    notes.warnings.push(format!(
                        "the job file lacks values of the {kind}, so `{name}` has a typical εr of \
                         {eps_r} and a loss tangent of {tan_d}; replace it with the maker's values"
                    ));
                }
                model.set_material(&name, definition.clone())?;
                materials.push((name.clone(), definition));
                name
            }
        };
        stack.push(StackLayer {
            material: Some(name),
            thickness: Some(thickness.into()),
        });
    }
    check(&stack, copper_count, "the job file")?;
    Ok(stack)
}

fn check(stack: &[StackLayer], copper_count: usize, source: &str) -> Result<()> {
    let listed = stack
        .iter()
        .filter(|layer| layer.thickness.is_none())
        .count();
    if listed != copper_count {
        bail!(
            "{source} is for {listed} copper layers, and the files have {copper_count}; in `stack`, \
             list one dielectric between each two, or name each copper layer's `file`"
        );
    }
    ensure!(
        (stack.array_windows()).all(|[a, b]| a.thickness.is_some() || b.thickness.is_some()),
        "{source} has two copper layers with no dielectric between them"
    );
    Ok(())
}
