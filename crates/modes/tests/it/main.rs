//! The solver against closed forms, and against itself where one guide is written in two ways.

#![cfg(test)]

mod closed_forms;
mod drawing;
mod invariance;
