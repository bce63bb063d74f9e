//! An MCP server that designs and checks antennas with openEMS.

fn main() {}
