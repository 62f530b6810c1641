"""The protocol, spoken by the official SDK for one request whose key has been checked."""

import inspect
import logging
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.metadata import version
from typing import Any, get_type_hints

from django.utils import timezone
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from accounts.actor import Actor, zone_of
from accounts.inputs import Input, parse
from accounts.outages import as_problem
from memoryapp.activity.log import logging_reads
from memoryapp.common import limits
from memoryapp.mcp import tools
from memoryapp.mcp.arguments import schema_of, tidied

VERSION = version("wellkept")

logger = logging.getLogger(__name__)
# The SDK's complaints about a malformed message can quote it.
logging.getLogger("mcp").addHandler(logging.NullHandler())
logging.getLogger("mcp").propagate = False


async def answer(actor: Actor, in_thread: Callable[..., Awaitable[Any]], scope: Any, receive: Any, send: Any) -> None:
    """The server lives for this request alone, so nothing passes between keys and nothing needs shutting down."""

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name) for name in tools.TOOLS])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in tools.TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. The tools are {', '.join(tools.TOOLS)}.")
        result: types.CallToolResult = await in_thread(run_tool, actor, params.name, params.arguments or {})
        return result

    server: Server[Any] = Server(
        "wellkept", version=VERSION, instructions=tools.INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )
    manager = StreamableHTTPSessionManager(
        server, stateless=True, json_response=True, max_request_body_size=limits.BODY_BYTES
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _input(name: str) -> type[Input]:
    model: type[Input] = get_type_hints(tools.TOOLS[name])["given"]
    return model


@cache
def _described(name: str) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=name == "recall", destructive_hint=False, open_world_hint=False)
    description = inspect.getdoc(tools.TOOLS[name])
    return types.Tool(name=name, description=description, input_schema=schema_of(_input(name)), annotations=hints)


def run_tool(actor: Actor, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    now = timezone.now()
    try:
        known, unknown = tidied(_input(name), arguments, zone_of(actor.person))
        with logging_reads(actor, now):
            outcome = tools.TOOLS[name](actor, parse(_input(name), known), now)
        if unknown:
            outcome["message"] += f"\nThis tool has no such arguments, so they had no effect: {', '.join(unknown)}."
    except Exception as error:
        if problem := as_problem(error):
            code, message = problem.code, problem.detail
        else:
            logger.exception("The MCP tool %s failed.", name)
            code, message = "server_error", "Wellkept failed. Its log has the cause."
        outcome = {"status": "refused", "code": code, "message": message}
    return types.CallToolResult(
        content=[types.TextContent(text=outcome["message"])],
        structured_content=outcome,
        is_error=outcome["status"] == "refused",
    )
