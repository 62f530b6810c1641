"""Every route, page and tool: an answer that shows Alice's words to anyone but herself is in her activity log."""

import re
from itertools import product
from urllib.parse import urlencode

import pytest
from django.apps import apps
from django.contrib.messages import get_messages
from django.db.models import F, Q, TextField, Value
from django.db.models.functions import Concat
from django.test import Client
from django.utils import timezone

from accounts.keys import authenticate
from accounts.models import Key, Person
from gate.models import Action, Assessment, Result
from memoryapp.activity.queries import own_activity
from memoryapp.jobs.worker import run_pending
from memoryapp.mcp import server, tools
from memoryapp.mem0 import routes as mem0
from memoryapp.models import Context, Import, ImportItem, Job, Proposal, Receipt, Record, Revision
from memoryapp.project.urls import pages
from tests.api.routes import TABLE, Row
from tests.gate.story import act, ask, finish
from tests.panel.test_access import PAGES
from tests.panel.visitors import Visitor, url
from tests.support.checks import rolled_back

MARKER = "heron4417"
# Where her words are kept, and which rows are hers.
STORES = [
    (Revision, ("text", "quote", "reason", "source_ref"), Q(record__owner__handle="alice")),
    (Context, ("query",), Q()),
    (ImportItem, ("text", "reason"), Q()),
    (Assessment, ("question", "wish", "prose"), Q()),
    (Result, ("detail",), Q()),
]
# The text that an admin wrote, offsets, and the steps of a large change, which nothing shows.
NOT_HERS = {
    "Slice.data",
    "Policy.instructions",
    "PolicyDraft.instructions",
    "Hold.reason",
    "Webhook.secret",
    "Installation.digest_key",
    "Record.withheld_spans",
    "Holding.sheets",
    "Dependency.parent_spans",
}


@pytest.fixture
def hers(things, alice, admin, app, agent):
    """Add what `things` lacks, open all that can be opened to the admin, and put the marker in every store."""
    admin.put("/purposes/builds", keep_payloads=True)
    admin.put("/people/admin", groups=["hr"])
    told = alice.say("I moved to Leeds.", "chat-2")
    alice.erase(alice.remember("Lives in Leeds.", depends_on=[{"id": told["id"], "version": 1}]))
    floor = alice.remember("I work on the third floor.")
    alice.remember("Takes the lift.", kind="inference", depends_on=[{"id": floor["id"], "version": 1}])
    alice.summarise(alice.correct(floor, "I work on the ground floor.")["record"])
    alice.new_key("agent", trusted=True).remember("Likes green tea.")
    admin.put("/purposes/release", review_by="reviewers")
    agent.correct(alice.remember("I cycle to work."), "Walks to work.", reason="She said so.")
    agent.erase(alice.remember("I own a canoe."))
    alice.recall("Where do I work?", conversation="chat-1")
    finish(alice, act(alice, ask(alice, "none")), ok=True, detail="Deployed.")
    ask(alice, wish="Yes, I hope.")
    alice.upload(b"\x00")
    run_pending()
    alice.post("/grants", purpose="release", handle="admin")
    alice.post("/grants", purpose="builds", handle="admin")
    Assessment.objects.update(prose="It is ready.", citing="done", citations=[])
    for model, fields, rows in STORES:
        for field in fields:
            marked = Concat(Value(f"{MARKER} "), F(field), output_field=TextField())
            model.objects.filter(rows).exclude(**{field: None}).update(**{field: marked})
    Action.objects.update(arguments={"note": MARKER})
    return things


