"""What an endpoint needs that is served as ASGI, where Django's middleware does not run."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import copy_context
from typing import Any, TypeVar

from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from django.db import close_old_connections

from accounts.errors import Invalid

T = TypeVar("T")


async def in_thread(threads: Executor, work: Callable[..., T], *arguments: Any) -> T:
    """Run work that uses the database, and tend the thread's connection as Django does around a request."""

    def run() -> T:
        close_old_connections()
        try:
            return work(*arguments)
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, run)


def check_host(request: ASGIRequest) -> None:
    try:
        request.get_host()
    except DisallowedHost:
        raise Invalid("Wellkept is not served under this host name. See WELLKEPT_ALLOWED_HOSTS.") from None
