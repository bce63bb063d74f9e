//! Background work that outlives the server.
