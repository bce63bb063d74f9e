//! Gathering a session. The transcripts are written here, in Claude Code's format.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::class::client_of;
use crate::classroom::{Classroom, write};

const BEFORE_ANY_SET_UP: &str = "2020-01-01T10:00:00.000Z";
pub(crate) const AFTER_EVERY_SET_UP: &str = "2999-01-01T10:00:00.000Z";

pub(crate) fn record(time: &str, role: &str, content: Value) -> String {
    format!(
        "{}\n",
        json!({ "type": role, "timestamp": time, "message": { "role": role, "content": content } })
    )
}

/// A tool call and its answer.
pub(crate) fn exchange(
    time: &str,
    tool: &str,
    input: Value,
    answer: Result<Value, &str>,
) -> String {
    let id = format!("{tool}{input}");
    let text = answer
        .as_ref()
        .map_or_else(|error| (*error).to_owned(), Value::to_string);
    let call = json!([{ "type": "tool_use", "id": id, "name": format!("mcp__openems__{tool}"), "input": input }]);
    let result = json!([{ "type": "tool_result", "tool_use_id": id, "is_error": answer.is_err(), "content": [{ "type": "text", "text": text }] }]);
    record(time, "assistant", call) + &record(time, "user", result)
}

fn opens(time: &str, project: &str) -> String {
    exchange(
        time,
        "oems_open_project",
        json!({ "name": project }),
        Ok(json!({ "project": project })),
    )
}

pub(crate) fn save_transcript(room: &Classroom, id: &str, content: impl AsRef<[u8]>) {
    let folder = room
        .outside("aula")
        .display()
        .to_string()
        .replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    write(
        &room.outside(&format!("client/projects/{folder}/{id}.jsonl")),
        content,
    );
}

/// What `recoger-sesion` printed, and the folder that it filled.
pub(crate) fn collect(room: &Classroom, options: &str) -> (String, PathBuf) {
    let printed = room
        .command(&format!("recoger-sesion --destino datos {options}"))
        .unwrap();
    let folder = printed
        .split_once("Gathered in `")
        .unwrap()
        .1
        .split_once('`')
        .unwrap()
        .0
        .into();
    (printed, folder)
}

pub(crate) fn turns(folder: &std::path::Path) -> Vec<csv::StringRecord> {
    csv::Reader::from_path(folder.join("turnos.csv"))
        .unwrap()
        .records()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn transcripts_go_to_the_participant_whom_they_name() {
    let room = Classroom::new();
    for code in ["P07", "P08"] {
        room.command(&format!(
            "configurar-sesion --modo tutor --tarea dipolo --participante {code}"
        ))
        .unwrap();
        client_of(&room).call("oems_status", json!({})).unwrap();
    }
    let (first, now) = (
        room.json("_logs/sesiones.json")["sesiones"][0]["inicio"].clone(),
        AFTER_EVERY_SET_UP,
    );
    let first = first.as_str().unwrap();
    let peek = exchange(
        first,
        "oems_open_project",
        json!({ "name": "P08_dipolo" }),
        Err("only projects of P07"),
    );
    save_transcript(&room, "own", opens(first, "P07_dipolo") + &peek);
    save_transcript(&room, "late", opens(now, "P07_dipolo"));
    save_transcript(&room, "other", opens(first, "P08_dipolo"));
    save_transcript(
        &room,
        "both",
        opens(first, "P07_dipolo") + &opens(first, "P08_dipolo"),
    );
    save_transcript(
        &room,
        "left-open",
        opens(first, "P07_dipolo") + &record(now, "user", json!("hola")),
    );
    save_transcript(&room, "nameless", record(first, "user", json!("hola")));
    save_transcript(
        &room,
        "teacher",
        record(BEFORE_ANY_SET_UP, "user", json!("prueba")),
    );

    let manifest = |folder: &PathBuf| {
        serde_json::from_slice::<Value>(&std::fs::read(folder.join("manifiesto.json")).unwrap())
            .unwrap()
    };
    let keys = |value: &Value| {
        value
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    let (printed, folder) = collect(&room, "--participante P07");
    assert_eq!(keys(&manifest(&folder)["atribuidas"]), ["late", "own"]);
    assert_eq!(
        keys(&manifest(&folder)["ambiguas"]),
        ["both", "left-open", "nameless", "teacher"]
    );
    assert!(
        printed.contains("transcript both is ambiguous")
            && printed.contains("calls: 1, projects: 1"),
        "{printed}"
    );
    assert_eq!(
        folder.join("transcripciones").read_dir().unwrap().count(),
        2
    );
    let (_, second) = collect(&room, "--participante P07 --incluir nameless");
    assert_eq!(
        keys(&manifest(&second)["atribuidas"]),
        ["late", "nameless", "own"]
    );
    assert!(
        room.command("recoger-sesion --participante P99 --destino datos")
            .unwrap_err()
            .contains("check the code")
    );

    write(&folder.join("turnos.csv"), "otro");
    write(&folder.join("nuevo.txt"), "");
    std::fs::remove_file(folder.join("transcripciones/own.jsonl")).unwrap();
    let complaint = room
        .command(&format!("verificar-sesion {}", folder.display()))
        .unwrap_err();
    assert!(
        complaint.ends_with(
            "missing: transcripciones/own.jsonl\nchanged: turnos.csv\nadded: nuevo.txt\n"
        ),
        "{complaint}"
    );
}

#[test]
fn turns_stay_text_and_a_damaged_line_loses_nothing_else() {
    let room = Classroom::new();
    room.command("configurar-sesion --modo tutor --tarea dipolo --participante P07")
        .unwrap();
    let says = |text: &str| record(AFTER_EVERY_SET_UP, "user", json!(text)).into_bytes();
    let lines = [
        format!(
            "\u{feff}{}",
            opens(AFTER_EVERY_SET_UP, "P07_dipolo").replace('\n', "\r\n")
        )
        .into_bytes(),
        says("¿Qué pasó, \"señor\"?"),
        b"{\"type\": \"user\", \"mess\n\n\xff\xfe\x00\n".to_vec(),
        says("=1+1"),
        says(" @SUM(A1)"),
        says("a;+2\n-3 dB"),
        says(&"𝜆".repeat(40_000)),
    ];
    save_transcript(&room, "s", lines.concat());
    let (printed, folder) = collect(&room, "--participante P07");
    assert!(
        printed.contains("`s.jsonl` is damaged at line 4, 6;"),
        "{printed}"
    );
    assert_eq!(
        std::fs::read(folder.join("transcripciones/s.jsonl")).unwrap(),
        lines.concat()
    );
    let text = std::fs::read_to_string(folder.join("turnos.csv")).unwrap();
    assert!(text.starts_with("\u{feff}participante,sesion,hora,rol,tipo,contenido,codigo\r\n"));
    let rows = turns(&folder);
    let column = |index| {
        rows.iter()
            .map(|row| row[index].to_owned())
            .collect::<Vec<String>>()
    };
    assert_eq!(column(4)[..3], ["herramienta", "resultado", "texto"]);
    assert_eq!(
        column(5)[2..6],
        [
            "¿Qué pasó, \"señor\"?",
            "'=1+1",
            " '@SUM(A1)",
            "a;'+2\n'-3 dB"
        ]
    );
    assert!(column(5)[6].encode_utf16().count() < 32_767);
}
