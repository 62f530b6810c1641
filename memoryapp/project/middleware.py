from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.response import SimpleTemplateResponse
from django.urls import ResolverMatch, resolve

from memoryapp.mem0.urls import PREFIXES as MEM0_PREFIXES
from memoryapp.project.traffic import Handler

_fixed_routes: dict[str, ResolverMatch] = {}


def api_shortcut(get_response: Handler) -> Handler:
    """Take API and health requests straight to their views: they have no use for sessions, CSRF or messages."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(("/api/", *MEM0_PREFIXES)):
            request.get_host()  # Refuses an unknown host. Health probes are spared: they call by any address.
        elif request.path_info not in settings.PROBE_PATHS:
            return get_response(request)
        return _call_view(request)

    return middleware


def _resolve(path: str) -> ResolverMatch:
    """Find a path's view. One with no part to fill is looked for once, as Django tries every pattern in turn."""
    if (match := _fixed_routes.get(path)) is None:
        match = resolve(path)
        if f"/{match.route}" == path and not match.kwargs:
            _fixed_routes[path] = match
    return match


def _call_view(request: HttpRequest) -> HttpResponse:
    request.resolver_match = match = _resolve(request.path_info)
    response: HttpResponse = match.func(request, *match.args, **match.kwargs)
    if isinstance(response, SimpleTemplateResponse):
        response.render()
    response.setdefault("Cache-Control", "no-store")
    if not response.streaming and response.status_code != 204:
        response["Content-Length"] = len(response.content)
    return response
