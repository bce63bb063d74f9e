//! A simulation: its model, its grid and its checks.
