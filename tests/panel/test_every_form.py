"""Every form that an admin's links lead to is sent twice, and every one that edits is sent from an older tab.

A new form is found by itself. If the sweep cannot reach it or fill it in, add to `scene` or to `typed`.
"""

from collections import Counter
from contextlib import contextmanager
from copy import deepcopy
from urllib.parse import parse_qs, urlsplit

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.db.models import Q
from django.utils.timezone import now

from memoryapp.api.examples import PARAMETERS
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Job, Record, Webhook
from tests.accounts.factors import add_app
from tests.panel.forms import Page, route
from tests.panel.test_access import PAGES, WEBHOOK, a_list, failed_delivery
from tests.panel.visitors import POLICY, POLICY_FILE, Visitor, a_pattern, url, words
from tests.support.caller import Caller

pytestmark = pytest.mark.long

# Showing a page again may log a read or make a preview.
BOOKKEEPING = {"Event", "Preview", "Replay"}
EDITORS = {"brand", "memory", "correct", "person", "purpose", "settings", "webhook_edit", "policy_edit", "document"}
# What another admin types, where one more letter would be refused.
OTHER = {
    "groups": "hr",
    "readers": "hr",
    "email": "other@mesa.example",
    "datetime-local": "2998-01-01T00:00",
    "number": "900",
}


def typed(name, scene):
    """What a form needs beyond what it shows."""
    return {
        "memory_add": {"text": "I saw a heron.", "purpose": "release", "kind": "episode"},
        "correct": {"text": "Nothing of the kind."},
        "summarise": scene.ticked,
        "choose": scene.ticked,
        "export_chosen": scene.ticked,
        "organise": scene.ticked | {"new_tag": "work"},
        "forgetting": {"about": "tests"},
        "pressure": {"case": "release-passed", "answer": "Go ahead."},
        "answer_check": {"answer": "The tests failed."},
        "try": {"text": "I keep bees."},
        "document_add": {"key": "Guide", "purpose": "release", "text": "Ship on Mondays."},
        "document": {"text": "Ship on Fridays."},
        "share": {"who": "handle:sam"},
        "transfer": {"purpose": "release", "file": a_list()},
        "connect": {"name": "Helper"},
        "key_add": {"name": "Helper"},
        "brand": {"name": "Mesa Travel"},
        "person_add": {"handle": "noor"},
        "person_data": {"email": "sam@example.com"},
        "person_encrypted": {"public_key": PARAMETERS["public_key"]},
        "person_delete": {"handle": "sam"},
        "groups": {"name": "legal"},
        "holds": {"handle": "sam", "reason": "An audit."},
        "purpose_add": {"purpose": "travel"},
        "webhook_add": WEBHOOK,
        "policy_add": POLICY | {"name": "launch"},
        "policy_load": {"file": SimpleUploadedFile("policies.toml", POLICY_FILE.encode())},
        "policy_import": a_pattern() | {"revision": "2"},
        "policy_draft": {"anyway": "on"},
        "assess": {"policy": "release", "applies_to": "build-41", "question": "Ready?"},
    }.get(name, {}) | {"understood": "on"}


