//! Structure files that a caller names.

use anyhow::{Context, Result};
use simgate_crystal::FileFormat;

use super::Material;
use crate::settings::Settings;

/// The limit is high because a CIF from a diffraction experiment includes its reflections.
pub(super) const MAX_FILE_BYTES: u64 = 16 << 20;

/// True if `query` can only be meant as a path.
pub(super) fn is_path(query: &str) -> bool {
    query.contains(['/', '\\']) || FileFormat::of_file_name(path_and_block(query).0).is_some()
}

/// Splits a query such as `a.cif#2` into the file and the block that it chooses.
pub(super) fn path_and_block(query: &str) -> (&str, Option<&str>) {
    match query.rsplit_once('#') {
        Some((path, block)) if FileFormat::of_file_name(path) == Some(FileFormat::Cif) => {
            (path, Some(block))
        }
        _ => (query, None),
    }
}

pub(super) fn load(query: &str, settings: &Settings) -> Result<Material> {
    let (path, block) = path_and_block(query);
    let file = settings.repository().join(path)?;
    let format = FileFormat::of_file_name(file.name()).with_context(|| {
        format!("`{file}` is of no known format; its name must end in .cif, .mcif, .xyz, .extxyz or .vasp, or hold POSCAR or CONTCAR")
    })?;
    let text = file.read_text(MAX_FILE_BYTES)?;
    let material = format.read_block(&text, block).and_then(|content| {
        let origin = match content.block {
            Some(block) => format!("read from block {block} of {file}"),
            None => format!("read from {file}"),
        };
        let mut material = Material::from_external("file", &content.structure, origin)?;
        if let Some(warning) = content.warning {
            material.warn(warning);
        }
        Ok(material)
    });
    material.with_context(|| format!("cannot use `{file}`"))
}