class Sweep:
    """Sends requests, undoes each, and keeps the names of those that answered, showed her words or left no row."""

    def __init__(self):
        self.log = own_activity(Visitor("alice").actor)
        self.answered, self.showed, self.unlogged = set(), set(), set()

    def check(self, name, reader, send):
        """`send` returns whether it was answered, and the answer's text."""
        with rolled_back():
            before = self.log.filter(reader).count()
            answered, text = send()
            if answered:
                self.answered.add(name)
            if MARKER in text:
                self.showed.add(name)
                if self.log.filter(reader).count() == before:
                    self.unlogged.add(name)

    def request(self, name, reader, send, *arguments, **options):
        def read():
            response = send(*arguments, **options)
            body = b"".join(response.streaming_content) if response.streaming else response.content
            return response.status_code < 400, f"{body.decode()} {list(get_messages(response.wsgi_request))}"

        self.check(name, reader, read)


@pytest.fixture
def sweep(hers):
    return Sweep()


def token_of(caller):
    return caller.headers["Authorization"].removeprefix("Bearer ")


def key_of(caller):
    return Q(key=authenticate(token=token_of(caller), now=timezone.now()).key)


def her(model, owner="owner"):
    return list(model.objects.filter(**{f"{owner}__handle": "alice"}).values_list("id", flat=True))


def test_the_marker_goes_into_every_text_column():
    columns = {
        f"{model.__name__}.{field.name}"
        for app in ("memoryapp", "gate")
        for model in apps.get_app_config(app).get_models()
        for field in model._meta.fields
        if isinstance(field, TextField)
    }
    assert columns - NOT_HERS == {f"{model.__name__}.{field}" for model, fields, _ in STORES for field in fields}


# Writes that change nothing, and so have no row of their own, but answer with what is stored.
IDLE = [
    Row("POST", "/records", set(), body=lambda _: {"purpose": "release", "text": "The tests passed."}),
    Row("PATCH", "/records/{id}", set(), body=lambda _: {}, id="record"),
    Row("POST", "/records/{id}/clear", set(), id="cleared"),
]


def test_the_api(sweep, hers, app, agent, admin, source):
    """TABLE has every route, or a test beside it fails."""
    for caller in (app.acting_for("alice"), app, agent, admin, source):
        reader = key_of(caller)
        for row in (*TABLE, *IDLE):
            sweep.request(str(row), reader, caller.send, row.method, row.url(hers), row.example(hers))
    assert not sweep.unlogged
    assert sweep.answered == {str(row) for row in TABLE if row.status < 400}
    assert sweep.showed >= {
        *("GET /records", "GET /records/{id}/history", "GET /contexts", "GET /conflicts", "GET /export"),
        *("GET /proposals", "GET /imports/{id}/items", "GET /assessments", "GET /actions/{id}", "POST /records"),
    }


@pytest.mark.long
def test_a_request_sent_again_under_its_idempotency_key(sweep, hers, app):
    """Its answer is made afresh, so it can hold words that the first did not."""
    caller, reader = app.acting_for("alice").with_headers({"Idempotency-Key": "again"}), key_of(app)
    for row in (row for row in (*TABLE, *IDLE) if row.method in ("POST", "DELETE")):
        with rolled_back():
            request = row.method, row.url(hers), row.example(hers)
            caller.send(*request)
            sweep.request(str(row), reader, caller.send, *request)
    assert not sweep.unlogged
    assert sweep.showed >= {"POST /records", "POST /contexts", "POST /conflicts/settle"}


def test_the_mem0_routes(sweep, hers, admin):
    app = admin.new_key("app", default_purpose="release", erase_across_people=True)
    alice, change = {"user_id": "alice"}, {"metadata": {"seen": True}}
    bodies = {
        mem0.add: alice | {"messages": [{"role": "user", "content": "The tests passed."}], "infer": False},
        mem0.search: {"filters": alice, "query": "tests"},
        mem0.get_all: {"filters": alice},
        mem0.update: change,
        mem0.batch_update: {"memories": [change | {"memory_id": hers.record}]},
        mem0.batch_delete: {"memories": [{"memory_id": hers.record}]},
    }
    parts = {"id": hers.record, "entity": "user", "name": "alice"}
    client = Client(headers={"Authorization": f"Token {token_of(app)}"})
    for route in mem0.ROUTES:
        path = "/" + re.sub(r"<(?:path:)?(\w+)>", r"{\1}", route.path).format_map(parts)
        path += "?user_id=alice" if route.handler is mem0.delete_all else ""
        send, body = getattr(client, route.method.lower()), bodies.get(route.handler, {})
        sweep.request(route.handler.__name__, key_of(app), send, path, body, content_type="application/json")
    assert not sweep.unlogged
    assert sweep.answered == {route.handler.__name__ for route in mem0.ROUTES}
    assert sweep.showed == {"add", "search", "get_all", "get", "history", "update"}


