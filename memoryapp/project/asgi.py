"""What uvicorn serves. Django runs through its WSGI handler, which is quicker and keeps its database connections."""

from collections.abc import Iterable
from functools import partial
from io import BytesIO
from typing import Any

from django.conf import settings
from django.core.exceptions import BadRequest
from django.core.wsgi import get_wsgi_application
from django.utils.module_loading import import_string

from memoryapp.project.bridge import Bridge
from memoryapp.project.traffic import observe

THREADS = 16

django_application = get_wsgi_application()


def with_content_length(environ: Any, start_response: Any) -> Iterable[bytes]:
    """Measure a chunked body, which Django would otherwise read as empty."""
    if "HTTP_TRANSFER_ENCODING" in environ:
        try:
            # One byte past the limit is enough for the view to refuse it.
            body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        except BadRequest:
            start_response("400 Bad Request", [])
            return []
        environ |= {"wsgi.input": BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    return django_application(environ, start_response)


async def unless_cut_off(receive: Any) -> Any:
    """Raise if the connection is lost. a2wsgi would take that for the body's end, and a view would act on a part.

    It must not be an OSError: after one of those, Django's CSRF check goes on with an empty form.
    """
    message = await receive()
    if message["type"] == "http.disconnect":
        raise BadRequest("The connection closed before the body had been read.")
    return message


site = Bridge(with_content_length, THREADS)
# By name, since its models can be imported only once Django is set up.
mcp = import_string("memoryapp.mcp.endpoint.Endpoint")(site.executor)
proxy = import_string("memoryapp.proxy.endpoint.Endpoint")()
PROXY_PATHS = import_string("memoryapp.proxy.endpoint.PATHS")


async def application(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] != "http":
        raise ValueError("Only HTTP is served.")
    if scope["path"] in ("/mcp", "/mcp/"):
        await observe(mcp, scope, receive, send, route="/mcp")
    elif scope["path"] in PROXY_PATHS:
        await observe(proxy, scope, receive, send, route=scope["path"])
    else:
        await observe(site, scope, partial(unless_cut_off, receive), send)
