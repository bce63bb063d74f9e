//! Band edges, gap character and densities of states.
