//! openEMS runs of antennas, from a project's folder to sealed results.
//!
//! The physics is in `simgate-antenna`. The modules here are layers, and each uses only those
//! before it:
//!
//! 1. [`engine`] writes openEMS's input, runs it, and turns its output into a solution.
//! 2. [`store`] keeps projects, sealed runs and their results on disk.
//! 3. [`views`] draws and reports what is stored.
//! 4. [`simulate`] takes one model from its review to a sealed run.
//! 5. [`study`] makes several runs for one purpose: a sweep, a tuning or a convergence check.
//! 6. [`script`] writes `simulate.py`, and runs one that a person wrote.
//! 7. [`design`] reviews and previews a project's design, given as a model or a script, and
//!    [`layout`] reads it from a board's files and writes it to them.
//! 8. [`tasks`] does the long work as background jobs.
//! 9. [`settings`] and [`classroom`] set a server up for an operator or a class.

mod check;
pub mod classroom;
pub mod design;
pub mod engine;
pub mod layout;
pub mod script;
pub mod settings;
pub mod simulate;
pub mod store;
pub mod study;
pub mod tasks;
pub mod views;
