//! Crystal structures, DFT engines and the verified band-structure workflow.
