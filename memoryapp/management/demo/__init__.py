"""What `serve --demo` loads and prints."""

import json
from datetime import datetime
from importlib import import_module

from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.utils.module_loading import module_has_submodule

from accounts.actor import Actor
from accounts.inputs import NewKey
from accounts.keys import create_key
from accounts.links import sign_in_link
from accounts.models import Person, Role
from memoryapp.management.demo.stories import TENANT, load_stories

GREETING = """
Sign in (each link works once; start again for new ones):
{links}

App key: {key}

Store a memory:
{store}

Recall it:
{recall}

See what her assistant is told about the release, before and after her correction:
{release}

Start with Alice: chat on the page that opens, then correct the memory that the tests passed.
Alice and Morgan each have something waiting in Review.
Her Decisions page shows why build 41 is held.
"""


def open_demo(now: datetime) -> str:
    """Load the stories unless they are there already, and return new ways in."""
    cast = Person.objects.filter(tenant__slug=TENANT, is_active=True)
    with transaction.atomic():
        if not cast.exists():
            load_stories(now)
            _load_sequels()
    admin = cast.filter(role=Role.ADMIN).earliest("created_at")
    _, key = create_key(actor=Actor.of(admin), new=NewKey(kind="app", name="Demo application"), now=now)
    leads = cast.filter(handle__in=["alice", "morgan", "sam"]).order_by("handle")
    return GREETING.format(
        links="\n".join(_sign_in_line(person, now) for person in leads),
        key=key,
        store=_curl(key, "records", purpose="travel", text="I like a window seat on long flights."),
        recall=_curl(key, "contexts", purpose="travel", query="Which seat should I book?"),
        release=_curl(key, "contexts", purpose="release", query="Did the tests of build 41 pass?"),
    )


def _load_sequels() -> None:
    """Another app adds to the stories with the `load()` of its `demo` module."""
    for app in apps.get_app_configs():
        if module_has_submodule(app.module, "demo"):
            import_module(f"{app.name}.demo").load()


def _sign_in_line(person: Person, now: datetime) -> str:
    who = f"{person.handle.title()} ({person.role})"
    return f"  {who:<16}{sign_in_link(person=person, now=now).url}"


def _curl(key: str, route: str, **body: str) -> str:
    headers = f"-H 'Authorization: Bearer {key}' -H 'X-On-Behalf-Of: alice' -H 'Content-Type: application/json'"
    return f"  curl -s {settings.PUBLIC_URL}/api/v1/{route} {headers} -d '{json.dumps(body)}'"
