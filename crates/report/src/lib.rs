//! Plots and the static record page.
