//! Setting a workspace up for one participant's session in Claude Code.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Map, Value, json};
use simgate_antenna::model::local_time;
use simgate_antenna::scene::Method;
use simgate_jail::JailedPath;
use simgate_variables::common::CORES;
use simgate_variables::openems::{
    ALLOW_UNCONFINED, ENGINE_FOLDER, INSTALL_FOLDER, ISOLATE, METHOD, MODE, PARTICIPANT, PROMPTS,
    PYTHON, TIME_LIMIT_S, WORKSPACE,
};
use simgate_variables::{Variable, given_settings};

use super::collection::new_dated_folder;
use super::register::{self, SessionRecord, SessionRegister};
use super::{Assignment, ClientFiles, Role};

const SERVER_KEY: &str = "openems";
const SERVERS_FILE: &str = ".mcp.json";
const PROMPT_FILE: &str = "CLAUDE.md";
const SETTINGS_FILE: &str = ".claude/settings.json";
const LOCAL_SETTINGS_FILE: &str = ".claude/settings.local.json";
const MAX_FILE_BYTES: u64 = 64 << 20;
/// The client's tools with which the agent could do the design itself, or have another agent do it.
const DENIED_TOOLS: [&str; 9] = [
    "Bash",
    "PowerShell",
    "Edit",
    "Write",
    "NotebookEdit",
    "WebFetch",
    "WebSearch",
    "Agent",
    "Task",
];
/// The client's tools that read files. The client reads its working folder without asking, and a
/// deny rule has no exceptions, so isolation denies these tools entirely. The agent reads through
/// the server instead.
const READING_TOOLS: [&str; 3] = ["Read", "Glob", "Grep"];
/// The variables that are copied from the teacher's environment, since a client may start the
/// server without them.
const ENGINE_VARIABLES: [Variable; 6] = [
    ENGINE_FOLDER,
    INSTALL_FOLDER,
    ALLOW_UNCONFINED,
    TIME_LIMIT_S,
    PYTHON,
    CORES,
];

/// What the teacher chooses for a session.
#[derive(Debug)]
pub struct SessionSetup {
    pub role: Role,
    pub task: Assignment,
    pub participant: String,
    pub method: Method,
    pub isolate: bool,
    /// A folder of the teacher's prompts, with the file names of the built-in prompts. It takes
    /// precedence over `OPENEMS_PROMPTS`.
    pub prompts: Option<PathBuf>,
}

/// What a set-up did. Paths are relative to the workspace.
#[derive(Debug, Default)]
pub struct SessionFiles {
    pub written: Vec<String>,
    /// The backups of the files that were replaced.
    pub backups: Vec<String>,
    pub warnings: Vec<String>,
}

/// A file that a set-up is about to write.
struct PlannedFile {
    /// The path relative to the workspace.
    path: String,
    text: String,
}

impl SessionSetup {
    /// Writes the client's files and the templates. `program` is the server that the client starts.
    pub fn apply(&self, workspace: &JailedPath, program: &Path) -> Result<SessionFiles> {
        register::check_code(&self.participant)?;
        let register = SessionRegister::read(workspace)?;
        register.check_distinct(&self.participant)?;
        let files = self.files(workspace, program)?;
        let warnings = override_warnings(workspace);
        // Every backup is made before any file is replaced.
        let backups = back_up_changed(workspace, &files)?;
        let mut written = Vec::new();
        for file in files {
            workspace.join(&file.path)?.write(file.text)?;
            written.push(file.path);
        }
        let record = SessionRecord {
            participant: self.participant.clone(),
            mode: self.role.mode().to_owned(),
            task: self.task.name().to_owned(),
            started: Timestamp::now(),
        };
        register.add(record, workspace)?;
        Ok(SessionFiles {
            written,
            backups,
            warnings,
        })
    }

    /// The session that a workspace is set up for: the prompt's first line, and the server's entry.
    pub fn show(workspace: &JailedPath) -> Result<String> {
        let servers = workspace.child(SERVERS_FILE)?;
        ensure!(
            servers.is_file(),
            "no session is set up in `{workspace}`; pass `--modo`, `--tarea` and `--participante`"
        );
        let servers: Value = servers.read_json(MAX_FILE_BYTES)?;
        let prompt = workspace.child(PROMPT_FILE)?.read_text(MAX_FILE_BYTES)?;
        Ok(format!(
            "{}\n{servers:#}",
            prompt.lines().next().unwrap_or_default()
        ))
    }

