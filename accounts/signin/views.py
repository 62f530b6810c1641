"""The pages behind one-time links. A GET only looks, so a mail scanner or a link preview uses nothing up."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from allauth.account.utils import perform_login
from django import forms
from django.contrib import auth
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from accounts import links
from accounts.errors import Invalid, NotFound, TooLarge
from accounts.models import Person

View = Callable[..., HttpResponse]


class SetupForm(forms.Form):
    tenant = forms.CharField(
        label="Organisation", help_text="A short name in lower-case letters, digits and hyphens, such as mesa."
    )
    handle = forms.CharField(label="Your user name", help_text="What applications will call you, such as alice.")
    email = forms.EmailField(label="Email", help_text="You will sign in with it.")
    password = forms.CharField(
        label="Password",
        help_text="At least 10 characters.",
        strip=False,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


def in_person_only(view: View) -> View:
    """Refuse a sign-in that an application made: it must not become a lasting way in."""

    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        actor = getattr(request, "actor", None)
        if actor and not actor.in_person:
            raise PermissionDenied("You came here through an application, so you cannot change how you sign in.")
        return view(request, **kwargs)

    return guarded


def _link_page(view: View) -> View:
    @require_http_methods(["GET", "HEAD", "POST"])
    @wraps(view)
    def page(request: HttpRequest, token: str) -> HttpResponse:
        try:
            return view(request, token)
        except NotFound:
            return render(request, "account/link_ended.html", status=404)

    return page


@_link_page
def link(request: HttpRequest, token: str) -> HttpResponse:
    if request.method == "POST":
        return sign_in(request, *links.redeem(token=token, now=timezone.now()))
    person = links.find_link(token=token, now=timezone.now()).person
    if person is None:
        raise NotFound("link")
    return render(request, "account/link.html", {"person": person})


@_link_page
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if links.find_link(token=token, now=timezone.now()).person is not None:
        raise NotFound("link")
    form = SetupForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return sign_in(request, links.set_up(token=token, now=timezone.now(), **form.cleaned_data))
        except (Invalid, TooLarge) as problem:
            form.add_error(problem.field, problem.detail.removeprefix(f"{problem.field}: "))
    return render(request, "account/setup.html", {"form": form})


def sign_in(
    request: HttpRequest, person: Person, limits: dict[str, Any] | None = None, *, then: str | None = None
) -> HttpResponse:
    """Sign a person in, once they have given their second factor if they have one."""
    # Django keeps the session when the same person signs in again, and its limits with it.
    auth.logout(request)
    return cast(HttpResponse, perform_login(request, person, redirect_url=then, signal_kwargs={"limits": limits}))
