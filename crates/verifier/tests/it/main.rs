//! The verifier's rules.

#![cfg(test)]

mod judgement;
mod ladder;
mod run;
