//! `validate_simulation` and `plan_convergence_study`.

mod agreement;
mod input;
mod official;
mod picture;
mod review;
mod skill;
mod study;

use serde_json::{Value, json};
use simgate_testkit::Client;

use crate::{Sandbox, fixture};

/// A running server and its folders.
struct Validator {
    client: Client,
    sandbox: Sandbox,
}

impl Validator {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        Self {
            client: sandbox.launch.start().unwrap(),
            sandbox,
        }
    }

    fn judge(&mut self, text: impl ToString) -> Value {
        let arguments = json!({ "simulation_json": text.to_string() });
        self.client.call("validate_simulation", arguments).unwrap()
    }
}

/// A file under `fixtures/simulations`.
fn text(name: &str) -> String {
    std::fs::read_to_string(fixture("simulations").join(name)).unwrap()
}

fn read(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

/// How far `found` is from `expected`, as a share of it.
fn deviation(found: &Value, expected: &Value) -> f64 {
    (found.as_f64().unwrap() / expected.as_f64().unwrap() - 1.0).abs()
}
