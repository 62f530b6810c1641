"""Every route, who may call it, and a request that works. A route that is missing here fails the suite."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

from memoryapp.operations.worker import run_pending

# The first four are person keys. `app` names the person in its header, and `app alone` names nobody.
CALLERS = ("member", "staff", "reviewer", "admin", "app", "app alone", "agent", "source", "no key")

ADMIN = {"admin"}
OWNER = {"member", "staff", "reviewer", "admin", "app"}
AGENT = {"agent"}
SOURCE = {"source"}


@dataclass(frozen=True)
class Row:
    method: str
    path: str
    allowed: set
    status: int = 200
    body: Callable | None = None
    # Which of the things fills the path's `{id}`.
    id: str | None = None
    # The callers who get something other than the usual answer.
    otherwise: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.method} {self.path}"

    def url(self, things, **parts):
        usual = {"id": getattr(things, self.id) if self.id else None, "handle": "bob", "purpose": "release"}
        return self.path.format_map(usual | parts)

    def example(self, things):
        return self.body(things) if self.body else None

    def expected(self, caller):
        if caller in self.otherwise:
            return self.otherwise[caller]
        if caller in self.allowed:
            return self.status
        if caller == "app alone" and "app" in self.allowed:
            return 400
        return 401 if caller == "no key" else 403


def summary(things):
    return {"purpose": "release", "records": [things.record]}


def correction(_):
    return {"expected_version": 1, "text": "The tests failed."}


UNSEEN = {"source": 404}
PROPOSES = {"agent": 202}

TABLE = [
    Row("GET", "/keys", OWNER),
    Row("POST", "/keys", OWNER, 201, lambda _: {"kind": "agent", "name": "Helper"}),
    Row("DELETE", "/keys/{id}", OWNER, 204, id="key"),
    Row("GET", "/people", ADMIN),
    Row("GET", "/people/{handle}", ADMIN),
    Row("PUT", "/people/{handle}", ADMIN, 200, lambda _: {"role": "staff", "groups": ["hr"]}),
    Row("GET", "/groups", {"reviewer", "admin"}),
    Row("GET", "/purposes", ADMIN),
    Row("PUT", "/purposes/{purpose}", ADMIN, 200, lambda _: {"assistant_writes": "review"}),
    Row("POST", "/panel-links", {"app"}, 201, lambda _: {"purpose": "release"}),
    Row("GET", "/me", OWNER),
    Row("PATCH", "/me", OWNER, 200, lambda _: {"recall_paused": True}),
    Row("GET", "/scopes", OWNER),
    Row("GET", "/scopes/{purpose}", OWNER),
    Row("PATCH", "/scopes/{purpose}", OWNER, 200, lambda _: {"capture_paused": True}),
    Row("GET", "/records", OWNER | AGENT | SOURCE),
    Row("POST", "/records", OWNER | AGENT | SOURCE, 201, lambda things: things.new_record),
    Row("POST", "/records/batch", OWNER | AGENT | SOURCE, 201, lambda things: {"records": [things.new_record]}),
    Row("GET", "/records/{id}", OWNER | AGENT | SOURCE, id="record"),
    Row("PATCH", "/records/{id}", OWNER | SOURCE, 200, lambda _: {"tags": ["build"]}, "record"),
    Row("GET", "/records/{id}/history", OWNER | SOURCE, id="record"),
    Row("GET", "/records/{id}/impact", OWNER | SOURCE, id="record"),
    Row("POST", "/records/{id}/corrections", OWNER | AGENT | SOURCE, 201, correction, "record", PROPOSES),
    Row("POST", "/summaries", OWNER, 202, summary),
    Row("GET", "/jobs", OWNER | SOURCE),
    Row("GET", "/jobs/{id}", OWNER, id="job", otherwise=UNSEEN),
    Row("POST", "/jobs/{id}/retry", OWNER, id="job", otherwise=UNSEEN),
    Row("GET", "/contexts", OWNER | SOURCE),
    Row("POST", "/contexts", OWNER | AGENT, 201, lambda _: {"purpose": "release", "query": "Did the tests pass?"}),
    Row("GET", "/contexts/{id}", OWNER, id="context", otherwise=UNSEEN),
    Row("GET", "/notices", OWNER | {"app alone"}),
    Row("POST", "/notices/{id}/dismiss", OWNER, 204, id="notice"),
]


def things_of(owner):
    """One of each thing that a route can name. `owner` is an application acting for someone."""
    record = owner.remember("The tests passed.")
    desk = owner.remember("My desk is number 4.")
    context = owner.recall()
    owner.correct(desk, "My desk is number 9.")
    failing = owner.post("/summaries", purpose="release", records=[record["id"]], max_tokens=1)
    run_pending()
    return SimpleNamespace(
        record=record["id"],
        context=context["id"],
        notice=owner.get("/notices")["results"][0]["id"],
        job=failing["job"],
        key=owner.post("/keys", kind="agent", name="Spare")["id"],
        new_record={"purpose": "release", "text": "The release is on Friday."},
    )


def as_a_source_has_them(things, source):
    """A source has no personal records, so it is given state to work on."""
    state = {"purpose": "release", "kind": "state", "shared": True}
    own = {
        "record": source.post("/records", text="Smoke passed.", key="smoke", **state)["id"],
        "new_record": state | {"text": "Load failed.", "key": "load"},
    }
    return SimpleNamespace(**vars(things) | own)
