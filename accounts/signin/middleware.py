from collections.abc import Callable

from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from accounts.actor import Actor
from accounts.links import actor_for_session
from accounts.models import Person

Handler = Callable[[HttpRequest], HttpResponse]

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
)


def page_headers(get_response: Handler) -> Handler:
    """Pages run only our own files, and no browser or proxy keeps a copy of words that may be erased."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
        response["Cache-Control"] = "no-store"
        return response

    return middleware


def session_actor(get_response: Handler) -> Handler:
    """Set `request.actor`, None when nobody is signed in, and show times in the person's zone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        actor = _signed_in(request)
        request.actor = actor  # type: ignore[attr-defined]
        with timezone.override(actor.zone if actor else None):
            return get_response(request)

    return middleware


def _signed_in(request: HttpRequest) -> Actor | None:
    if not isinstance(request.user, Person):
        return None
    actor = actor_for_session(person=request.user, session=dict(request.session.items()), now=timezone.now())
    if actor is None:
        logout(request)
    return actor
