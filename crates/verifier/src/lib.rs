//! Findings, verdicts, convergence ladders and run records.
