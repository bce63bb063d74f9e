//! The one declaration from which a tool's annotations, registration and guards follow.

/// What a tool does to the user's data or money.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// Changes nothing.
    Reads,
    /// Adds something new on every call, such as a run.
    Creates,
    /// Sets something; the same call again changes nothing more.
    Updates,
    /// Deletes or stops something.
    Destroys,
    /// Costs money.
    Spends,
}

/// A tool's effect, modes and guards.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Policy {
    pub effect: Effect,
    /// Whether the tool may talk to another machine.
    pub remote: bool,
    /// The modes that offer the tool; `None` for all.
    pub modes: Option<&'static [&'static str]>,
    /// The variable that the operator must have turned on.
    pub switch: Option<&'static str>,
    /// Whether the call must carry `confirm: true`.
    pub confirmation: bool,
    /// The argument that holds the most that the call may spend.
    pub cap: Option<&'static str>,
}

impl Policy {
    /// A local tool of every mode, with no guard.
    pub const fn new(effect: Effect) -> Self {
        Self {
            effect,
            remote: false,
            modes: None,
            switch: None,
            confirmation: false,
            cap: None,
        }
    }

    pub const fn remote(self) -> Self {
        Self {
            remote: true,
            ..self
        }
    }

    pub const fn only_in(self, modes: &'static [&'static str]) -> Self {
        Self {
            modes: Some(modes),
            ..self
        }
    }

    pub const fn behind_switch(self, variable: &'static str) -> Self {
        Self {
            switch: Some(variable),
            ..self
        }
    }

    pub const fn confirmed(self) -> Self {
        Self {
            confirmation: true,
            ..self
        }
    }

    pub const fn capped_by(self, argument: &'static str) -> Self {
        Self {
            cap: Some(argument),
            ..self
        }
    }
}
