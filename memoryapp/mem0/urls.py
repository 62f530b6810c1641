"""Serving the routes that mem0's client calls. The OpenAPI schema leaves them out."""

from typing import Any

from django.urls import path, re_path
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from accounts import keys
from accounts.actor import Actor
from accounts.errors import Forbidden, NotFound, Unauthenticated
from accounts.tokens import token_in
from memoryapp.api.views import Endpoint
from memoryapp.mem0.owners import require_app
from memoryapp.mem0.routes import ROUTES

PREFIXES = ("/v1/", "/v2/", "/v3/")


class AppKey(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        if not (token := token_in(request.headers.get("Authorization", ""), "Token")):
            raise Unauthenticated("Send an app key in the header Authorization: Token KEY.")
        actor = keys.authenticate(token=token, now=timezone.now())
        if not require_app(actor).default_purpose:
            raise Forbidden("mem0's client cannot name a purpose, so its key needs a default purpose.")
        return None, actor


class Mem0Endpoint(Endpoint):
    authentication_classes = [AppKey]
    scheme = "Token"
    # The client reads `detail` from no other type.
    problem_type = "application/json"
    replays = False
    schema = None

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotFound("route among the mem0 calls that Wellkept answers")


def _view(template: str | None) -> Any:
    return Mem0Endpoint.serving([route for route in ROUTES if route.path == template])


# mem0 keeps its projects and webhooks under /api/v1, where its header would be refused as a missing key.
under_the_api = re_path("^api/v1/(?:orgs|webhooks/projects)/", _view(None))
urlpatterns = [
    *(path(template, _view(template)) for template in dict.fromkeys(route.path for route in ROUTES)),
    *(re_path(f"^{prefix[1:]}", _view(None)) for prefix in PREFIXES),
]
