//! What a batch's result depends on besides the request: our method, the engine and its atomic data.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cache::METHOD_REVISION;
use crate::engine::bridge::Bridge;
use crate::engine::{DataKind, Engine, EngineKind};
use crate::service::Runs;

/// The installation as the server saw it when it created a member's run.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Provenance {
    method_revision: u32,
    /// `None` if the server could not query the engine, as on a login node that lacks it.
    engine_version: Option<String>,
    /// The SHA-256 of each element's PAW data or pseudopotential, or `None` if it has none.
    data_digests: BTreeMap<String, Option<String>>,
}

/// A member stored without provenance has the first revision, and an unknown engine and data.
impl Default for Provenance {
    fn default() -> Self {
        Self {
            method_revision: 1,
            engine_version: None,
            data_digests: BTreeMap::new(),
        }
    }
}

/// Queries the installed engine, once for its version and once for each element's data.
pub(super) struct EngineProbe<'a> {
    /// `None` if the engine cannot be queried. The jobs then report the cause, if it affects them.
    engine: Option<InstalledEngine<'a>>,
}

struct InstalledEngine<'a> {
    engine: Box<dyn Engine + 'a>,
    version: String,
    data_kind: DataKind,
    data_digests: BTreeMap<String, Option<String>>,
}

impl<'a> EngineProbe<'a> {
    pub(super) fn new(
        runs: &Runs,
        bridge: &'a Bridge,
        kind: EngineKind,
        data_kind: DataKind,
    ) -> Self {
        Self {
            engine: InstalledEngine::open(runs, bridge, kind, data_kind).ok(),
        }
    }

    /// The provenance that a new run of a structure with these `elements` would have.
    pub(super) fn provenance(&mut self, elements: &[&str]) -> Provenance {
        let mut provenance = Provenance {
            method_revision: METHOD_REVISION,
            ..Provenance::default()
        };
        if let Some(engine) = &mut self.engine {
            provenance.engine_version = Some(engine.version.clone());
            for &element in elements {
                let digest = engine.data_digest(element);
                provenance.data_digests.insert(element.to_owned(), digest);
            }
        }
        provenance
    }

    /// True if the method, the engine and the data of the run's elements are still those of `stored`.
    pub(super) fn is_current(&mut self, stored: &Provenance) -> bool {
        let elements: Vec<&str> = stored.data_digests.keys().map(String::as_str).collect();
        self.provenance(&elements) == *stored
    }
}

impl<'a> InstalledEngine<'a> {
    fn open(
        runs: &Runs,
        bridge: &'a Bridge,
        kind: EngineKind,
        data_kind: DataKind,
    ) -> Result<Self> {
        let mut engine = kind.open(runs.settings(), bridge, 1)?;
        // Quantum ESPRESSO tells its version only when it is started. On a login node, a command
        // such as `srun pw.x` would wait in the cluster's queue.
        let version = if kind == EngineKind::Qe && runs.scheduler().is_remote() {
            "not queried".to_owned()
        } else {
            engine.version()?
        };
        Ok(Self {
            engine,
            version,
            data_kind,
            data_digests: BTreeMap::new(),
        })
    }

    fn data_digest(&mut self, element: &str) -> Option<String> {
        self.data_digests
            .entry(element.to_owned())
            .or_insert_with(|| self.engine.data_digest(element, self.data_kind).ok())
            .clone()
    }
}
