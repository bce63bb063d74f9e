"""Lists and calls a server's tools with the official MCP client, and prints what it saw."""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, TextContent


def outcome(result: CallToolResult) -> object:
    text = "".join(block.text for block in result.content if isinstance(block, TextContent))
    if result.is_error:
        return {"error": text}
    return json.loads(text) if result.structured_content is None else result.structured_content


async def run(program: str, mode: Any, calls: list[tuple[str, dict[str, Any]]]) -> None:
    server = StdioServerParameters(command=program, env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        listing = await client.list_tools()
        results = [outcome(await client.call_tool(tool, arguments)) for tool, arguments in calls]
        tools = [tool.name for tool in listing.tools]
        print(json.dumps({"version": client.protocol_version, "tools": tools, "results": results}))


asyncio.run(run(**json.loads(sys.argv[1])))
