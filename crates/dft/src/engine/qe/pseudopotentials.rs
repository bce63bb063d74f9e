//! The folder of UPF files, and the cutoffs that SSSP recommends for them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use simgate_crystal::Structure;
use simgate_variables::Variable;
use simgate_variables::matmcp::{QE_LDA_PSEUDO_DIR, QE_PSEUDO_DIR, QE_RELATIVISTIC_PSEUDO_DIR};

use crate::engine::atomic_data::{fingerprint, value_for_element};
use crate::engine::{DataKind, Functional, environment};
use crate::settings::Settings;

/// Wave-function cutoffs in Ry of SSSP 1.1 efficiency, from aiida-quantumespresso's table.
const CUTOFFS_RY: [(f64, &str); 11] = [
    (30.0, "Al Ba Br Ca Cs Mg P Rb Re Se Si Sr Tc Te W Zr"),
    (35.0, "As B I Mo Pt Rh Ru S Ti V Y"),
    (45.0, "Au Bi C Co F Kr Lu Ni Pd Ta"),
    (50.0, "Ag He Hf Hg In Ne O Tl"),
    (55.0, "Cu Ir"),
    (60.0, "Ar Cd H K N Sn Xe"),
    (65.0, "Mn"),
    (70.0, "Ga"),
    (75.0, "Po"),
    (90.0, "Fe"),
    (120.0, "Rn"),
];
const DEFAULT_CUTOFF_RY: f64 = 40.0;

pub(super) struct Library {
    pub(super) folder: PathBuf,
    /// The name and size of each UPF file.
    files: BTreeMap<String, u64>,
    must_be_relativistic: bool,
}

pub(super) struct Pseudopotential {
    pub(super) file: String,
    pub(super) sha256: String,
    pub(super) valence: f64,
    /// The density cutoff in Ry that goes with [`recommended_cutoff_ry`].
    pub(super) density_cutoff_ry: f64,
}

/// The highest wave-function cutoff that any of the elements needs.
pub(super) fn recommended_cutoff_ry(structure: &Structure) -> f64 {
    structure
        .elements()
        .into_iter()
        .map(cutoff_ry)
        .fold(0.0, f64::max)
}

fn cutoff_ry(element: &str) -> f64 {
    value_for_element(&CUTOFFS_RY, element).unwrap_or(DEFAULT_CUTOFF_RY)
}

impl Library {
    /// The operator's folder for this `kind`. That of PBE without spin-orbit coupling has defaults.
    pub(super) fn find(settings: &Settings, kind: DataKind) -> Result<Self> {
        let named = |variable: Variable, what: &str| {
            let folder = settings.variable(variable).with_context(|| {
                format!(
                    "Quantum ESPRESSO needs {what}; set `{variable}` to their folder, or use `gpaw`"
                )
            })?;
            anyhow::Ok((variable, PathBuf::from(folder)))
        };
        let (variable, folder) = if kind.spin_orbit {
            named(
                QE_RELATIVISTIC_PSEUDO_DIR,
                "fully relativistic pseudopotentials for spin-orbit coupling",
            )?
        } else if kind.functional == Functional::Lda {
            named(QE_LDA_PSEUDO_DIR, "LDA pseudopotentials for LDA")?
        } else {
            (QE_PSEUDO_DIR, pbe_folder(settings)?)
        };
        let files = upf_files(&folder).with_context(|| {
            format!(
                "cannot list the pseudopotentials in `{}`; correct `{variable}`",
                folder.display()
            )
        })?;
        Ok(Self {
            folder: std::path::absolute(folder)?,
            files,
            must_be_relativistic: kind.spin_orbit,
        })
    }

    /// Changes when a file is added, removed or exchanged for another.
    pub(super) fn fingerprint(&self) -> String {
        fingerprint(&self.files)
    }

    /// The one file whose name starts with the element's symbol.
    pub(super) fn get(&self, element: &str) -> Result<Pseudopotential> {
        let is_for_element = |name: &&String| {
            let letters = name
                .split(|character: char| !character.is_ascii_alphabetic())
                .next();
            letters.is_some_and(|letters| letters.eq_ignore_ascii_case(element))
        };
        let folder = self.folder.display();
        let file = match self.files.keys().filter(is_for_element).collect::<Vec<_>>()[..] {
            [file] => file.clone(),
            [] => bail!(
                "there is no pseudopotential for {element} in `{folder}`; add one, or use `gpaw`"
            ),
            ref several => bail!(
                "there are several pseudopotentials for {element} in `{folder}`; keep one of {several:?}"
            ),
        };
        let bytes = std::fs::read(self.folder.join(&file))
            .with_context(|| format!("cannot read `{file}` in `{folder}`"))?;
        let text = simgate_text::decode(&bytes);
        // The program would give such an atom no coupling, and say nothing.
        ensure!(
            !self.must_be_relativistic || is_relativistic(&text),
            "`{file}` in `{folder}` is not fully relativistic; replace it with one that is"
        );
        // SSSP's ratio of the density cutoff to the wave-function cutoff.
        let ratio = match element {
            _ if attribute(&text, "pseudo_type") == Some("NC") => 4.0,
            "Mn" | "Fe" => 12.0,
            _ => 8.0,
        };
        Ok(Pseudopotential {
            valence: valence(&text).with_context(|| {
                format!("`{file}` in `{folder}` states no valence charge; restore it")
            })?,
            density_cutoff_ry: ratio * cutoff_ry(element),
            sha256: simgate_verifier::sha256(&bytes),
            file,
        })
    }
}

/// The operator's folder, else the SSSP of `matmcp setup`, else the original matmcp's folder.
fn pbe_folder(settings: &Settings) -> Result<PathBuf> {
    let from_setup = environment::environment_folder()
        .ok()
        .map(|folder| folder.join("share/sssp/efficiency"));
    let original = dirs::home_dir().map(|home| home.join("qe-pseudo/pslibrary"));
    settings
        .variable(QE_PSEUDO_DIR)
        .map(PathBuf::from)
        .or_else(|| [from_setup, original].into_iter().flatten().find(|folder| folder.is_dir()))
        .with_context(|| format!("the SSSP pseudopotentials are missing; run `matmcp setup`, or set `{QE_PSEUDO_DIR}`"))
}

/// UPF 2 has a flag, written as `T`, `true` or `.true.`, and UPF 1 a section of total angular momenta.
fn is_relativistic(text: &str) -> bool {
    attribute(text, "has_so").map_or_else(
        || text.contains("<PP_ADDINFO>"),
        |flag| flag.contains(['T', 't']),
    )
}

fn upf_files(folder: &Path) -> std::io::Result<BTreeMap<String, u64>> {
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.to_lowercase().ends_with(".upf") {
            files.insert(name, entry.path().metadata()?.len());
        }
    }
    Ok(files)
}

/// The valence charge, which is an attribute in UPF 2 and a line of the header in UPF 1.
fn valence(text: &str) -> Option<f64> {
    let in_header = || {
        text.lines()
            .find(|line| line.contains("Z valence"))?
            .split_whitespace()
            .next()
    };
    attribute(text, "z_valence")
        .or_else(in_header)?
        .parse()
        .ok()
}

fn attribute<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, after) = text.split_once(&format!("{name}=\""))?;
    Some(after.split_once('"')?.0.trim())
}
