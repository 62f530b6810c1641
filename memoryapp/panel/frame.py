"""What surrounds every page: the menu and the state of the two pauses."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse

from accounts.actor import Actor
from memoryapp.panel import wording
from memoryapp.panel.navigation import MENU, is_plain, overview_page
from memoryapp.queries.scopes import own_scopes


@dataclass(frozen=True)
class Pause:
    field: str
    everywhere: bool
    purposes: list[str]


def frame(request: HttpRequest) -> dict[str, Any]:
    actor: Actor | None = getattr(request, "actor", None)
    if actor is None:
        return {}
    menu = [
        {"section": item.section, "item": item, "current": item.holds(request.path), "count": item.count(actor)}
        for item in MENU
        if item.shown_to(actor)
    ]
    return {
        "actor": actor,
        "menu": menu,
        "pauses": _pauses(actor),
        "plain_frame": is_plain(actor, request.resolver_match.url_name if request.resolver_match else None),
        "overview_url": reverse(f"panel:{overview_page(actor)}"),
    }


def _pauses(actor: Actor) -> list[Pause]:
    paused = own_scopes(actor).filter(Q(recall_paused=True) | Q(capture_paused=True)).order_by("purpose")
    return [
        Pause(field, getattr(actor.person, field), [scope.purpose for scope in paused if getattr(scope, field)])
        for field in wording.TERMS["pause"]
    ]
