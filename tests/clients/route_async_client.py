"""The async client, with an app key."""

import asyncio
import inspect

from wellkept import AsyncClient

from tests.clients import route_client


class Awaited:
    """Makes each call on an AsyncClient in a loop of its own, so that one test can drive either client."""

    def __init__(self, *arguments, **options):
        self.connect = lambda: AsyncClient(*arguments, **options)

    def __getattr__(self, name):
        async def call(arguments, options):
            async with self.connect() as client:
                result = getattr(client, name)(*arguments, **options)
                return [each async for each in result] if inspect.isasyncgen(result) else await result

        return lambda *arguments, **options: asyncio.run(call(arguments, options))


class Route(route_client.Route):
    connect = Awaited
