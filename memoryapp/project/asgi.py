"""What uvicorn serves. Django runs through its WSGI handler, which is quicker and keeps its database connections."""

from functools import partial
from typing import Any

from django.core.wsgi import get_wsgi_application
from django.utils.module_loading import import_string

from memoryapp.project.bodies import Deadline
from memoryapp.project.bridge import Bridge
from memoryapp.project.traffic import UNMATCHED, observe

THREADS = 16

site = Bridge(get_wsgi_application(), THREADS)
# By name, since its models can be imported only once Django is set up.
mcp = import_string("memoryapp.mcp.endpoint.Endpoint")(site.executor)
proxy = import_string("memoryapp.proxy.endpoint.Endpoint")()
PROXY_PATHS = import_string("memoryapp.proxy.endpoint.PATHS")


async def application(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] != "http":
        raise ValueError("Only HTTP is served.")
    if scope["path"] in ("/mcp", "/mcp/"):
        endpoint, route = mcp, "/mcp"
    elif scope["path"] in PROXY_PATHS:
        endpoint, route = proxy, scope["path"]
    else:
        endpoint, route = site, UNMATCHED
    await observe(partial(_in_time, endpoint), scope, receive, send, route=route)


async def _in_time(endpoint: Any, scope: Any, receive: Any, send: Any) -> None:
    deadline = Deadline(receive, send)
    await endpoint(scope, deadline.receive, deadline.send)
