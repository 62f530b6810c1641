"""What surrounds every page: the menu, and the state of the two pauses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse

from accounts.actor import Actor
from memoryapp.panel import wording
from memoryapp.review.queries import waiting_count
from memoryapp.scopes.queries import own_scopes


@dataclass(frozen=True)
class Item:
    section: str
    label: str
    page: str
    icon: str
    shown_to: Callable[[Actor], bool] = lambda actor: True
    count: Callable[[Actor], int] = lambda actor: 0

    @property
    def url(self) -> str:
        return reverse(f"panel:{self.page}")

    def holds(self, path: str) -> bool:
        return path == self.url or path.startswith(f"{self.url}/")


def _admins(actor: Actor) -> bool:
    return actor.is_admin


def _by_link(actor: Actor) -> bool:
    return actor.via == "link"


def overview_page(actor: Actor) -> str:
    """The page with the pauses and what needs attention."""
    return "more" if _by_link(actor) else "home"


def is_plain(actor: Actor, page: str | None) -> bool:
    """Whether the page has no menu: someone who came by a link meets none while they fix and forget."""
    return _by_link(actor) and page in ("home", "correct", "erase", "receipt")


MENU = [
    Item("Memory", "Home", "home", "home"),
    Item("Memory", "Overview", "more", "folder", _by_link),
    Item("Memory", "Memories", "memories", "book"),
    Item("Memory", "Conversations", "conversations", "chat"),
    Item("Memory", "Context used", "contexts", "layers"),
    Item("Memory", "Budget explorer", "explorer", "gauge", lambda actor: not _by_link(actor)),
    Item("Memory", "Review", "review", "check", count=waiting_count),
    Item("Memory", "Documents", "documents", "page", lambda actor: actor.is_reviewer),
    Item("Privacy", "Forget", "forgetting", "bin"),
    Item("Privacy", "Import and export", "transfer", "swap"),
    Item("Privacy", "Sharing", "sharing", "eye"),
    Item("Privacy", "Activity", "activity", "pulse"),
    Item("Account", "Keys", "keys", "key"),
    Item("Account", "Connect", "connect", "plug"),
    Item("Account", "Settings", "settings", "sliders"),
    Item("Admin", "People", "people", "people", _admins),
    Item("Admin", "Purposes", "purposes", "folder", _admins),
    Item("Admin", "Holds", "holds", "lock", _admins),
    Item("Admin", "Jobs", "jobs", "clock", _admins),
    Item("Admin", "Webhooks", "webhooks", "send", _admins),
    Item("Admin", "System", "system", "gauge", _admins),
]


def add_after(page: str, item: Item) -> None:
    MENU.insert([each.page for each in MENU].index(page) + 1, item)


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
