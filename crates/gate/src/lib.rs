//! Modes, operator switches, confirmation and spending caps.
//!
//! Each tool declares one [`Policy`]. [`Permissions`] holds what the operator allowed, and gives an
//! [`Admission`] to a call that meets the policy. Only an admission can issue a [`Permit`] to
//! spend. The [`Ledger`] counts each permit against the operator's budget.

mod ledger;
mod permit;
mod policy;

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value};

pub use ledger::{Charge, Ledger, Reservation, Statement, parse_budget, rounded};
pub use permit::{Admission, Permit};
pub use policy::{Effect, Policy};

/// The mode of a server that declares no modes.
const ONLY_MODE: &str = "full";

/// The modes of a server and the variable that picks one.
#[derive(Clone, Copy, Debug)]
pub struct Modes {
    pub variable: &'static str,
    /// The names of the modes. The first is the default.
    pub names: &'static [&'static str],
}

/// What the operator allowed when the server started.
#[derive(Clone, Debug)]
pub struct Permissions {
    mode: &'static str,
    switches_on: Vec<&'static str>,
}

impl Permissions {
    /// Reads the mode, and every switch that `policies` name, through the look-up `variable`.
    ///
    /// An unknown value is an error, since a guess could allow what the operator meant to forbid.
    pub fn read<'a>(
        modes: Option<Modes>,
        policies: impl IntoIterator<Item = &'a Policy>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let setting = |name: &str| variable(name).unwrap_or_default().trim().to_lowercase();
        let mode = match modes {
            Some(modes) => pick_mode(modes, &setting(modes.variable))?,
            None => ONLY_MODE,
        };
        let mut switches_on = Vec::new();
        for switch in policies.into_iter().filter_map(|policy| policy.switch) {
            if parse_switch(switch, &setting(switch))? {
                switches_on.push(switch);
            }
        }
        Ok(Self { mode, switches_on })
    }

    pub fn mode(&self) -> &'static str {
        self.mode
    }

    /// True if a tool with this policy exists in the current mode.
    pub fn offers(&self, policy: &Policy) -> bool {
        policy.modes.is_none_or(|modes| modes.contains(&self.mode))
    }

    /// Checks a call against its policy. An error says which guard refused it, and who can lift
    /// that.
    pub fn admit(&self, policy: &Policy, arguments: &Map<String, Value>) -> Result<Admission> {
        ensure!(
            self.offers(policy),
            "this tool does not exist in `{}` mode",
            self.mode
        );
        if let Some(switch) = policy.switch {
            ensure!(
                self.switches_on.contains(&switch),
                "the operator has not allowed this; they can set `{switch}=1` in the server's environment and restart it"
            );
        }
        ensure!(
            !policy.confirmation || arguments.get("confirm") == Some(&Value::Bool(true)),
            "this needs confirmation; ask the user, then call again with `confirm: true`"
        );
        let Some(name) = policy.cap else {
            return Ok(Admission::new(None));
        };
        match arguments.get(name).and_then(Value::as_f64) {
            Some(cap) if cap.is_finite() && cap > 0.0 => Ok(Admission::new(Some(cap))),
            _ => bail!(
                "`{name}` must be a positive, finite number; ask the user for the most that this may cost"
            ),
        }
    }
}

/// Parses the value of the on/off variable `name`. Empty means off.
pub fn parse_switch(name: &str, value: &str) -> Result<bool> {
    match value.trim().to_lowercase().as_str() {
        "1" | "true" => Ok(true),
        "" | "0" | "false" => Ok(false),
        _ => bail!("`{name}` must be `1` (on) or `0` (off), but it is: {value:?}"),
    }
}

/// The mode named `value`, or the first mode if `value` is empty.
fn pick_mode(modes: Modes, value: &str) -> Result<&'static str> {
    match modes
        .names
        .iter()
        .find(|name| value.is_empty() || **name == value)
    {
        Some(name) => Ok(name),
        None => bail!(
            "`{}` must be `{}`, but it is: {value:?}",
            modes.variable,
            modes.names.join("` or `")
        ),
    }
}
