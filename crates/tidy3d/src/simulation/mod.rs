//! Validates, draws and varies a simulation before it runs.

mod annotations;
mod official;
mod picture;
mod study;
mod validation;

use std::borrow::Cow;
use std::io::{self, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use simgate_jail::JailedPath;
use simgate_verifier::sha256;

pub use official::OfficialClient;
pub use picture::CrossSection;
pub use study::{Study, Variant};
pub use validation::{Summary, Validation};

use crate::format::{self, CLIENT_VERSION};
use crate::hdf5::{self, Container};
use crate::model::{Model, Point};
use crate::notes::Notes;
pub use crate::notes::Problem;
pub use crate::review::PortSummary;
pub(crate) use validation::Depth;
use validation::Examined;

/// A silicon strip waveguide with a mode source, as JSON.
pub const EXAMPLE: &str = include_str!("example.json");

/// The limit on an unpacked file, which is held in memory for its upload.
const MAX_HDF5_BYTES: usize = 512 << 20;
/// The bytes that are read to tell an HDF5 or gzip file from JSON.
const SIGNATURE_BYTES: u64 = 8;
/// The number of errors that a refusal quotes.
const QUOTED_ERRORS: usize = 3;

/// A simulation that has been read and validated. It may be invalid.
pub struct Simulation {
    /// The JSON with sorted keys, or null if the text was not JSON.
    json: Value,
    /// The whole HDF5 file, if arrays are stored beside the JSON.
    container: Option<Vec<u8>>,
    examined: Examined,
    validation: Validation,
}

impl Simulation {
    /// Reads either JSON text, or a `.json`, `.hdf5` or `.hdf5.gz` file in the workspace.
    pub fn load(
        simulation_json: Option<&str>,
        relative_path: Option<&str>,
        workspace: &JailedPath,
    ) -> Result<Self> {
        Self::load_to(Depth::Review, simulation_json, relative_path, workspace)
    }

    pub(crate) fn load_to(
        depth: Depth,
        simulation_json: Option<&str>,
        relative_path: Option<&str>,
        workspace: &JailedPath,
    ) -> Result<Self> {
        let given = |text: &&str| !text.is_empty();
        match (simulation_json.filter(given), relative_path.filter(given)) {
            (Some(text), None) => Ok(Self::validate(text, None, depth)),
            (None, Some(relative)) => Self::from_file(&workspace.join(relative)?, depth),
            _ => bail!("give exactly one of `simulation_json` and `relative_path`"),
        }
    }

    pub fn from_json(text: &str) -> Self {
        Self::validate(text, None, Depth::Review)
    }

    pub(crate) fn of_value(json: &Value, depth: Depth) -> Self {
        Self::validate(&json.to_string(), None, depth)
    }

    pub(crate) fn from_file(path: &JailedPath, depth: Depth) -> Result<Self> {
        let mut start = Vec::new();
        path.open()?.take(SIGNATURE_BYTES).read_to_end(&mut start)?;
        if !Container::recognizes(&start) {
            let text = path.read_text(format::MAX_TEXT_BYTES as u64)?;
            return Ok(Self::validate(&text, None, depth));
        }
        let read = || -> Result<Self> {
            // The checks read a private copy, so that what is uploaded is what was checked.
            let mut buffer = LimitedBuffer::default();
            hdf5::unpack(path.open()?, &mut buffer)?;
            let mut copy = tempfile::tempfile()?;
            copy.write_all(&buffer.bytes)?;
            let container = Container::open(copy)?;
            Ok(Self::validate(
                &container.json()?,
                Some((&container, buffer.bytes)),
                depth,
            ))
        };
        read().with_context(|| format!("cannot read `{path}` as a simulation"))
    }

    fn validate(text: &str, file: Option<(&Container, Vec<u8>)>, depth: Depth) -> Self {
        let mut notes = Notes::default();
        let (arrays, bytes) = file.unzip();
        let (json, examined) = match format::parse(text).and_then(normalize) {
            Ok(json) => {
                let examined = validation::examine(&json, arrays, depth, &mut notes);
                (json, examined)
            }
            Err(message) => {
                notes.error("$", message);
                (Value::Null, Examined::default())
            }
        };
        let mut has_arrays = false;
        format::find_arrays(&json, &format::Path::Root, &mut |_| has_arrays = true);
        let container = bytes.filter(|_| has_arrays);
        // The digest covers the user's input, so changes to the model's types cannot alter it.
        let digest = match &container {
            Some(bytes) => sha256(bytes),
            None if json.is_null() => sha256(text),
            None => sha256(json.to_string()),
        };
        let validation = Validation::new(digest, &examined, &notes);
        Self {
            json,
            container,
            examined,
            validation,
        }
    }

    pub fn validation(&self) -> &Validation {
        &self.validation
    }

    /// The JSON with sorted keys.
    pub(crate) fn json(&self) -> &Value {
        &self.json
    }

    /// Fails with the errors that kept the model from being built.
    pub(crate) fn model(&self) -> Result<&Model> {
        let is_finite = |model: &&Model| model.size.iter().all(|side| side.is_finite());
        let model = self.examined.model.as_ref().filter(is_finite);
        if model.is_none() {
            self.ensure_valid()?;
        }
        model.context("the simulation's `size` must be finite")
    }

    /// The size along `axis` of the cell at a point, if the grid could be built.
    pub(crate) fn step_at(&self, point: Point, axis: usize) -> Option<f64> {
        Some(self.examined.grid.as_ref()?.step_at(point, axis))
    }

    pub(crate) fn has_arrays(&self) -> bool {
        self.container.is_some()
    }

    /// The content of a file that reads back as this simulation.
    pub(crate) fn file_content(&self) -> Cow<'_, [u8]> {
        match &self.container {
            Some(bytes) => Cow::Borrowed(bytes),
            None => Cow::Owned(self.json.to_string().into_bytes()),
        }
    }

    /// Writes the simulation into the workspace, unless a file of other content is in the way.
    pub(crate) fn save_as(&self, file: &JailedPath) -> Result<()> {
        let content = self.file_content();
        let is_unchanged = || {
            file.read(content.len() as u64)
                .is_ok_and(|old| old == *content)
        };
        ensure!(
            !file.is_file() || is_unchanged(),
            "`{file}` has been edited and is kept; move it away and call again"
        );
        file.write(content)
    }

    /// Fails with the first errors of an invalid simulation.
    pub fn ensure_valid(&self) -> Result<()> {
        let errors = self.validation.errors.iter().take(QUOTED_ERRORS);
        let errors: Vec<_> = errors
            .map(|error| format!("`{}`: {}", error.path, error.message))
            .collect();
        ensure!(
            self.validation.valid,
            "the simulation is invalid: {}. `validate_simulation` lists every error",
            errors.join(". ")
        );
        Ok(())
    }

    /// The `simulation.hdf5.gz` that the service takes. Fails for an invalid simulation.
    pub fn packed(&self) -> Result<Vec<u8>> {
        self.ensure_valid()?;
        hdf5::pack(&*self.hdf5()?)
    }

    fn hdf5(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match &self.container {
            Some(bytes) => Cow::Borrowed(bytes),
            None => Cow::Owned(hdf5::container_of(&self.json.to_string())?),
        })
    }
}

