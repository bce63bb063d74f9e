//! Touchstone files, versions 1 and 2 (IBIS Open Forum, Touchstone File Format Specification).

mod header;
mod read;
mod write;
