//! A project's script as a file: writing it without losing an edit, and reading it.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use simgate_jail::JailedPath;
use simgate_verifier::sha256;

use super::generate::generate;
use super::stage::input_files;
use crate::store::script_file::{self, MAX_SCRIPT_BYTES, digest};
use crate::store::{Project, SCRIPT_FILE};

/// The size at which an excerpt ends, so that it fits in one reply.
const MAX_EXCERPT_BYTES: usize = 7000;

/// A script that has just been written.
#[derive(Debug, Serialize, JsonSchema)]
pub struct GeneratedScript {
    path: String,
    lines: usize,
    /// Where the hand-edited script that it replaced is kept.
    previous_script: Option<String>,
    /// The script's text, if it was asked for.
    code: Option<String>,
}

/// Some lines of a script.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ScriptText {
    file: String,
    total_lines: usize,
    /// The numbered lines.
    text: String,
    /// The `first_line` that continues it, if there is more.
    next_line: Option<usize>,
}

/// Writes `simulate.py` from the model.
pub fn generate_script(
    project: &Project,
    overwrite_edited: bool,
    with_code: bool,
) -> Result<GeneratedScript> {
    let file = project.folder().child(SCRIPT_FILE)?;
    let mut code = String::new();
    let mut previous_script = None;
    project.edit(|model| {
        code = generate(model)?;
        if script_file::is_edited(project, model.generated_script_sha.as_deref())? {
            ensure!(
                overwrite_edited,
                "`{file}` was written or edited by hand; if the user agrees to replace it, pass \
                 `overwrite_edited=true`"
            );
            let name = format!("simulate.{:.8}.py.bak", digest(&file)?);
            let backup = project.folder().child(&name)?;
            file.copy_to(&backup)?;
            previous_script = Some(backup.absolute().display().to_string());
        }
        model.generated_script_sha = Some(sha256(&code));
        file.write(&code)?;
        Ok(format!("wrote `{SCRIPT_FILE}`"))
    })?;
    Ok(GeneratedScript {
        path: file.absolute().display().to_string(),
        lines: code.lines().count(),
        previous_script,
        code: with_code.then_some(code),
    })
}

/// Reads a Python file from `first_line`, counted from 1, up to the size limit of a reply.
pub fn read_script(project: &Project, file_name: &str, first_line: usize) -> Result<ScriptText> {
    let file = python_file(project, file_name)?;
    let source = file.read_text(MAX_SCRIPT_BYTES)?;
    let mut lines = (1..).zip(source.lines()).skip(first_line.saturating_sub(1));
    let mut text = String::new();
    while text.len() < MAX_EXCERPT_BYTES
        && let Some((number, line)) = lines.next()
    {
        text += &format!("{number} {line:.500}\n");
    }
    let next_line = lines.next().map(|(number, _)| number);
    Ok(ScriptText {
        file: file.relative(),
        total_lines: source.lines().count(),
        text,
        next_line,
    })
}

/// Finds a Python file of the project. `file_name` may begin with the project's folder.
pub(super) fn python_file(project: &Project, file_name: &str) -> Result<JailedPath> {
    let relative_name = file_name
        .strip_prefix(project.name())
        .and_then(|rest| rest.strip_prefix(['/', '\\']));
    let file = project.folder().join(relative_name.unwrap_or(file_name))?;
    let files = input_files(project.folder())?;
    let scripts: Vec<_> = files.iter().filter(|(name, _)| is_python(name)).collect();
    ensure!(
        scripts.iter().any(|(_, entry)| entry.path == file),
        "project `{}` has no Python file {:?}; it has: [{:.400}]",
        project.name(),
        format!("{file_name:.200}"),
        scripts
            .iter()
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    );
    Ok(file)
}

pub(super) fn is_python(name: &str) -> bool {
    name.to_lowercase().ends_with(".py")
}