/// Sorts the keys, and adds the type and the version that the official client always writes.
fn normalize(mut json: Value) -> Result<Value, String> {
    let Value::Object(members) = &mut json else {
        return Err("must be a JSON object with at least `size` and `run_time`".to_owned());
    };
    let kind = members.entry("type").or_insert("Simulation".into());
    if *kind != "Simulation" {
        return Err(format!(
            "only an FDTD `Simulation` is taken: in place of a result, give the simulation that it came from, or read it with `normalize_local_result`; this has the type: {:.60}",
            kind.to_string()
        ));
    }
    members.entry("version").or_insert(CLIENT_VERSION.into());
    json.sort_all_objects();
    Ok(json)
}

/// A buffer that refuses to grow past the limit of a simulation file.
#[derive(Default)]
struct LimitedBuffer {
    bytes: Vec<u8>,
}

impl Write for LimitedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > MAX_HDF5_BYTES {
            return Err(io::Error::other(format!(
                "a simulation may have at most {} MiB; sample its arrays more coarsely",
                MAX_HDF5_BYTES >> 20
            )));
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_simulations() {
        let folder = "servers/tidy3d-research-mcp/tests/fixtures/simulations/valid";
        let files = std::fs::read_dir(simgate_testkit::repository().join(folder)).unwrap();
        let mut samples: Vec<_> = files
            .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
            .collect();
        samples.sort();
        simgate_testkit::fuzz(&samples, |text| {
            Simulation::from_json(text).validation.valid
        })
        .unwrap();
    }
}
