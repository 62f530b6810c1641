"""Plain Django views, so the OpenAPI schema leaves them out."""

from collections.abc import Callable
from datetime import datetime

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path, re_path
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.utils.encoders import JSONEncoder

from accounts import keys
from accounts.actor import Actor
from accounts.errors import Forbidden, NotFound, Problem, Unauthenticated
from accounts.outages import as_problem
from accounts.tokens import token_in
from memoryapp.activity.log import logging_reads
from memoryapp.api import reading
from memoryapp.api.routing import Call
from memoryapp.api.views import refusal
from memoryapp.mem0.owners import require_app
from memoryapp.mem0.routes import ROUTES

PREFIXES = ("/v1/", "/v2/", "/v3/")


def _application(request: HttpRequest, now: datetime) -> Actor:
    if not (token := token_in(request.headers.get("Authorization", ""), "Token")):
        raise Unauthenticated("Send an app key in the header Authorization: Token KEY.")
    actor = keys.authenticate(token=token, now=now)
    if not require_app(actor).default_purpose:
        raise Forbidden("mem0's client cannot name a purpose, so its key needs a default purpose.")
    return actor


def _refused(problem: Problem) -> HttpResponse:
    """The client reads `detail` only from application/json."""
    usual = refusal(problem)
    headers = {name: value for name, value in usual.headers.items() if name == "Retry-After"}
    headers |= {"WWW-Authenticate": "Token"} if problem.status == 401 else {}
    return JsonResponse(usual.data, status=problem.status, headers=headers)


def _view(template: str | None) -> Callable[..., HttpResponse]:
    routes = {route.method: route for route in ROUTES if route.path == template}

    def serve(http: HttpRequest, **parts: str) -> HttpResponse:
        now, request = timezone.now(), Request(http)
        try:
            call = Call(_application(http, now), now, request)
            if (route := routes.get(str(http.method))) is None:
                raise NotFound("route among the mem0 calls that Wellkept answers")
            arguments = reading.arguments(route, request, parts, reading.raw_body(request))
            with logging_reads(call.actor, now):
                answer = route.handler(call, **arguments)
            # Django's own encoder drops microseconds, and a time that is sent back in a filter must match.
            return JsonResponse(answer, encoder=JSONEncoder, safe=False)
        except Exception as error:
            if (problem := as_problem(error)) is None:
                raise
            return _refused(problem)

    return serve


# mem0 keeps its projects and webhooks under /api/v1, where its header would be refused as a missing key.
under_the_api = re_path("^api/v1/(?:orgs|webhooks/projects)/", _view(None))
urlpatterns = [
    *(path(template, _view(template)) for template in dict.fromkeys(route.path for route in ROUTES)),
    *(re_path(f"^{prefix[1:]}", _view(None)) for prefix in PREFIXES),
]
