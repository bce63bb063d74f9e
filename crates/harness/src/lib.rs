//! The MCP glue and command line that the SimGate servers share.
//!
//! A server implements [`Server`] and calls [`run`] from `main`. Every call, from a client or from
//! the command line, passes through [`Session`], which repairs its arguments, checks the tool's
//! policy, runs the tool, removes secrets and writes the call log. `examples/toy.rs` is a complete
//! small server.

mod arguments;
mod background;
mod call;
mod clean;
mod cli;
mod config;
mod consent;
mod mcp;
mod schema;
mod server;
mod terminal;
mod tool;
mod truncate;

pub use arguments::read_arguments;
pub use background::{Background, Control};
pub use call::Call;
pub use cli::{NoCommands, run};
pub use server::{Disposable, Prompt, Server, Session};
pub use terminal::print;
pub use tool::{NoArguments, Picture, Tool};