def test_the_mcp_tools(sweep, hers, alice):
    agent = alice.new_key("agent", default_purpose="release")
    actor = authenticate(token=token_of(agent), now=timezone.now())
    arguments = {
        "recall": {"query": "tests"},
        "remember": {"text": "The tests passed.", "kind": "report"},
        "propose_correction": {"id": hers.record, "text": "The tests failed."},
        "propose_forgetting": {"about": "the tests"},
        "propose_erasure": {"id": hers.record},
    }
    for name in tools.TOOLS:

        def call(name=name):
            result = server.run_tool(actor, name, arguments[name])
            return not result.is_error, result.model_dump_json()

        sweep.check(name, key_of(agent), call)
    assert (sweep.unlogged, sweep.answered, sweep.showed) == (set(), set(tools.TOOLS), {"recall"})


@pytest.mark.long
def test_the_panel(sweep, hers, app):
    """Each page is opened for each of her things that its address can name. Its form is sent incomplete."""
    named = {
        "record_id": her(Record),
        "context_id": her(Context),
        "notice_id": [hers.notice],
        "proposal_id": her(Proposal, "record__owner"),
        "receipt_id": her(Receipt),
        "import_id": her(Import, "scope__owner"),
        "job_id": her(Job, "scope__owner"),
        "assessment_id": her(Assessment, "context__owner"),
        "person_id": [Person.objects.get(handle="alice").id],
        "withholding_id": [hers.withholding],
        "grant_id": [hers.grant],
        "key_id": [hers.key, *Key.objects.filter(kind="app").values_list("id", flat=True)[:1]],
        "hold_id": [hers.hold],
        "draft_id": [hers.draft],
        "webhook_id": [hers.webhook],
        "delivery_id": [hers.delivery],
        "digest": [hers.private],
        "slug": ["release"],
        "name": ["release"],
    }
    query = {"all": "everything", "purpose": "release", "conversation": "chat-1"}
    manual = {"purpose": "manuals", "key": "manual"}
    queries = {"document": manual, "document_readers": manual, "decisions": {}}
    form = {"all": "everything", "format": "json"}
    by_link, admin = Visitor("alice").comes_by_link(token_of(app)), Visitor("admin", "admin")
    readers = [(by_link.client, key_of(app) & Q(via="link")), (admin.client, Q(person=admin.person))]
    patterns = [pattern for urls in pages for pattern in urls.url_patterns]
    for pattern, (client, reader) in product(patterns, readers):
        for parts in product(*(named[part] for part in pattern.pattern.converters)):
            address = f"{url(pattern.name, *parts)}?{urlencode(queries.get(pattern.name, query))}"
            sweep.request(f"GET {pattern.name}", reader, client.get, address)
            sweep.request(f"POST {pattern.name}", reader, client.post, address, form)
    assert not sweep.unlogged
    assert sweep.answered >= {f"GET {name}" for name, (methods, *_) in PAGES.items() if "GET" in methods}
    shown = "home memories memory correct conversation clear erase receipt review proposal unasked"
    shown += " contexts context share explorer import job decisions decision"
    assert sweep.showed >= {f"GET {name}" for name in shown.split()} | {"POST correct", "POST export", "POST explorer"}
