//! A long, seeded session of edits, runs, kills and renames, on an engine that replays one run.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use simgate_testkit::{Client, Launch, ProcessKind, files_under, write_program};

use crate::workspace::{MAX_WAIT_S, Workspace};

const STEPS: u32 = 1000;
const SEED: u64 = 13;
/// The patch's width tells the models apart. These lie so close that one run's signals
/// fit them all.
const WIDTHS_MM: [f64; 4] = [37.58, 37.581, 37.582, 37.583];
const USERS_FILES: [&str; 4] = [
    "results/reporte.md",
    "results/s11.s1p",
    "results/s11.csv",
    "notes.txt",
];

struct Session {
    launch: Launch,
    client: Client,
    root: PathBuf,
    project: String,
    random: fastrand::Rng,
    /// Every text that the user has written.
    texts: Vec<String>,
    /// How often a result was shown, by whether it was of the present model.
    shown: BTreeMap<bool, u32>,
}

/// Writes an `openEMS` that runs the real one once, and from then on repeats that run's output.
fn write_replaying_engine(folder: &Path) {
    let real = which::which("openEMS").unwrap();
    let script = format!(
        r#"case "$*" in *.xml*) ;; *) exec '{real}' "$@" ;; esac
record='{folder}/record'
if [ -d "$record" ]; then cp "$record"/port* . && exec cat "$record/log"; fi
mkdir "$record" && '{real}' "$@" | tee "$record/log"
cp port* "$record""#,
        real = real.display(),
        folder = folder.display()
    );
    write_program(&folder.join("openEMS"), &script).unwrap();
}

impl Session {
    fn call(&mut self, tool: &str, mut arguments: Value) -> Result<Value, String> {
        arguments["project"] = self.project.as_str().into();
        self.client.try_call(tool, arguments).unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.join(&self.project).join(name)
    }

    fn model(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("model.json")).unwrap()).unwrap()
    }

    fn new_text(&mut self) -> String {
        let text = format!("the user's text number {}.", self.texts.len());
        self.texts.push(text.clone());
        text
    }

    fn restart_server(&mut self) {
        let launch = self.launch.clone().env("OPENEMS_WORKSPACE", &self.root);
        std::mem::replace(&mut self.client, launch.start().unwrap())
            .kill()
            .unwrap();
    }

    fn step(&mut self, number: u32) {
        let width = self.random.choice(WIDTHS_MM).unwrap();
        match self.random.u32(..100) {
            0..15 => {
                self.call("oems_set_parameter", json!({ "name": "W", "value": width }))
                    .unwrap();
            }
            15..27 => {
                let mut model = self.model();
                model["parameters"]["W"] = width.into();
                model[format!("_note{number}")] = self.new_text().into();
                fs::write(self.path("model.json"), model.to_string()).unwrap();
            }
            27..35 => {
                let versions = self.call("oems_model_history", json!({})).unwrap()["total"].take();
                let version = self.random.u64(FIRST_VERSION..=versions.as_u64().unwrap());
                self.call("oems_model_history", json!({ "restore": version }))
                    .unwrap();
            }
            35..45 => self.write_in_a_file(),
            45..50 => drop(self.call("oems_generate_markdown_report", json!({}))),
            50..60 => self.look("oems_run_simulation", json!({ "max_wait_s": MAX_WAIT_S })),
            60..68 => drop(self.call("oems_run_simulation", json!({ "wait": false }))),
            68..72 => drop(
                self.random
                    .choice(ProcessKind::ALL)
                    .unwrap()
                    .kill(&self.root),
            ),
            72..74 => drop(self.call("oems_stop_simulation", json!({})).unwrap()),
            74..77 => self.restart_server(),
            77..79 => {
                let renamed = format!("p{number}");
                fs::rename(self.path(""), self.root.join(&renamed)).unwrap();
                self.project = renamed;
            }
            79..81 => {
                let renamed = self.root.with_file_name(format!("workspace {number}"));
                fs::rename(&self.root, &renamed).unwrap();
                self.root = renamed;
                self.restart_server();
            }
            81..90 => self.look("oems_simulation_status", json!({ "max_wait_s": 0 })),
            _ => self.look("oems_get_results", json!({})),
        }
    }

    /// No file system lets a program replace a file only if it is unchanged, so the user does not
    /// save in the instant in which a job publishes.
    fn write_in_a_file(&mut self) {
        drop(self.call(
            "oems_simulation_status",
            json!({ "max_wait_s": MAX_WAIT_S }),
        ));
        let name = self.random.choice(USERS_FILES).unwrap();
        fs::create_dir_all(self.path("results")).unwrap();
        let file = fs::File::options()
            .append(true)
            .create(true)
            .open(self.path(name));
        writeln!(file.unwrap(), "{}", self.new_text()).unwrap();
    }

    /// Checks that a result is marked as earlier exactly if it is not of the present model.
    fn look(&mut self, tool: &str, arguments: Value) {
        let reply = self.call(tool, arguments).unwrap_or_default();
        if let Some(solved) = reply["params"]["W"].as_f64() {
            let is_current = Some(solved) == self.model()["parameters"]["W"].as_f64();
            let is_marked = reply["checks"].to_string().contains("earlier model");
            assert_eq!(is_marked, !is_current, "{tool}: {reply:#}");
            *self.shown.entry(is_current).or_default() += 1;
        }
    }
}

/// The version of the model from which on it is the rough patch with no far field.
const FIRST_VERSION: u64 = 4;

#[test]
fn a_thousand_steps_lose_no_text_and_show_no_stale_result_as_current() {
    let (workspace, folder) = (
        Workspace::with_rough_patch_and_no_far_field(),
        tempfile::tempdir().unwrap(),
    );
    write_replaying_engine(folder.path());
    let root = folder.path().join("workspace");
    simgate_testkit::copy_folder(workspace.folder.path(), &root).unwrap();
    let launch = workspace
        .launch
        .clone()
        .env("CSXCAD_INSTALL_PATH", folder.path());
    let mut session = Session {
        client: launch
            .clone()
            .env("OPENEMS_WORKSPACE", &root)
            .start()
            .unwrap(),
        launch,
        root,
        project: "p".to_owned(),
        random: fastrand::Rng::with_seed(SEED),
        texts: Vec::new(),
        shown: BTreeMap::new(),
    };
    session.look("oems_run_simulation", json!({ "max_wait_s": MAX_WAIT_S }));
    for number in 0..STEPS {
        session.step(number);
    }
    session.call("oems_stop_simulation", json!({})).unwrap();
    let last = session
        .call("oems_run_simulation", json!({ "max_wait_s": MAX_WAIT_S }))
        .unwrap();
    assert!(last["f_res_ghz"].is_number(), "{last}");

    let files = files_under(&session.path("")).unwrap();
    let everything = String::from_iter(files.iter().flat_map(fs::read_to_string));
    for text in &session.texts {
        assert!(everything.contains(text), "lost: {text}");
    }
    assert!(
        session.shown[&true] > 50 && session.shown[&false] > 50,
        "{:?}",
        session.shown
    );
}
