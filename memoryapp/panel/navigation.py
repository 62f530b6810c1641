"""The menu. A new page adds one line to MENU; another app's page calls `add_after`."""

from collections.abc import Callable
from dataclasses import dataclass

from django.urls import reverse

from accounts.actor import Actor
from memoryapp.queries.proposals import waiting_count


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
