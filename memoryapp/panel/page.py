"""What every page shares: sign-in, who is asking and when, and what becomes of a refusal."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, wraps
from http import HTTPStatus
from typing import Any, TypeVar, cast

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRefresh

from accounts.actor import Actor
from accounts.errors import Forbidden, NotFound, Problem
from accounts.inputs import parse
from memoryapp.activity.log import logging_reads, shown_whole
from memoryapp.common.paging import Paging
from memoryapp.panel import wording
from memoryapp.panel.once import may_keep
from memoryapp.panel.seen import Seen, watching

F = TypeVar("F", bound=Form)
View = Callable[..., HttpResponseBase]
PAGE_SIZE = 25


@dataclass(frozen=True)
class Visit:
    """One request of someone who is signed in."""

    request: HttpRequest
    actor: Actor
    now: datetime

    @property
    def is_polling(self) -> bool:
        return self.request.headers.get("HX-Trigger") == "live"

    @cached_property
    def seen(self) -> Seen:
        return Seen(self.request)

    def form(self, form_class: type[F], *args: Any, **kwargs: Any) -> F:
        """Make a form, holding what was sent if this is a POST. It is refused if `initial` has changed meanwhile."""
        if self.request.method == "POST":
            kwargs |= {"data": self.request.POST, "files": self.request.FILES}
        form = watching(form_class)(*args, **kwargs)
        form.watch(self.seen)
        return cast(F, form)

    def paging(self, parameter: str = "cursor", limit: int = PAGE_SIZE) -> Paging:
        """Read one list's cursor. Each list on a page has a parameter of its own."""
        return parse(Paging, {"limit": limit, "cursor": self.request.GET.get(parameter)})

    def show(self, template: str, *, working: bool = False, has_progress: bool = False, **context: Any) -> HttpResponse:
        """Render a page. While `working`, the page polls, and is left alone unless it has progress to show."""
        if working and self.is_polling and not has_progress:
            return HttpResponse(status=204)
        refused = any(isinstance(value, Form) and value.errors for value in context.values())
        context |= {"working": working, "seen": self.seen}
        return render(self.request, f"panel/{template}.html", context, status=400 if refused else 200)

    def done(self, message: str, name: str, *args: object, **query: str) -> HttpResponse:
        messages.success(self.request, message)
        return redirect(reverse(f"panel:{name}", args=args, query=query))


def page(*methods: str, admin: bool = False, reviewer: bool = False) -> Callable[[View], View]:
    """Make a view of a function that takes a Visit. It answers GET unless `methods` names others."""
    allowed = methods or ("GET",)

    def decorate(view: View) -> View:
        @require_http_methods([*allowed, "HEAD"] if "GET" in allowed else allowed)
        @wraps(view)
        def respond(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            actor: Actor | None = getattr(request, "actor", None)
            if actor is None:
                return _ask_to_sign_in(request, come_back="GET" in allowed)
            try:
                if admin:
                    actor.require_admin()
                if reviewer and not actor.is_reviewer:
                    raise Forbidden("Only a reviewer or an admin can do this.")
                return _answer(view, Visit(request, actor, timezone.now()), kwargs)
            except Problem as problem:
                template = "404.html" if isinstance(problem, NotFound) else "panel/refused.html"
                return render(request, template, {"detail": wording.refusal(problem)}, status=problem.status)

        return respond

    return decorate


def _answer(view: View, visit: Visit, parts: dict[str, Any]) -> HttpResponseBase:
    with logging_reads(visit.actor, visit.now) as trail:
        response = (view if visit.request.method == "POST" else shown_whole(view))(visit, **parts)
        # A change ends in a redirect, so any row logged before a page was rolled back with its refused change.
        trail.logged.clear()
        if response.status_code in (HTTPStatus.NO_CONTENT, HTTPStatus.FOUND):
            trail.shown.clear()
        if not trail.shown:
            may_keep(response)
    return response


def _ask_to_sign_in(request: HttpRequest, *, come_back: bool) -> HttpResponse:
    if request.headers.get("HX-Request"):
        return HttpResponseClientRefresh()
    return redirect_to_login(request.get_full_path() if come_back else "/")


@contextmanager
def explaining(form: Form, *, missing: str = "") -> Iterator[None]:
    """Put a refusal beside the field that it names, so that the form comes back with what was typed.

    `missing` is the field to blame when something is not found.
    """
    try:
        yield
    except Problem as problem:
        path = problem.field or (missing if isinstance(problem, NotFound) else "")
        if isinstance(problem, NotFound | Forbidden) and not path:
            raise
        name = _nearest_field(form, path)
        shown = name in form.fields and not form[name].is_hidden
        labels = {name: f"“{field.label}”" for name, field in form.fields.items() if "_" in name}
        detail = re.sub(r"\w+", lambda word: labels.get(word[0], word[0]), wording.refusal(problem))
        form.add_error(name if shown else None, detail)


def _nearest_field(form: Form, path: str) -> str:
    """Find the field that holds what `path` names, or else the first that is a part of it."""
    related = (name for name in form.fields if f"{path}.".startswith(f"{name}.") or name.startswith(f"{path}."))
    return next(related, "")


def permits(check: Callable[..., object], *args: Any, **kwargs: Any) -> bool:
    """Ask an operation's own check whether to offer its button."""
    try:
        check(*args, **kwargs)
    except Forbidden:
        return False
    return True
