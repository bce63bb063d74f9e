//! A tool's policy, from which its annotations, its modes and its guards follow.

/// What a tool does to the user's data or money.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// Changes nothing.
    Reads,
    /// Adds something new on every call, such as a run.
    Creates,
    /// Adds or selects something; the same call again changes nothing more.
    Updates,
    /// Like `Updates`, but it may take the place of something that the user made.
    Replaces,
    /// Changes something that the user made, and changes it further on every call.
    Alters,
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
    /// True if the tool may contact another machine.
    pub remote: bool,
    /// The modes that offer the tool, or `None` for all modes.
    pub modes: Option<&'static [&'static str]>,
    /// The variable that the operator must have turned on.
    pub switch: Option<&'static str>,
    /// True if the call must have the argument `confirm: true`.
    pub confirmation: bool,
    /// The name of the argument that limits what the call may spend.
    pub cap: Option<&'static str>,
}

impl Policy {
    /// The policy of a local tool that exists in every mode and has no guard.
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

    /// Declares that the tool may contact another machine.
    pub const fn remote(self) -> Self {
        Self {
            remote: true,
            ..self
        }
    }

    /// Offers the tool only in these modes.
    pub const fn only_in(self, modes: &'static [&'static str]) -> Self {
        Self {
            modes: Some(modes),
            ..self
        }
    }

    /// Requires the operator to have turned this variable on.
    pub const fn behind_switch(self, variable: &'static str) -> Self {
        Self {
            switch: Some(variable),
            ..self
        }
    }

    /// Requires the argument `confirm: true`.
    pub const fn confirmed(self) -> Self {
        Self {
            confirmation: true,
            ..self
        }
    }

    /// Requires this argument, as the limit of what the call may spend.
    pub const fn capped_by(self, argument: &'static str) -> Self {
        Self {
            cap: Some(argument),
            ..self
        }
    }
}
