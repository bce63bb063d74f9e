//! Every environment variable that the servers read, declared once.
//!
//! No other crate reads the environment itself. `config` and `docs/variables.md` are made from
//! these declarations, so neither can miss one.

pub mod common;
pub mod matmcp;
pub mod openems;
pub mod scheduler;
pub mod tidy3d;
mod variable;

pub use variable::{
    Kind, Variable, as_meant, environment, expand_home, given_settings, has_login, look_up,
};
