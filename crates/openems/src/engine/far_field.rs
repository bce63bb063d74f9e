//! The far field of a run at any frequency, from the recordings of all its passes.

use anyhow::{Context, Result, ensure};
use simgate_antenna::farfield::{Drive, FarField};
use simgate_antenna::loss;
use simgate_antenna::network::{self, Excitation};
use simgate_antenna::scene::{Band, Scene};
use simgate_antenna::signals::Spectra;
use simgate_jail::JailedPath;

use super::recording::Recording;

/// The fields that a run recorded, with one pass for each driven port.
pub(crate) struct RecordedFields {
    sim_folder: JailedPath,
    /// The first excited port's pass is the first.
    passes: Vec<(Recording, Spectra)>,
}

impl RecordedFields {
    /// Stores the recordings of a run that has just ended.
    pub(super) fn save(sim_folder: &JailedPath, passes: Vec<(Recording, Spectra)>) -> Result<Self> {
        for (index, (recording, _)) in passes.iter().enumerate() {
            recording.save(sim_folder, index)?;
        }
        Ok(Self {
            sim_folder: sim_folder.clone(),
            passes,
        })
    }

    pub(crate) fn open(sim_folder: &JailedPath) -> Result<Self> {
        let mut passes = Vec::new();
        while let Some(recording) = Recording::read(sim_folder, passes.len())? {
            let spectra = recording.spectra(sim_folder)?;
            passes.push((recording, spectra));
        }
        ensure!(
            !passes.is_empty(),
            "this run recorded no far field; turn it on with `oems_set_farfield` and run the simulation again"
        );
        Ok(Self {
            sim_folder: sim_folder.clone(),
            passes,
        })
    }

    /// The far field under the scene's weights, with the drive that it comes from. `None` if the
    /// ports accept no power at this frequency, or none is radiated.
    pub(super) fn at(&self, scene: &Scene, f_ghz: f64) -> Result<Option<(FarField, Drive)>> {
        let drive_of = |(recording, spectra): &(Recording, Spectra)| {
            recording.drive(&self.sim_folder, spectra, f_ghz)
        };
        let passes: Vec<_> = self.passes.iter().map(drive_of).collect::<Result<_>>()?;
        let passes = self.of_circuit(scene, &passes, f_ghz)?;
        let drive = Drive::weighted(scene, &passes)?;
        let first = self.passes.first();
        let loss_ghz = first.and_then(|(recording, _)| recording.dielectric_loss_ghz);
        let accepted_w = |radiated_w, accepted_w| match loss_ghz {
            Some(loss_ghz) => loss::corrected_accepted_w(f_ghz, loss_ghz, radiated_w, accepted_w),
            None => accepted_w,
        };
        Ok(
            FarField::of(scene, &drive, accepted_w).map(|mut far_field| {
                far_field.correlate(scene, &passes);
                (far_field, drive)
            }),
        )
    }

    /// The field of the drawn circuit for each of its own driven ports, from those of the passes.
    fn of_circuit(&self, scene: &Scene, passes: &[Drive], f_ghz: f64) -> Result<Vec<Drive>> {
        let excitations: Vec<_> = (self.passes.iter())
            .map(|(recording, spectra)| Excitation {
                port: recording.driven[0],
                spectra,
            })
            .collect();
        let states = network::states(scene, &excitations, &[f_ghz])
            .context("the recorded passes do not fit the model; run the simulation again")?;
        (states.concat().iter().zip(passes))
            .map(|(state, own)| Drive::of_circuit(state, &own.driven, passes))
            .collect()
    }

    /// The same for a frequency that a caller asks for, with an error where there is no far field.
    pub(crate) fn far_field(&self, scene: &Scene, f_ghz: f64) -> Result<(FarField, Drive)> {
        let Band { fmin_ghz, fmax_ghz } = scene.band;
        ensure!(
            scene.band.contains(f_ghz),
            "{f_ghz} GHz is outside the simulated band of {fmin_ghz} to {fmax_ghz} GHz; widen the band and run again"
        );
        self.at(scene, f_ghz)?.with_context(|| {
            format!(
                "{}; choose a frequency nearer a resonance",
                no_power_message(f_ghz)
            )
        })
    }
}

pub(super) fn no_power_message(f_ghz: f64) -> String {
    format!("at {f_ghz:.4} GHz the antenna takes or radiates too little power to give a far field")
}
