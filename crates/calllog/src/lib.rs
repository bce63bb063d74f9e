//! The JSONL log of tool calls, with secrets removed.