    /// The files of the session. A student's existing script is never among them.
    fn files(&self, workspace: &JailedPath, program: &Path) -> Result<Vec<PlannedFile>> {
        let mut files = Vec::new();
        let mut add = |path: &str, text| {
            files.push(PlannedFile {
                path: path.to_owned(),
                text,
            })
        };
        add(PROMPT_FILE, self.prompt()?);
        add(
            SERVERS_FILE,
            format!("{:#}\n", self.servers(workspace, program)),
        );
        add(SETTINGS_FILE, format!("{:#}\n", self.permissions()));
        for task in Assignment::ALL {
            let path = format!("_plantillas/{}/simulate.py", task.name());
            add(&path, task.template(self.method));
        }
        let student_script = format!("{}_{}/simulate.py", self.participant, self.task.name());
        if self.role == Role::Tutor && !workspace.join(&student_script)?.is_file() {
            add(&student_script, self.task.template(self.method));
        }
        Ok(files)
    }

    fn prompt(&self) -> Result<String> {
        let text = match self.prompts.clone().or_else(|| PROMPTS.path()) {
            None => self.role.prompt(self.task),
            Some(folder) => {
                let file = JailedPath::root(folder)?
                    .child(&format!("{}.md", self.role.prompt_name(self.task)))?;
                file.read_text(MAX_FILE_BYTES)
                    .context("cannot use the folder of prompts")?
            }
        };
        let code = &self.participant;
        let mode = self.role.mode();
        let task = self.task.name();
        Ok(format!(
            "<!-- fecha: {} | participante: {code} | modo: {mode} | tarea: {task} -->\n{text}\n\
             En esta sesión el participante es `{code}` y su proyecto, `{code}_{task}`.\n",
            local_time()
        ))
    }

    fn servers(&self, workspace: &JailedPath, program: &Path) -> Value {
        let mut variables = json!({
            WORKSPACE.name: workspace.absolute().to_string_lossy(),
            MODE.name: self.role.mode(),
            PARTICIPANT.name: self.participant,
            ISOLATE.name: if self.isolate { "1" } else { "0" },
            METHOD.name: self.method,
        });
        for (name, value) in given_settings(&ENGINE_VARIABLES) {
            variables[name] = value.into();
        }
        json!({ "mcpServers": { SERVER_KEY: { "command": program.to_string_lossy(), "args": [], "env": variables } } })
    }

    fn permissions(&self) -> Value {
        let mut allow = vec!["mcp__openems"];
        let mut deny = DENIED_TOOLS.to_vec();
        if self.isolate {
            deny.extend(READING_TOOLS);
        } else {
            allow.extend(READING_TOOLS);
        }
        json!({
            "permissions": { "defaultMode": "dontAsk", "allow": allow, "deny": deny },
            "enabledMcpjsonServers": [SERVER_KEY],
            "enableAllProjectMcpServers": false,
        })
    }
}

/// Backs up each existing file whose content would change, and returns the backups' paths.
fn back_up_changed(workspace: &JailedPath, files: &[PlannedFile]) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    for PlannedFile { path, text } in files {
        let file = workspace.join(path)?;
        if file.is_file()
            && !file
                .read(MAX_FILE_BYTES)
                .is_ok_and(|old| old == text.as_bytes())
        {
            changed.push(path);
        }
    }
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let folder = new_dated_folder(&workspace.join("_logs/copias")?)?;
    let mut backups = Vec::new();
    for path in changed {
        // The extension stops a client from reading the backup as a prompt or as settings.
        let backup = folder.join(&format!("{path}.bak"))?;
        workspace.join(path)?.copy_to(&backup)?;
        backups.push(backup.relative());
    }
    Ok(backups)
}

/// Warns of the client's other settings that could override the session's.
fn override_warnings(workspace: &JailedPath) -> Vec<String> {
    let mut warnings = vec![
        "a second openEMS entry in the client's own settings would defeat tutor mode and isolation; \
         check that `claude mcp list` shows only `openems`, from `.mcp.json`"
            .to_owned(),
    ];
    if let Ok(ClientFiles { settings, .. }) = ClientFiles::locate()
        && let Ok(text) = std::fs::read(&settings)
        && let Ok(content) = serde_json::from_slice::<Value>(&text)
    {
        let workspace_path = workspace.absolute();
        let projects = content["projects"]
            .as_object()
            .into_iter()
            .flat_map(Map::iter);
        let scopes = projects
            .filter(|(folder, _)| workspace_path.starts_with(folder))
            .map(|(_, scope)| scope);
        let servers = scopes
            .chain([&content])
            .filter_map(|scope| scope["mcpServers"].as_object())
            .flatten();
        for (name, entry) in servers {
            if format!("{name} {entry}")
                .to_lowercase()
                .contains(SERVER_KEY)
            {
                warnings.push(format!(
                    "`{}` has such an entry, {name:?}; remove it with `claude mcp remove`",
                    settings.display()
                ));
            }
        }
    }
    if workspace
        .join(LOCAL_SETTINGS_FILE)
        .is_ok_and(|file| file.is_file())
    {
        warnings.push(format!(
            "`{LOCAL_SETTINGS_FILE}` outranks the session's settings; read it, or remove it"
        ));
    }
    warnings
}
