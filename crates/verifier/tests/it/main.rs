//! The verifier's rules.

#![cfg(test)]

mod claims;
mod extrapolation;
mod judgement;
mod ladder;
mod run;
