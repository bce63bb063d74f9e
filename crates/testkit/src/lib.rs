//! The stdio MCP client that tests, the demo and the benchmarks use.
