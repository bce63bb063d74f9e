//! Reads sources.

use super::scalars;
use crate::format::{Lenient, Misread, Object};
use crate::model::source::{ModeSource, Waist};
use crate::model::waveform::{Amplitude, Waveform};
use crate::model::{Bounds, Envelope, Pulse, Source, SourceKind, Wave, WaveShape};

#[derive(strum::EnumString)]
enum SourceType {
    PointDipole,
    UniformCurrentSource,
    ModeSource,
    PlaneWave,
    GaussianBeam,
    AstigmaticGaussianBeam,
    ThinLensBeam,
    #[strum(serialize = "TFSF")]
    Tfsf,
    CustomFieldSource,
    CustomCurrentSource,
    MicrowaveTerminalSource,
}

/// Reads the source at `position` in `sources`.
pub(super) fn source(position: usize, object: &Object) -> Result<Source, Misread> {
    let bounds = scalars::bounds(object)?;
    let wave = |shape| wave(object, shape, &bounds).map(SourceKind::Wave);
    let kind = match object.type_as()? {
        SourceType::PointDipole | SourceType::UniformCurrentSource => {
            SourceKind::Current(object.get("polarization")?)
        }
        SourceType::ModeSource => SourceKind::Mode(mode_source(object)?),
        SourceType::PlaneWave => wave(WaveShape::Plane)?,
        SourceType::Tfsf => wave(WaveShape::TotalField)?,
        SourceType::GaussianBeam | SourceType::AstigmaticGaussianBeam => {
            wave(WaveShape::GaussianBeam)?
        }
        SourceType::ThinLensBeam => wave(WaveShape::ThinLensBeam)?,
        SourceType::CustomFieldSource | SourceType::CustomCurrentSource => SourceKind::Sampled,
        SourceType::MicrowaveTerminalSource => SourceKind::NotModelled,
    };
    Ok(Source {
        path: format!("sources[{position}]"),
        name: scalars::name(object)?,
        center: object.get("center")?,
        bounds,
        waveform: waveform(object.object("source_time")?)?,
        kind,
    })
}

fn mode_source(object: &Object) -> Result<ModeSource, Misread> {
    let spec = object.object("mode_spec")?;
    let is_optical = spec.is_a("ModeSpec")?;
    Ok(ModeSource {
        direction: object.get("direction")?,
        spec: is_optical.then(|| scalars::mode_spec(spec)).transpose()?,
        mode_index: object.get("mode_index")?,
        has_pec_frame: object.is_set("frame")?,
        frequency_samples: object.get("num_freqs")?,
    })
}

fn wave(object: &Object, shape: WaveShape, bounds: &Bounds) -> Result<Wave, Misread> {
    let axis = match bounds.flat_axes().first() {
        Some(&normal) => normal,
        None => object.get("injection_axis")?,
    };
    Ok(Wave {
        shape,
        axis,
        direction: object.get("direction")?,
        theta_rad: object.number("angle_theta")?,
        phi_rad: object.number("angle_phi")?,
        polarization_rad: object.number("pol_angle")?,
        has_fixed_angle: object.is_a("PlaneWave")?
            && object.object("angular_spec")?.is_a("FixedAngleSpec")?,
        frequency_samples: object.get("num_freqs")?,
        waists: waists(object)?,
    })
}

fn waists(beam: &Object) -> Result<Option<[Waist; 2]>, Misread> {
    let (radii, distances): ([f64; 2], [f64; 2]) = if beam.is_a("Waist")? {
        (
            [beam.number("waist_radius")?; 2],
            [beam.number("waist_distance")?; 2],
        )
    } else if beam.is_a("Waists")? {
        (beam.get("waist_sizes")?, beam.get("waist_distances")?)
    } else {
        return Ok(None);
    };
    Ok(Some([0, 1].map(|axis| Waist {
        radius_um: radii[axis],
        distance_um: distances[axis],
    })))
}

fn waveform(signal: &Object) -> Result<Waveform, Misread> {
    if !signal.is_a("ContinuousWave")? {
        // Every signal has an amplitude and a phase, although `types.txt` omits them for this type.
        let common = Lenient::new("ContinuousWave", signal.unchecked_members())?;
        let magnitude = common.faultless("amplitude")?;
        let phase_rad = common.faultless("phase")?;
        let amplitude = magnitude
            .zip(phase_rad)
            .map(|(magnitude, phase_rad)| Amplitude {
                magnitude,
                phase_rad,
            });
        return Ok(Waveform::NotModelled(amplitude));
    }
    let envelope = if signal.is_a("GaussianPulse")? {
        Envelope::Gaussian {
            offset: signal.number("offset")?,
            removes_dc: signal.flag("remove_dc_component")?,
        }
    } else if signal.is_a("CustomSourceTime")? {
        Envelope::Sampled
    } else {
        Envelope::Continuous
    };
    Ok(Waveform::Pulse(Pulse {
        envelope,
        amplitude: Amplitude {
            magnitude: signal.number("amplitude")?,
            phase_rad: signal.number("phase")?,
        },
        frequency_hz: signal.number("freq0")?,
        bandwidth_hz: signal.number("fwidth")?,
    }))
}
