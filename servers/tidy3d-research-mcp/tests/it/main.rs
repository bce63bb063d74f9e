//! The server as a client meets it, over stdio. Nothing here can reach the real service.
//!
//! Only the tests under `needs_engine` need anything installed.

#![cfg(test)]

// What the tests share.
mod account;
mod fake_service;
mod fixtures;
mod mutations;
mod official_arrays;
mod replies;
mod sandbox;
mod server;
mod synthetic;

// The tests.
mod cloud;
mod design;
mod formats;
#[cfg(unix)]
mod needs_engine;
mod protocol;
mod results;
mod validation;
