"""MCP over HTTP, with the official SDK's client. The person approves what the assistant proposes."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client
from wellkept import Client


@asynccontextmanager
async def session(url, key, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60) as http,
        mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def call(url, key, tool, **arguments):
    """One tool call in a session of its own, as a new chat would make it."""

    async def once():
        async with session(url, key) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(once())
    outcome = result.structured_content
    assert [part.text for part in result.content] == [outcome["message"]]
    assert bool(result.is_error) == (outcome["status"] == "refused")
    return outcome


class Route:
    def __init__(self, live, handle):
        self.url, self.key = live.url, live.key(handle, "agent", default_purpose="release", trusted=True)
        self.person = Client(live.url, live.key(handle))

    def call(self, tool, **arguments):
        return call(self.url, self.key, tool, **arguments)

    def _accepted(self, tool, **arguments):
        outcome = self.call(tool, **arguments)
        if outcome["status"] == "refused":
            raise PermissionError(outcome["message"])
        return outcome

    def _approved(self, tool, **arguments):
        self.person.request("POST", f"/proposals/{self._accepted(tool, **arguments)['proposal']}/approve")

    def store(self, text):
        return self._accepted("remember", text=text, kind="report")["record"]

    def correct(self, id, text):
        self._approved("propose_correction", id=id, text=text)

    def erase(self, id):
        self._approved("propose_erasure", id=id)

    def recalled(self, query):
        return self._accepted("recall", query=query)["message"]

    def read(self, id):
        return next((line for line in self.recalled(None).splitlines() if id in line), None)
