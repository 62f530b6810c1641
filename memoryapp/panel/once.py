"""Doing what a form asks only once, however often the browser sends it.

Django masks the CSRF token afresh for each page, so the token, the address and the fields together name one submission.
The first copy claims that name and does the work. A later copy waits for it, and is given the same answer.

The answer may hold a new key or a sign-in. It is sealed under the submission itself, which only the browser keeps:
neither the database nor the secret key opens it. A page that shows anyone's words is not kept at all.
"""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.shortcuts import render
from django.utils import timezone

from accounts.tokens import decrypted, encrypted, token_digest
from memoryapp.models import Replay

V = TypeVar("V", bound=Callable[..., HttpResponseBase])
UNDER_WAY = HTTPStatus.PROCESSING
# How long after the first copy began a later one waits for it, and how often it looks.
PATIENCE, PAUSE_SECONDS = timedelta(seconds=60), 0.05


def changes_nothing(view: V) -> V:
    """Mark a view whose POST only asks a question, so that each copy is answered afresh."""
    view.changes_nothing = True  # type: ignore[attr-defined]
    return view


def may_keep(page: HttpResponseBase) -> None:
    """Mark a page as free of anyone's words. A redirect is kept without this."""
    page.may_keep = True  # type: ignore[attr-defined]


class SubmitOnce:
    """Stands outside the session and CSRF middleware: it keeps the cookies that they set, and signing in replaces the
    very cookie against which a second copy's token would be checked."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if submission := getattr(request, "submission", None):
            submission.finish(response)
        return response

    def process_view(self, request: HttpRequest, view: object, *parts: object) -> HttpResponse | None:
        if request.method != "POST" or hasattr(view, "changes_nothing"):
            return None
        if len(request.POST.get("csrfmiddlewaretoken", "")) != CSRF_TOKEN_LENGTH:
            return None
        submission = request.submission = Submission(request)  # type: ignore[attr-defined]
        return submission.begin()


class Submission:
    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        self.seal = _digest_of(request)
        self.name = UUID(token_digest(self.seal)[:32])
        self.is_first = False
        self.cookies: dict[str, Any] = {}

    def begin(self) -> HttpResponse | None:
        """Return the answer to an earlier copy, or None if the view is to run."""
        claim = {"status": UNDER_WAY, "created_at": timezone.now()}
        while True:
            row, self.is_first = Replay.objects.get_or_create(key_digest=self.name, defaults=claim)
            if self.is_first:
                return None
            if row.status != UNDER_WAY:
                return self._repeat(row)
            if timezone.now() - row.created_at > PATIENCE:
                return self._sent_already()
            time.sleep(PAUSE_SECONDS)

    def _repeat(self, row: Replay) -> HttpResponse:
        """Give the kept answer, but only to the browser and the sign-in that it was meant for."""
        kept = json.loads(decrypted(str(row.outline), self.seal))
        signed_out = kept["page"] and not getattr(self.request, "actor", None)
        if signed_out or _browser(self.request.COOKIES) not in kept["browsers"]:
            return self._sent_already()
        self.cookies = kept["cookies"]
        if location := kept["headers"].get("Location"):
            return HttpResponseRedirect(location, status=row.status, headers=kept["headers"])
        return HttpResponse(kept["page"], status=row.status, headers=kept["headers"])

    def _sent_already(self) -> HttpResponse:
        return render(self.request, "sent_already.html", status=HTTPStatus.CONFLICT)

    def finish(self, response: HttpResponseBase) -> None:
        """Keep the first copy's answer. A refusal is not kept, so that the form can be tried again."""
        for name, (value, coded, attributes) in self.cookies.items():
            response.cookies[name] = ""
            response.cookies[name].set(name, value, coded)
            response.cookies[name].update(attributes)
        if not self.is_first:
            return
        row = Replay.objects.filter(key_digest=self.name)
        # The change is made by now, and a failure here must not say otherwise. The claim alone still stops a copy.
        with suppress(DatabaseError):
            if isinstance(response, HttpResponse) and _is_a_result(response):
                row.update(status=response.status_code, outline=self._sealed(response))
            else:
                row.delete()

    def _sealed(self, response: HttpResponse) -> str:
        before = self.request.COOKIES
        after = before | {name: cookie.value for name, cookie in response.cookies.items()}
        kept = {
            "page": response.text,
            "headers": dict(response.headers),
            "cookies": {name: (c.value, c.coded_value, dict(c)) for name, c in response.cookies.items()},
            "browsers": [_browser(before), _browser(after)],
        }
        return encrypted(json.dumps(kept), self.seal)


def _is_a_result(response: HttpResponse) -> bool:
    return "Location" in response or (response.status_code == HTTPStatus.OK and hasattr(response, "may_keep"))


def _browser(cookies: dict[str, str]) -> list[str]:
    return [cookies.get(name, "") for name in (settings.CSRF_COOKIE_NAME, settings.SESSION_COOKIE_NAME)]


def _digest_of(request: HttpRequest) -> str:
    digest = hashlib.sha256(json.dumps([request.get_full_path(), sorted(request.POST.lists())]).encode())
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest.update(json.dumps([field, upload.name, upload.size]).encode())
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
    return digest.hexdigest()
