//! The effective index, the group index and the loss of guided modes.

use anyhow::Result;

use super::{Conditions, Definition, Family, Quoted};
use crate::dataset::{DataKind, Dimension, Label, MonitorData, Observable, StoredArray};
use crate::model::LIGHT_UM_PER_S;
use crate::modes::loss_db_per_cm;

pub(super) const FAMILY: Family = Family {
    definitions: &[EFFECTIVE_INDEX, GROUP_INDEX, LOSS],
    derive,
    checks: &[],
};

pub(crate) const EFFECTIVE_INDEX: Definition = Definition {
    quoted: Quoted::Always,
    is_main: true,
    tolerance: 0.002,
    ..Definition::named("n_eff")
};
pub(super) const GROUP_INDEX: Definition = Definition {
    quoted: Quoted::Always,
    ..Definition::named("n_group")
};
pub(super) const LOSS: Definition = Definition::named("loss");

fn derive(monitor: &mut MonitorData, _: &Conditions<'_>) -> Result<Vec<Observable>> {
    let (DataKind::Modes, Some(index)) = (
        monitor.header.kind,
        monitor.array(StoredArray::ComplexIndex),
    ) else {
        return Ok(Vec::new());
    };
    let label = Label::derived("", "Re n_complex");
    let mut derived = vec![index.map(EFFECTIVE_INDEX.name, label, |index| index.re)];
    if let Some(group) = monitor.array(StoredArray::GroupIndex) {
        let label = Label::derived("", "the group index");
        derived.push(group.map(GROUP_INDEX.name, label, |index| index.re));
    }
    if let Some(frequency_hz_at) = index.coordinate_on(Dimension::Frequency) {
        let label = Label::derived("dB/cm", "power lost along the guide, from Im n_complex");
        derived.push(Observable::combine(
            LOSS.name,
            label,
            [index],
            move |point, [index]| loss_db_per_cm(index.im, LIGHT_UM_PER_S / frequency_hz_at(point)),
        )?);
    }
    Ok(derived)
}
