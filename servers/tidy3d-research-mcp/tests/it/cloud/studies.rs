//! Studies on the fake service: one cap for all tasks, interruptions, and the joint result.

use std::f64::consts::FRAC_PI_2;

use serde_json::{Value, json};
use simgate_testkit::{Client, Response, assert_contains, assert_near, output_of};

use crate::account::{Account, committed, start_arguments, upload, with};
use crate::design::devices::device;
use crate::fake_service::{COMPRESSED_RESULT, error};
use crate::sandbox::PROTOCOLS;
use crate::synthetic::{Synthetic, guide, gzip};
use crate::validation::mistakes::setup;

const GAPS: [f64; 3] = [0.15, 0.2, 0.25];
const PORTS: [&str; 4] = ["in", "isolated", "through", "cross"];

fn arguments(study: &Value) -> Value {
    json!({ "study_id": study["study_id"], "confirm": true, "max_wait_s": 600 })
}

fn capped(study: &Value, flexcredits: f64) -> Value {
    with(arguments(study), "max_flexcredits", flexcredits)
}

/// Three gaps of a coupler in two dimensions, driven from each of its four ports.
fn plan_coupler(server: &mut Client) -> Value {
    let coupler = json!({ "kind": "directional_coupler", "length_um": 4, "gap_um": 0.2, "thickness_um": null, "core": 2.85, "cladding": 1.444, "width_um": 0.35 });
    let built = server.call("build_device", device(coupler)).unwrap();
    let sweep = json!([{ "parameter": "gap_um", "values": GAPS }]);
    let request = json!({ "name": "coupler", "relative_paths": [built["relative_path"]], "sweep": sweep, "drive_each_port": true, "max_wait_s": 600 });
    let study = server.call("plan_study", request).unwrap();
    assert_eq!(
        [&study["num_tasks"], &study["review_flags"]],
        [&json!(12), &json!([])]
    );
    study
}

/// A sweep of a strip's width, by its place in the JSON. Its `shutoff` draws a flag.
fn plan_widths(account: &Account, server: &mut Client, count: u32) -> Value {
    let simulation = setup(
        "mistakes/source_points_away",
        &[
            ("/sources/0/direction", json!("+")),
            ("/shutoff", json!(5e-4)),
        ],
    );
    std::fs::write(
        account.sandbox.workspace().join("strip.json"),
        simulation.to_string(),
    )
    .unwrap();
    let widths: Vec<f64> = (0..count).map(|it| f64::from(45 + it) / 100.0).collect();
    let sweep = json!([{ "parameter": "structures[0].geometry.size[1]", "values": widths }]);
    let study = server.call("plan_study", json!({ "name": "widths", "relative_paths": ["strip.json"], "sweep": sweep, "max_wait_s": 600 })).unwrap();
    server.call("estimate_study", arguments(&study)).unwrap();
    study
}

/// The result of a lossless coupler that crosses `share` of the power, with 0.98 of the source's
/// amplitude at the driven port. The crossed wave leads by a quarter turn.
fn coupler_result(share: f64, driven: usize) -> Vec<u8> {
    let chip = Synthetic::chip(&[
        guide([-9.0, 9.0], 1.0, 0.5),
        guide([-9.0, 9.0], -1.0, 0.5),
        guide([-2.0, 2.0], 0.0, 2.5),
    ]);
    let (places, is_left) = (
        [[-4.7, 1.0], [-4.7, -1.0], [4.7, 1.0], [4.7, -1.0]],
        driven < 2,
    );
    let [x, y] = places[driven];
    let chip = chip
        .with("/simulation/sources/0/center", json!([x * 5.0 / 4.7, y, 0]))
        .with(
            "/simulation/sources/0/direction",
            json!(if is_left { "+" } else { "-" }),
        );
    let file = (0..4).fold(chip, |file, port| {
        let (is_opposite, is_crossed) = ((port < 2) != is_left, port % 2 != driven % 2);
        let (power, phase) = match (is_opposite, is_crossed) {
            (true, true) => (share, FRAC_PI_2),
            (true, false) => (1.0 - share, 0.0),
            (false, _) => (f64::from(port == driven), 0.0),
        };
        let power = 0.98 * 0.98 * power.max(1e-12);
        let mode = if is_left {
            (2.4, power, 0.0)
        } else {
            (2.4, 0.0, power)
        };
        file.modes(PORTS[port], places[port], &[mode])
            .with_phase(phase)
    });
    gzip(&file.bytes())
}

fn finish_coupler(account: &Account, share_of: impl Fn(usize) -> f64) {
    for task in 0..12 {
        let id = format!("fdve-{}", task + 1);
        account
            .fake
            .set(&id, json!({ "status": "success", "realFlexUnit": 0.1 }));
        account.fake.store(
            &id,
            COMPRESSED_RESULT,
            coupler_result(share_of(task), task % 4),
        );
    }
}

