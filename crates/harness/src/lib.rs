//! The MCP glue and command line that the SimGate servers share.
