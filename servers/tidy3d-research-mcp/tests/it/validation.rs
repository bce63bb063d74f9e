//! Validation, through the server.
