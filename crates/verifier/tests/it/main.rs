//! The verifier's rules.

#![cfg(test)]

mod extrapolation;
mod judgement;
mod ladder;
mod run;
