//! An MCP server that validates Tidy3D simulations and judges their results.

fn main() {}
