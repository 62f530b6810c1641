"""The view behind every route, and the problem documents that it refuses with."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, cast

from django.http import HttpResponse
from django.utils import timezone
from pydantic_core import to_json
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.actor import Actor
from accounts.errors import NotFound, Problem
from accounts.outages import as_problem
from memoryapp.activity.log import logging_reads, shown_whole
from memoryapp.api import idempotency, reading
from memoryapp.api.routing import Answer, Call, Download, Route

PROBLEM_JSON = "application/problem+json"


class WrongMethod(Problem):
    status = 405
    code = "method_not_allowed"


class QuickJSON(JSONRenderer):
    def render(self, data: Any, *_: Any, **__: Any) -> bytes:
        return b"" if data is None else to_json(data)


class AlwaysJSON(BaseContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Endpoint(APIView):
    """One path, with a route for each of its methods."""

    routes: dict[str, Route] = {}
    scheme = "Bearer"
    problem_type = PROBLEM_JSON
    replays = True
    authentication_classes: Any = [reading.KeyAuthentication]
    permission_classes = []
    renderer_classes = [QuickJSON]
    content_negotiation_class: Any = AlwaysJSON

    @classmethod
    def serving(cls, routes: Sequence[Route]) -> Any:
        handlers = {route.method.lower(): cls.serve for route in routes}
        fields = {"routes": {route.method: route for route in routes}, "http_method_names": list(handlers)}
        return cast(type[Endpoint], type(cls.__name__, (cls,), handlers | fields)).as_view()

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Authenticate. There are no formats, versions, permission classes or throttles to go through."""
        self.format_kwarg = None
        self.perform_authentication(request)

    def serve(self, request: Request, **path: str) -> HttpResponse | Download:
        route = self.routes[str(request.method)]
        call = Call(cast(Actor, request.auth), timezone.now(), request)
        body = reading.form_digest(request) if route.takes_file else reading.raw_body(request)
        arguments = reading.arguments(route, request, path, body)

        def act() -> Answer[Any]:
            with logging_reads(call.actor, call.now):
                result = (shown_whole(route.handler) if route.repeatable else route.handler)(call, **arguments)
            return result if isinstance(result, Answer) else Answer(route.status, result)

        answer = idempotency.once(call, body, act) if self.replays and route.replayable else act()
        if answer.data is None:
            return Response(None, answer.status)
        if isinstance(answer.data, Download):
            return answer.data
        return HttpResponse(to_json(answer.data), "application/json", answer.status, charset="utf-8")

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        if not self.routes:
            raise NotFound("route")
        raise WrongMethod(f"This route takes {' and '.join(self.routes)}.")

    def handle_exception(self, exc: Exception) -> Response:
        if (problem := as_problem(exc)) is None:
            raise exc
        document = {
            "type": "about:blank",
            "title": HTTPStatus(problem.status).phrase,
            "status": problem.status,
            "code": problem.code,
            "detail": problem.detail,
            **({"field": problem.field} if problem.field else {}),
            **problem.extra,
        }
        return Response(
            document, problem.status, headers=refusal_headers(problem, self.scheme), content_type=self.problem_type
        )


def refusal_headers(problem: Problem, scheme: str = "Bearer") -> dict[str, str]:
    headers = {"WWW-Authenticate": scheme} if problem.status == 401 else {}
    return headers | ({"Retry-After": str(problem.extra["retry_after"])} if "retry_after" in problem.extra else {})
