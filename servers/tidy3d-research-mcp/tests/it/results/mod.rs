//! Results, through the server: values, verdicts, refusals, pages, pictures and comparisons.

mod comparison;
mod convergence;
mod faults;
mod files;
mod judgement;
mod pages;
mod pictures;
mod ports;
mod values;
