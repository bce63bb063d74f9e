//! What version 1 stored opens whole. The archive is never made anew.

use serde_json::json;
use simgate_testkit::{repository, unpack};

use crate::{Bench, assert_near};

#[test]
fn a_project_of_version_1_opens_with_its_runs() {
    let mut bench = Bench::new();
    let archive = repository().join("servers/mcp-openems/tests/fixtures/version_1.tar.gz");
    unpack(&archive, bench.folder.path()).unwrap();
    bench.call("oems_open_project", json!({ "name": "demo_patch" }));
    let results = bench.call("oems_get_results", json!({}));
    // The published resonance. A warning would say that the model no longer gives the run's scene.
    assert_near(&results["f_res_ghz"], 2.473, 0.012);
    assert_eq!(results["verdict"], "pass", "{results:#}");
    let claims = json!({ "claims": [{ "quantity": "Dmax", "value": 5.7, "unit": "dBi" }] });
    assert_eq!(bench.call("verify_claims", claims)["all_supported"], true);
    let run = bench
        .path("../demo_patch/runs")
        .join(results["run_id"].as_str().unwrap());
    assert_eq!(bench.launch.audit(&run).unwrap()["intact"], true);
    for view in ["geometry", "smith", "pattern"] {
        bench
            .client
            .picture("oems_show", json!({ "view": view }))
            .unwrap();
    }
    bench.call("oems_generate_markdown_report", json!({}));
    bench.call("oems_set_parameter", json!({ "name": "L", "value": 27 }));
}
