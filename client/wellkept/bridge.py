"""`wellkept-mcp`: Wellkept's MCP tools over stdio, for an assistant that cannot call an address itself.

The tools and their descriptions come from the service. Nothing is retried, since a tool call has no idempotency key.
"""

import asyncio
import os
import re
import sys
from typing import Any

import httpx

USAGE = "Set WELLKEPT_URL and WELLKEPT_KEY. The panel's page Connect an assistant gives both."
PROTOCOL = "2025-11-25"
TIMEOUT_SECONDS = 60
# The service drops a connection after five idle seconds, which would fail a call sent at that moment.
LIMITS = httpx.Limits(keepalive_expiry=2)


class ForwardingError(Exception):
    """The service refused a message, or could not be asked."""


async def _forward(http: httpx.AsyncClient, method: str, params: dict[str, Any]) -> Any:
    try:
        response = await http.post("mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    except httpx.HTTPError as error:
        raise ForwardingError(f"Wellkept did not answer at {http.base_url} ({type(error).__name__}).") from None
    try:
        answer = response.json()
        if "error" in answer:
            raise ForwardingError(answer["error"]["message"])
        return answer["result"]
    except (ValueError, LookupError, TypeError):
        status = f"{response.status_code} {response.reason_phrase}"
        raise ForwardingError(f"{response.url} answered {status}, and not in MCP.") from None


async def _serve(http: httpx.AsyncClient) -> None:
    hello = {"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": {"name": "wellkept-mcp", "version": "1"}}
    service = await _forward(http, "initialize", hello)
    try:
        from mcp import MCPError, types
        from mcp.server.lowlevel import Server
        from mcp.server.stdio import stdio_server
    except ImportError:
        raise ForwardingError("The MCP SDK is missing. Install the client with its extra `mcp`.") from None

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        try:
            return types.ListToolsResult.model_validate(await _forward(http, "tools/list", {}))
        except ForwardingError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            call = {"name": params.name, "arguments": params.arguments or {}}
            return types.CallToolResult.model_validate(await _forward(http, "tools/call", call))
        except ForwardingError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    server: Server[Any] = Server(
        service["serverInfo"]["name"],
        version=service["serverInfo"]["version"],
        instructions=service.get("instructions"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


async def _run(url: str, key: str) -> None:
    headers = {
        "Authorization": f"Bearer {key}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": PROTOCOL,
    }
    async with httpx.AsyncClient(base_url=url, headers=headers, timeout=TIMEOUT_SECONDS, limits=LIMITS) as http:
        await _serve(http)


def main() -> None:
    url, key = (os.environ.get(f"WELLKEPT_{name}", "").strip() for name in ("URL", "KEY"))
    if sys.argv[1:] or not re.match("https?://", url) or not re.fullmatch("[!-~]+", key):
        sys.exit(f"wellkept-mcp: {USAGE}")
    try:
        asyncio.run(_run(url.rstrip("/").removesuffix("/mcp"), key))
    except (ForwardingError, httpx.InvalidURL) as error:
        sys.exit(f"wellkept-mcp: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
