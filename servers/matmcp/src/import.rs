//! The tool that judges calculations made elsewhere.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use simgate_dft::{Dossier, Imported, Reply};
use simgate_gate::{Effect, Policy};
use simgate_harness::{Call, Tool};

use crate::Matmcp;

#[derive(Deserialize, JsonSchema)]
struct Import {
    /// The relative path of a calculation's folder, or of its `vasprun.xml`, `data-file-schema.xml` or log, plain or gzipped.
    path: String,
}

pub(crate) fn tool() -> Tool<Matmcp> {
    Tool::new(
        "import_calculation",
        "Judges an existing VASP or Quantum ESPRESSO calculation, as a new run: electronic and ionic convergence, known \
         errors, forces, band edges and plots. It needs no engine and changes none of the files. Such a run has passed no \
         gate, so its numbers are only provisional, and a verdict of `fail` withholds them.",
        Policy::new(Effect::Creates),
        import,
    )
}

fn import(server: &Matmcp, _: &Call<'_>, Import { path }: Import) -> Result<Reply<Imported>> {
    server.runs.import(&path)?.reply(Dossier::imported)
}
