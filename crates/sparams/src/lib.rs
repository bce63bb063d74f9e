//! Port signals, S-parameters and Touchstone files.
