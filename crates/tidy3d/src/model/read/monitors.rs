//! Reads monitors.

use super::scalars;
use crate::format::{Lenient, Misread, Object};
use crate::model::monitor::Surfaces;
use crate::model::{
    Direction, Face, ModeSpec, Monitor, MonitorKind, ObservationPoints, Projection, Sampling,
};

#[derive(strum::EnumString)]
#[expect(clippy::enum_variant_names, reason = "these are Tidy3D's names")]
enum MonitorType {
    FieldMonitor,
    FieldTimeMonitor,
    AuxFieldTimeMonitor,
    PermittivityMonitor,
    MediumMonitor,
    FluxMonitor,
    FluxTimeMonitor,
    ModeMonitor,
    ModeSolverMonitor,
    GaussianOverlapMonitor,
    AstigmaticGaussianOverlapMonitor,
    DiffractionMonitor,
    FieldProjectionAngleMonitor,
    DirectivityMonitor,
    FieldProjectionCartesianMonitor,
    FieldProjectionKSpaceMonitor,
    MicrowaveModeMonitor,
    MicrowaveModeSolverMonitor,
    ModeTimeMonitor,
    ThinLensOverlapMonitor,
    SurfaceFieldMonitor,
    SurfaceFieldTimeMonitor,
}

/// Reads the monitor at `position` in its list. Returns `None` for a monitor that has no box.
pub(crate) fn monitor(position: usize, object: &Object) -> Result<Option<Monitor>, Misread> {
    if !object.is_a("Monitor")? {
        return Ok(None);
    }
    let sampling = if object.is_a("Timed")? {
        Sampling::Times {
            start_s: object.number("start")?,
            stop_s: object.get("stop")?,
            stride: object.get::<Option<f64>>("interval")?.unwrap_or(1.0),
        }
    } else {
        Sampling::Frequencies(object.numbers("freqs")?)
    };
    let colocates = if object.is_a("Integrating")? {
        object.flag("use_colocated_integration")?
    } else {
        object.flag("colocate")?
    };
    let [start_s, end_s] = apodization(object)?;
    Ok(Some(Monitor {
        path: format!("monitors[{position}]"),
        name: object.get("name")?,
        center: object.get("center")?,
        bounds: scalars::bounds(object)?,
        colocates,
        point_strides: object.get("interval_space")?,
        sampling,
        is_apodized: start_s.or(end_s).is_some(),
        apodization_start_s: start_s,
        kind: kind(object)?,
    }))
}

/// The times before and after which the signal is cut off.
fn apodization(object: &Object) -> Result<[Option<f64>; 2], Misread> {
    if !object.is_a("Spectral")? {
        return Ok([None; 2]);
    }
    let window = object.object("apodization")?;
    Ok([window.get("start")?, window.get("end")?])
}

fn kind(object: &Object) -> Result<MonitorKind, Misread> {
    let mode_spec = || scalars::mode_spec(object.object("mode_spec")?);
    Ok(match object.type_as()? {
        MonitorType::FieldMonitor
        | MonitorType::FieldTimeMonitor
        | MonitorType::AuxFieldTimeMonitor => MonitorKind::Field(object.get("fields")?),
        MonitorType::PermittivityMonitor => MonitorKind::Permittivity,
        MonitorType::MediumMonitor => MonitorKind::Medium,
        MonitorType::FluxMonitor | MonitorType::FluxTimeMonitor => {
            MonitorKind::Flux(surfaces(object)?)
        }
        MonitorType::ModeMonitor => MonitorKind::Mode {
            spec: mode_spec()?,
            stores_fields: object.is_set("store_fields_direction")?,
        },
        MonitorType::ModeSolverMonitor => MonitorKind::ModeSolver(mode_spec()?),
        MonitorType::GaussianOverlapMonitor | MonitorType::AstigmaticGaussianOverlapMonitor => {
            MonitorKind::GaussianOverlap {
                stores_fields: object.is_set("store_fields_direction")?,
            }
        }
        MonitorType::DiffractionMonitor => MonitorKind::Diffraction(object.get("normal_dir")?),
        MonitorType::FieldProjectionAngleMonitor | MonitorType::DirectivityMonitor => {
            let points = ObservationPoints::Angles {
                theta_rad: object.numbers("theta")?,
                phi_rad: object.numbers("phi")?,
            };
            projection(object, points)?
        }
        MonitorType::FieldProjectionCartesianMonitor => {
            let points = ObservationPoints::Cartesian {
                axis: object.get("proj_axis")?,
                x_um: object.numbers("x")?,
                y_um: object.numbers("y")?,
            };
            projection(object, points)?
        }
        MonitorType::FieldProjectionKSpaceMonitor => {
            let points = ObservationPoints::KSpace {
                axis: object.get("proj_axis")?,
                u_x: object.numbers("ux")?,
                u_y: object.numbers("uy")?,
            };
            projection(object, points)?
        }
        MonitorType::MicrowaveModeMonitor => MonitorKind::MicrowaveMode(microwave_spec(object)?),
        MonitorType::MicrowaveModeSolverMonitor => {
            MonitorKind::MicrowaveModeSolver(microwave_spec(object)?)
        }
        MonitorType::ModeTimeMonitor => MonitorKind::ModeTime,
        MonitorType::ThinLensOverlapMonitor => MonitorKind::ThinLensOverlap,
        MonitorType::SurfaceFieldMonitor | MonitorType::SurfaceFieldTimeMonitor => {
            MonitorKind::SurfaceField
        }
    })
}

fn surfaces(object: &Object) -> Result<Surfaces, Misread> {
    let normal: Option<Direction> = object.get("normal_dir")?;
    let excluded: Option<Vec<Face>> = object.get("exclude_surfaces")?;
    Ok(Surfaces {
        normal: normal.unwrap_or(Direction::Forward),
        excluded: excluded.unwrap_or_default(),
    })
}

fn projection(object: &Object, points: ObservationPoints) -> Result<MonitorKind, Misread> {
    Ok(MonitorKind::Projection(Projection {
        surfaces: surfaces(object)?,
        points,
        uses_far_field_approximation: object.flag("far_field_approx")?,
        is_directivity: object.is_a("DirectivityMonitor")?,
    }))
}

/// The settings that a microwave mode shares with an optical mode, if they can be read.
/// `types.txt` does not check them.
fn microwave_spec(object: &Object) -> Result<Option<ModeSpec>, Misread> {
    let spec = Lenient::new("ModeMonitor", object.unchecked_members())?.get::<Object>("mode_spec");
    Ok(spec.and_then(|spec| scalars::mode_spec(&spec)).ok())
}
