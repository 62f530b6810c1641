"""Call Wellkept's MCP tools as an assistant would. WELLKEPT_KEY is a key from the page Connect an assistant."""

import asyncio
import os

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def converse(url: str, key: str) -> None:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        saved = await client.call_tool("remember", {"text": "I am vegetarian."})
        print(saved.structured_content["message"])
        recalled = await client.call_tool("recall", {"query": "Give me a recipe for tonight."})
        print(recalled.structured_content["message"])


def main() -> None:
    asyncio.run(converse(os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"]))


if __name__ == "__main__":
    main()
