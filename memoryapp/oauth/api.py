"""The routes that a client calls by itself. Their errors have OAuth's shape."""

import json
from collections.abc import Callable
from typing import Any

from allauth.core import ratelimit
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from oauth2_provider import views
from oauth2_provider.models import Grant

from accounts.errors import Invalid, TooLarge
from accounts.inputs import BAD_TEXT, parse, storable
from memoryapp.oauth import addresses, clients
from memoryapp.oauth.options import GRANT_TYPES


class ResourceMetadata(views.OAuthProtectedResourceMetadataView):
    def get_resource(self, request: HttpRequest) -> str:
        return addresses.resource(request)


def _error(code: str, description: str, status: int = 400, **options: Any) -> HttpResponse:
    return JsonResponse({"error": code, "error_description": description}, status=status, **options)


@csrf_exempt
@require_POST
def register(request: HttpRequest) -> HttpResponse:
    if not ratelimit.consume(request, action="register_client"):
        detail = "Too many clients were registered from this address. Try again later."
        return _error("temporarily_unavailable", detail, 429, headers={"Retry-After": "60"})
    try:
        sent = json.loads(request.body)
    except (ValueError, RecursionError):
        return _error("invalid_client_metadata", "The body is not valid JSON.")
    try:
        return JsonResponse(clients.register(parse(clients.NewClient, sent), timezone.now()), status=201)
    except (Invalid, TooLarge) as problem:
        of_address = (problem.field or "").startswith("redirect_uris")
        return _error("invalid_redirect_uri" if of_address else "invalid_client_metadata", problem.detail)


@csrf_exempt
@require_POST
def token(request: HttpRequest) -> HttpResponse:
    if request.POST.get("grant_type") not in GRANT_TYPES:
        return _error("unsupported_grant_type", f"Send a form whose grant_type is {' or '.join(GRANT_TYPES)}.")
    if not all(addresses.names_resource(request, address) for address in request.POST.getlist("resource")):
        return _error("invalid_target", f"The only resource here is {addresses.resource(request)}.")
    return _by_toolkit(views.TokenView.as_view(), request)


@csrf_exempt
@require_POST
def revoke(request: HttpRequest) -> HttpResponse:
    return _by_toolkit(views.RevokeTokenView.as_view(), request)


def _by_toolkit(view: Callable[[HttpRequest], HttpResponse], request: HttpRequest) -> HttpResponse:
    if request.META.get("QUERY_STRING"):
        return _error("invalid_request", "Send the parameters in the body, not in the address.")
    if not storable(dict(request.POST.lists())):
        return _error("invalid_request", BAD_TEXT)
    try:
        response = view(request)
    except Grant.DoesNotExist:
        return _error("invalid_grant", "Another request has just used this code.")
    # The toolkit leaves this out when it refuses while saving.
    response["Content-Type"] = "application/json"
    return response