class Scene:
    """Morgan has one of everything."""

    def __init__(self, morgan):
        self.client = morgan.client
        sam = Visitor("sam", "staff")
        add_app(sam.client)
        passed, shipping = morgan.says("The tests passed."), morgan.says("Shipping is on Thursday.")
        self.ticked = {"records": [passed.id, shipping.id]}
        job = morgan.summarises(passed, shipping)
        morgan.sends("transfer", purpose="release", file=a_list())
        run_pending()
        morgan.shares(morgan.asks("Did the tests pass?"), sam)
        morgan.asks("Have the tests passed yet?")
        morgan.sends("correct", passed.id, expected_version=1, text="The tests failed.")
        for way in ("email", "text"):
            morgan.says(f"By {way}.", key="notify")
        for chat, text in (("chat", "I keep bees. I live in Leeds."), ("pets", "I keep hens."), ("secret", "Hello.")):
            morgan.says(text, kind="message", conversation=chat)
        self.client.post(url("conversation_forget") + "?purpose=release&conversation=secret", {"understood": "on"})
        Caller(morgan.makes_key("person")[1]).post("/records/erase", records=[str(morgan.says("I keep bees.").id)])
        home = morgan.says("I live in Leeds.")
        morgan.confirms(morgan.opens("clear", records=home.id))
        morgan.is_suggested("Morgan likes coffee.")
        morgan.sends("document_add", key="Manual", purpose="release", text="Ship on Thursdays.")
        morgan.sends("policy_add", name="release", **POLICY)
        morgan.sends("policy_import", "release", **a_pattern())
        morgan.makes_key("app")
        morgan.sends("webhook_add", **WEBHOOK)
        failed_delivery(Webhook.objects.get().id)
        morgan.holds(handle=Visitor("bob").person.handle)
        said = [{"role": "user", "content": "I play the cello."}]
        Caller(morgan.makes_key("person")[1]).post("/conversations/music/messages", purpose="release", messages=said)
        Job.objects.filter(Q(id=job.id) | Q(status="queued")).update(status="failed", error="It failed.")
        lost = morgan.says("My desk is 9.")
        Record.objects.filter(id=lost.id).update(status="stale", change_lost_at=now())
        self.starts = [
            url("home"),
            url("catch_up", "release"),
            url("person", sam.person.id),
            url("person_delete", sam.person.id),
            url("person_data", sam.person.id),
            url("memory", shipping.id),
            url("correct", shipping.id),
            url("conversation") + "?purpose=release&conversation=secret",
            url("conversation") + "?purpose=release&conversation=pets",
            url("conversation") + "?purpose=release&conversation=music",
            url("restore") + f"?records={home.id}",
        ]

    def open(self, address):
        return Page(self.client.get(address))

    def forms(self):
        """Follow every link, to a few pages of each kind, and yield each form's page and its place there."""
        waiting, known, visits = list(self.starts), set(self.starts), Counter()
        for address in waiting:
            kind = route(address), *sorted(parse_qs(urlsplit(address).query))
            visits[kind] += 1
            if (visits[kind] > 2 and address not in self.starts) or (
                response := self.client.get(address)
            ).status_code != 200:
                continue
            page = Page(response)
            links = [link for link in page.links if link.startswith("/") and not link.startswith("/api")]
            waiting += [link for link in dict.fromkeys(links) if link not in known]
            known.update(links)
            yield from ((address, place, form) for place, form in enumerate(page.forms) if form.posts)

    @contextmanager
    def undone(self):
        cookies = deepcopy(self.client.cookies)
        with transaction.atomic():
            yield
            transaction.set_rollback(True)
        self.client.cookies = cookies


@pytest.fixture
def scene(morgan, internet):
    return Scene(morgan)


def everything_stored():
    models = (model for model in apps.get_models(include_auto_created=True) if model.__name__ not in BOOKKEEPING)
    return {model.__name__: sorted(map(repr, model._base_manager.values_list())) for model in models}


def outcome(response):
    said = response.cookies["messages"].value if response.status_code == 302 and "messages" in response.cookies else ""
    return response.status_code, response.get("Location"), said, "" if response.streaming else words(response)


def test_every_form_is_done_once_and_answered_alike_when_sent_twice(scene):
    done, refused = set(), {}
    for address, _, form in scene.forms():
        for button in form.buttons:
            name = route(button.action or form.action)
            if (way := (name, button.name, button.value if len(button.value) < 12 else "")) in done:
                continue
            with scene.undone():
                values = typed(name, scene)
                first = outcome(form.send(scene.client, button, **values))
                if first[0] >= 400:
                    refused[name] = first[-1][-300:]
                    continue
                stored = everything_stored()
                assert outcome(form.send(scene.client, button, **values)) == first, (address, way)
                assert everything_stored() == stored, (address, way)
            done.add(way)
    posting = {name for name, (methods, *_) in PAGES.items() if "POST" in methods}
    missed = posting - {name for name, *_ in done}
    assert {name: refused.get(name, "No link leads to its form.") for name in missed} == {}


def edits(form):
    """Yield another value for each field that a person can change."""
    shown = form.values
    for control in {control.name: control for control in form.controls}.values():
        values = shown.get(control.name, [])
        if control.kind == "checkbox":
            yield control.name, sorted(set(values) ^ {control.value})
        elif control.kind in ("radio", "select"):
            options = control.options or [other.value for other in form.controls if other.name == control.name]
            yield control.name, [option for option in options if option not in values][-1:]
        elif control.name and control.kind not in ("hidden", "submit", "button", "file"):
            yield control.name, [OTHER.get(control.name) or OTHER.get(control.kind) or f"{control.value}x"]


def test_no_form_from_an_older_tab_undoes_a_change_to_any_of_its_fields(scene):
    tried, guarded = set(), set()
    for address, place, form in scene.forms():
        name = route(form.action)
        for field, value in edits(form):
            if (name, field) in tried or route(address) != name:
                continue
            tried.add((name, field))
            needed = typed(name, scene) if name == "document" else {}
            with scene.undone():
                saved = scene.open(address).forms[place].send(scene.client, **needed | {field: value})
                if saved.status_code != 302 or (again := scene.client.get(address)).status_code != 200:
                    continue
                newer = [other.values.get(field, []) for other in Page(again).forms if other.action == form.action]
                if not newer or newer[0] == form.values.get(field, []) or field == "take" or name == "connect":
                    continue  # The form does not show that field's state.
                stored = everything_stored()
                older = form.send(scene.client, **needed)
                assert "changed after you opened the page" in words(older), (address, field)
                assert everything_stored() == stored, (address, field)
                guarded.add(name)
    assert guarded >= EDITORS
