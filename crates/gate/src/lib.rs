//! Modes, operator switches, confirmation and spending caps.