#[test]
fn twelve_tasks_survive_a_kill_and_a_dropped_reply_within_their_cap() {
    let account = Account::with_budget("3.8");
    let mut server = account.server();
    let study = plan_coupler(&mut server);
    assert_eq!(
        server.call("estimate_study", arguments(&study)).unwrap()["estimated_flexcredits"],
        3.6
    );

    // The third reply is lost after the service has acted, and the server dies during the sixth.
    account.fake.intercept("fdve-3/submit", 1, |_, usual| {
        usual();
        Response::hang_up()
    });
    let held = account.fake.hold("fdve-6/submit");
    server
        .send_call("start_study", capped(&study, 3.6))
        .unwrap();
    while account.fake.count("fdve-6/submit") == 0 {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    server.kill().unwrap();
    drop(held);

    // The rest of the study's money is still set aside, so no other task can take it.
    let mut server = account.server();
    assert_eq!(committed(&mut server), 3.6);
    let other = upload(&mut server);
    assert_contains(
        server
            .refusal("start_simulation", start_arguments(&other))
            .unwrap(),
        "does not fit the budget",
    );
    assert_eq!(plan_coupler(&mut server)["study_id"], study["study_id"]);
    for _ in 0..2 {
        let started = server.call("start_study", capped(&study, 3.6)).unwrap();
        assert_eq!(
            [&started["status"], &started["committed_flexcredits"]],
            [&json!("submitted"), &json!(3.6)]
        );
    }
    assert!((1..=12).all(|task| account.fake.count(&format!("fdve-{task}/submit")) == 1));
    assert_eq!(
        (account.fake.billed_submissions(), committed(&mut server)),
        (12, 3.6)
    );
    assert_eq!(
        server.call("collect_study", arguments(&study)).unwrap()["counts"],
        json!({ "running": 12 })
    );

    let shares = [0.6, 0.36, 0.2];
    finish_coupler(&account, |task| shares[task / 4]);
    let result = server.call("collect_study", arguments(&study)).unwrap();
    assert_eq!(
        [&result["status"], &result["committed_flexcredits"]],
        [&json!("done"), &json!(1.2)],
        "{result}"
    );
    let status = |check: &str| {
        result["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["check"] == check)
            .unwrap()["status"]
            .clone()
    };
    assert_eq!(
        [
            status("reciprocity"),
            status("passivity"),
            status("convergence")
        ],
        ["pass", "pass", "skip"]
    );
    assert_contains(
        result["table_csv"].as_str().unwrap(),
        "0.2,in,cross,s_power,,1.5,0.36\n",
    );
    let folder = result["folder"].as_str().unwrap();
    let text = std::fs::read_to_string(format!("{folder}/s_matrix_2.s4p")).unwrap();
    let rows = text.lines().filter(|line| !line.starts_with(['!', '#']));
    let numbers: Vec<f64> = rows
        .flat_map(str::split_whitespace)
        .map(|it| it.parse().unwrap())
        .collect();
    // After the frequency, the first row ends with S13 and S14, conjugated.
    for (found, expected) in numbers[5..9].iter().zip([0.8, 0.0, 0.0, -0.6]) {
        assert_near(*found, expected, 1e-6);
    }
    server
        .picture("show", json!({ "artifact_id": result["result_id"] }))
        .unwrap();
    output_of(account.launch.command().args(["audit", folder])).unwrap();
    assert_eq!(
        server.call("collect_study", arguments(&study)).unwrap()["result_id"],
        result["result_id"]
    );
    assert_eq!(account.fake.count("simulation_data.hdf5.gz"), 12);
}

#[test]
fn drives_that_disagree_fail_reciprocity() {
    let account = Account::new();
    let mut server = account.server();
    let study = plan_coupler(&mut server);
    server.call("estimate_study", arguments(&study)).unwrap();
    server.call("start_study", capped(&study, 4.0)).unwrap();
    finish_coupler(&account, |task| if task == 7 { 0.9 } else { 0.3 });
    let result = server.call("collect_study", arguments(&study)).unwrap();
    assert_eq!(
        [
            &result["verdict"],
            &result["table_csv"],
            &result["touchstone_files"]
        ],
        [&json!("fail"), &Value::Null, &json!([])]
    );
    assert_contains(result["checks"].to_string(), "for gap_um 0.2;");
}

#[test]
fn a_study_that_the_cap_or_the_budget_cannot_cover_does_not_start() {
    let account = Account::with_budget("2");
    let mut server = account.server();
    let study = plan_widths(&account, &mut server, 10);
    assert_contains(
        server.refusal("start_study", capped(&study, 2.9)).unwrap(),
        "above the cap of 2.9",
    );
    assert_contains(
        server.refusal("start_study", capped(&study, 5.0)).unwrap(),
        "does not fit the budget of 2",
    );
    assert_eq!(
        (account.fake.billed_submissions(), committed(&mut server)),
        (0, 0.0)
    );
}

#[test]
fn the_user_is_asked_once_with_the_total_and_the_open_findings() {
    for protocol in PROTOCOLS {
        let account = Account::new();
        let launch = account.launch.clone().protocol(protocol);
        let mut server = launch.clone().with_human(false).start().unwrap();
        let study = plan_widths(&account, &mut server, 3);
        assert_contains(
            server.refusal("start_study", capped(&study, 1.0)).unwrap(),
            "did not agree",
        );
        assert_eq!(committed(&mut server), 0.0);

        // A refused submission stops the study, and its repeat needs no second question.
        account
            .fake
            .fail("fdve-2/submit", 1, error(400, "try later"));
        let mut server = launch.with_human(true).start().unwrap();
        assert_contains(
            server.refusal("start_study", capped(&study, 1.0)).unwrap(),
            "1 of 3 tasks were started",
        );
        server.call("start_study", capped(&study, 1.0)).unwrap();
        let [question] = &server.questions[..] else {
            panic!("{:?}", server.questions);
        };
        assert_contains(question, "0.9 FlexCredits on 3 Tidy3D runs");
        assert_contains(question, "`shutoff` of 0.0005 ends the run");
        assert_eq!(account.fake.billed_submissions(), 3);
    }
}

#[test]
fn a_task_with_no_answer_is_replaced_only_after_it_is_aborted_and_within_the_cap() {
    let account = Account::new();
    let mut server = account.server();
    let study = plan_widths(&account, &mut server, 3);
    account.fake.fail("fdve-1/submit", 1, Response::hang_up());
    let started = server.call("start_study", capped(&study, 0.9)).unwrap();
    assert_contains(
        started["warnings"].to_string(),
        "may or may not have started",
    );
    for tool in ["estimate_study", "start_study"] {
        server
            .call(
                tool,
                if tool == "start_study" {
                    capped(&study, 0.9)
                } else {
                    arguments(&study)
                },
            )
            .unwrap();
    }
    assert_eq!(
        server.call("collect_study", arguments(&study)).unwrap()["counts"],
        json!({ "running": 2, "unconfirmed": 1 })
    );

    server
        .call("abort_simulation", json!({ "task_id": "fdve-1" }))
        .unwrap();
    account
        .fake
        .set("fdve-2", json!({ "status": "error", "realFlexUnit": 0.2 }));
    account.fake.finish("fdve-3");
    let partial = server.call("collect_study", arguments(&study)).unwrap();
    assert_eq!(partial["status"], "waiting");
    assert_contains(partial["checks"].to_string(), "these tasks have no result");
    assert_eq!(
        server.call("estimate_study", arguments(&study)).unwrap()["estimated_flexcredits"],
        0.9
    );
    assert_contains(
        server.refusal("start_study", capped(&study, 0.8)).unwrap(),
        "above the cap",
    );
    server.call("start_study", capped(&study, 0.9)).unwrap();
    assert_eq!(
        (
            account.fake.count("fdve-1/submit"),
            account.fake.billed_submissions()
        ),
        (1, 4)
    );
}

#[test]
fn aborting_a_study_stops_its_tasks_and_frees_the_rest() {
    let account = Account::new();
    let mut server = account.server();
    let study = plan_widths(&account, &mut server, 3);
    let started = server
        .call("start_study", with(capped(&study, 1.0), "max_wait_s", 0))
        .unwrap();
    assert_eq!(
        (&started["status"], committed(&mut server)),
        (&json!("running"), 0.9)
    );
    let aborted = server
        .call("abort_simulation", json!({ "task_id": study["study_id"] }))
        .unwrap();
    assert_eq!(
        aborted["study"]["counts"],
        json!({ "draft": 2, "without_result": 1 })
    );
    assert_eq!(committed(&mut server), 0.3);
}

#[test]
fn a_plan_that_cannot_run_is_refused_whole() {
    let account = Account::new();
    let mut server = account.server();
    plan_widths(&account, &mut server, 1);
    for (parameter, values, cause) in [
        (
            "structures[0].geometry.size[1]",
            json!([0.5, -1]),
            "size[1] -1`",
        ),
        (
            "structures[3].geometry.size[1]",
            json!([0.5]),
            "has no number at",
        ),
        (
            "gap_um",
            json!([0.2]),
            "only a simulation from `build_device`",
        ),
        ("run_time", json!([1e-12, 1e-12]), "different numbers"),
        ("run_time", Value::from_iter(1..=101), "at most 100"),
    ] {
        let request = json!({ "name": "bad", "relative_paths": ["strip.json"], "sweep": [{ "parameter": parameter, "values": values }] });
        assert_contains(server.refusal("plan_study", request).unwrap(), cause);
    }
}
