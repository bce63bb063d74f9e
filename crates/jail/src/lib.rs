//! Workspace paths that cannot leave their root, and atomic writes.
