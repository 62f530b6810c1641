"""What surrounds every page: the menu, and the state of the two pauses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from accounts.actor import Actor
from accounts.models import Person, Role
from memoryapp.panel import wording
from memoryapp.review.queries import waiting_count
from memoryapp.scopes.queries import own_scopes
from memoryapp.system.status import running_workers, troubles


@dataclass(frozen=True)
class MenuItem:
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


# Home, and the pages about one thing that its links lead to.
FROM_HOME = (
    *("home", "facts", "memory", "correct", "conversation", "conversation_forget", "context", "proposal"),
    *("clear", "restore", "erase", "receipt", "job"),
)


def by_link(actor: Actor) -> bool:
    return actor.via == "link"


def overview_page(actor: Actor) -> str:
    """Name the page with the pauses."""
    return "more" if by_link(actor) else "home"


def is_plain(actor: Actor, page: str | None) -> bool:
    """Say whether to leave out the menu, as for someone who came by a link to fix or forget a memory."""
    return by_link(actor) and page in FROM_HOME


def landing(actor: Actor, page: str) -> str:
    """Name the list to go back to after an action. For someone who came by a link, that is Home."""
    return "home" if by_link(actor) else page


MENU = [
    MenuItem("Memory", "Home", "home", "home"),
    MenuItem("Memory", "Memories", "memories", "book"),
    MenuItem("Memory", "Conversations", "conversations", "chat"),
    MenuItem("Memory", "Try it", "try", "send", lambda actor: not by_link(actor)),
    MenuItem("Memory", "Context used", "contexts", "layers"),
    MenuItem("Memory", "Budget explorer", "explorer", "gauge", lambda actor: not by_link(actor)),
    MenuItem("Memory", "Review", "review", "check", count=waiting_count),
    MenuItem("Memory", "Documents", "documents", "page", lambda actor: actor.is_reviewer),
    MenuItem("Privacy", "Forget", "forgetting", "bin"),
    MenuItem("Privacy", "Import and export", "transfer", "swap"),
    MenuItem("Privacy", "Sharing", "sharing", "eye"),
    MenuItem("Privacy", "Activity", "activity", "pulse"),
    MenuItem("Account", "Keys", "keys", "key"),
    MenuItem("Account", "Connect", "connect", "plug"),
    MenuItem("Account", "Settings", "settings", "sliders"),
    MenuItem("Admin", "People", "people", "people", _admins),
    MenuItem("Admin", "Purposes", "purposes", "folder", _admins),
    MenuItem("Admin", "Branding", "branding", "pen", _admins),
    MenuItem("Admin", "Holds", "holds", "lock", _admins),
    MenuItem("Admin", "Jobs", "jobs", "clock", _admins),
    MenuItem("Admin", "Webhooks", "webhooks", "send", _admins),
    MenuItem("Admin", "System", "system", "gauge", _admins),
]


# A member's menu has only these, and then More, which leads to the rest.
EVERYDAY = ("home", "memories", "conversations", "review", "forgetting", "settings")
MORE = MenuItem("Account", "More", "more", "folder")


def folded_away(actor: Actor) -> list[MenuItem]:
    """List the pages that the actor may open, other than the everyday ones."""
    return [item for item in MENU if item.page not in EVERYDAY and item.shown_to(actor)]


def _entries(actor: Actor, path: str) -> list[dict[str, Any]]:
    short = not (actor.is_staff or actor.is_reviewer)
    items = [item for item in MENU if (item.page in EVERYDAY if short else item.shown_to(actor))]
    entries = [
        {
            "section": "" if short else item.section,
            "item": item,
            "current": item.holds(path),
            "count": item.count(actor),
        }
        for item in items
    ]
    if short:
        inside = any(item.holds(path) for item in (MORE, *MENU) if item.page not in EVERYDAY)
        entries.append({"section": "", "item": MORE, "current": inside})
    return entries


def add_after(page: str, item: MenuItem) -> None:
    MENU.insert([other.page for other in MENU].index(page) + 1, item)


@dataclass(frozen=True)
class Pause:
    field: str
    everywhere: bool
    purposes: list[str]


def frame(request: HttpRequest) -> dict[str, Any]:
    actor: Actor | None = getattr(request, "actor", None)
    if actor is None:
        return {"is_set_up": Person.objects.filter(role=Role.ADMIN).exists}
    return {
        "actor": actor,
        "menu": _entries(actor, request.path),
        "pauses": _pauses(actor),
        "worker_is_down": lambda: not running_workers(timezone.now()),
        "troubles": cache(lambda: troubles(actor, timezone.now())),
        "plain_frame": is_plain(actor, request.resolver_match.url_name if request.resolver_match else None),
        "overview_url": reverse(f"panel:{overview_page(actor)}"),
    }


def _pauses(actor: Actor) -> list[Pause]:
    paused = own_scopes(actor).filter(Q(recall_paused=True) | Q(capture_paused=True)).order_by("purpose")
    return [
        Pause(field, getattr(actor.person, field), [scope.purpose for scope in paused if getattr(scope, field)])
        for field in wording.TERMS["pause"]
    ]
