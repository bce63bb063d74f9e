//! What is known about the modes of one monitor, besides its arrays.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default)]
pub(crate) struct ModeFacts {
    /// The modes that a reader should see first, the most important one first.
    pub(crate) leading: Vec<u32>,
    /// True if the fields or the cladding were there to tell which modes are confined.
    pub(crate) is_checked: bool,
    pub(crate) unconfined: Vec<UnconfinedMode>,
    pub(crate) cells: Option<ModeCells>,
}

/// A mode that is not guided, or that its plane does not hold, at some frequency.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct UnconfinedMode {
    pub(crate) mode: u32,
    pub(crate) cause: String,
    /// True if the only fault is a small shift of the index, which an error bar can cover.
    pub(crate) is_slight: bool,
    /// True if other modes of the monitor carry its light.
    pub(crate) is_incidental: bool,
}

/// The cells along x, y and z. An axis along which the modes do not vary has none.
pub(crate) type ModeCells = [Option<CellSizes>; 3];

/// Mean cell sizes along one axis, in um.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct CellSizes {
    pub(crate) at_interfaces: f64,
    pub(crate) in_field: f64,
}

impl ModeFacts {
    /// True unless the mode is confined or very nearly so.
    pub(crate) fn is_unconfined(&self, mode: u32) -> bool {
        let mut known = self.unconfined.iter();
        known.any(|known| known.mode == mode && !known.is_slight)
    }

    /// Keeps the first cause that is found for each mode, unless a graver one follows.
    pub(crate) fn note_unconfined(&mut self, mode: u32, cause: String, is_slight: bool) {
        self.unconfined
            .retain(|known| known.mode != mode || !known.is_slight || is_slight);
        if self.unconfined.iter().all(|known| known.mode != mode) {
            self.unconfined.push(UnconfinedMode {
                mode,
                cause,
                is_slight,
                is_incidental: false,
            });
        }
    }
}
