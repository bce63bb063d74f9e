//! An MCP server for band structures that are released only after machine checks.

fn main() {}
