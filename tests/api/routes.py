"""Every route, who may call it, and a request that works. A route that is missing here fails the suite."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

from django.utils import timezone

from memoryapp.api.examples import BODIES, PARAMETERS
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Delivery, Record
from tests.gate.story import BUILD, POLICY, QUESTION, STAGING, act, ask, put_policy, report
from tests.support.caller import Form
from tests.support.webhooks import HOOK

# The first four are person keys. `app` names the person in its header, and `app alone` names nobody.
CALLERS = ("member", "staff", "reviewer", "admin", "app", "app alone", "agent", "source", "no key")

ADMIN = {"admin"}
OWNER = {"member", "staff", "reviewer", "admin", "app"}
AGENT = {"agent"}
SOURCE = {"source"}
MAINTAINERS = {"reviewer", "admin", "source"}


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
    # The parameters that it cannot do without.
    query: dict = field(default_factory=dict)
    # In place of a JSON body.
    form: Form | None = None

    def __str__(self):
        return f"{self.method} {self.path}"

    def url(self, things, query=None, **parts):
        usual = {"id": self.id and getattr(things, self.id), "handle": "bob", "purpose": "release", "key": "manual"}
        usual |= {"name": "release", "conversation": "chat-1"}
        parameters = "&".join(f"{name}={value}" for name, value in (self.query | (query or {})).items())
        return self.path.format_map(usual | parts) + (parameters and f"?{parameters}")

    def example(self, things):
        return self.body(things) if self.body else self.form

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


def selection(thing):
    return lambda things: {"records": [getattr(things, thing)]}


def readers(_):
    return {"purpose": "manuals", "readers": []}


def decisions(things):
    return {"proposals": [things.proposal]}


MANUAL = {"purpose": "manuals", "text": "# Fees\n\nThe inspection fee is credited.", "readers": ["hr"]}
UNSEEN = {"source": 404}
# The one POST that changes nothing, and so takes no Idempotency-Key.
MEND = "/transcripts/mend"
ADMINS_OWN = dict.fromkeys(set(CALLERS) - {"admin", "no key"}, 404)
PROPOSES = {"agent": 202}
ASSESSMENT = {"policy": "release", "applies_to": BUILD, "question": QUESTION, "provider": "openai"}
CHAT = {"purpose": "release", "messages": [{"role": "user", "content": "I keep ducks."}]}
DRAFT = {"format": "fabric", "content": "Weigh it.", "source": "Ours", "revision": "1", "licence": "MIT"}
DEPLOY = {"tool": "deploy", "arguments": STAGING}

TABLE = [
    Row("GET", "/keys", OWNER),
    Row("POST", "/keys", OWNER, 201, lambda _: {"kind": "agent", "name": "Helper"}),
    Row("DELETE", "/keys/{id}", OWNER, 204, id="key"),
    Row("PATCH", "/keys/{id}", ADMIN, 200, lambda _: {"proxy": "user"}, "app_key", ADMINS_OWN),
    Row("POST", MEND, OWNER | AGENT, 200, lambda _: {"purpose": "release", "messages": []}),
    Row("PUT", "/keys/{id}/maker", ADMIN, 200, lambda _: {"to": "admin"}, "app_key", ADMINS_OWN),
    Row("GET", "/keys/{id}/brand", ADMIN, 200, id="app_key", otherwise=ADMINS_OWN),
    Row("PUT", "/keys/{id}/brand", ADMIN, 200, lambda _: {"name": "Mesa Travel"}, "app_key", ADMINS_OWN),
    Row("DELETE", "/keys/{id}/brand", ADMIN, 204, id="app_key", otherwise=ADMINS_OWN),
    Row("POST", "/connections", ADMIN, 201, lambda _: {"target": "python"}),
    Row("GET", "/people", ADMIN),
    Row("GET", "/people/{handle}", ADMIN),
    Row("PUT", "/people/{handle}", ADMIN, 200, lambda _: {"role": "staff", "groups": ["hr"]}),
    Row("POST", "/people/{handle}/sign-in-link", ADMIN, 201),
    Row("POST", "/people/{handle}/reset-second-factors", ADMIN),
    Row("POST", "/people/{handle}/download-link", ADMIN, 201, lambda _: {"email": "bob@example.com"}),
    Row("GET", "/people/{handle}/encrypted-export", ADMIN, query={"public_key": PARAMETERS["public_key"]}),
    Row("GET", "/groups", {"reviewer", "admin"}),
    Row("POST", "/groups", ADMIN, 200, lambda _: {"name": "sales"}),
    Row("GET", "/purposes/{purpose}/retention-preview", ADMIN),
    Row("GET", "/search-index", ADMIN),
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
    Row("GET", "/system", ADMIN),
    Row("GET", "/jobs", OWNER | SOURCE),
    Row("GET", "/jobs/{id}", OWNER, id="job", otherwise=UNSEEN),
    Row("POST", "/jobs/{id}/retry", OWNER, id="job", otherwise=UNSEEN),
    Row("GET", "/contexts", OWNER | SOURCE),
    Row("POST", "/contexts", OWNER | AGENT, 201, lambda _: {"purpose": "release", "query": "Did the tests pass?"}),
    Row("GET", "/contexts/{id}", OWNER, id="context", otherwise=UNSEEN),
    Row("POST", "/contexts/{id}/check", OWNER, 200, lambda _: {"answer": "They passed."}, "context", UNSEEN),
    Row("GET", "/pressure-set", OWNER | SOURCE),
    Row("POST", "/pressure-set/score", OWNER | SOURCE, 200, lambda _: BODIES["POST /pressure-set/score"]),
    Row("POST", "/explorations", OWNER, 200, lambda _: {"purpose": "release", "conversation": "chat-1"}),
    Row("GET", "/scopes/{purpose}/catch-up", OWNER),
    Row("POST", "/scopes/{purpose}/catch-up", OWNER, 202, lambda things: {"turns": [str(things.record)]}),
    Row("POST", "/extractions", ADMIN, 409, lambda _: {}),
    Row("GET", "/conversations", OWNER),
    Row("POST", "/conversations/{conversation}/messages", OWNER, 201, lambda _: CHAT),
    Row("PUT", "/conversations/{conversation}", OWNER, 200, lambda _: {"purpose": "release", "remember": False}),
    Row("GET", "/private-conversations", OWNER),
    Row("DELETE", "/private-conversations/{id}", OWNER, 204, id="private"),
    Row("GET", "/extractions/failed", OWNER, query={"purpose": "release", "conversation": "chat-1"}),
    Row("POST", "/extractions/retry", OWNER, 202, lambda _: {"purpose": "release", "conversation": "chat-1"}),
    Row("POST", "/notices/dismiss", OWNER, 200, lambda _: {}),
    Row("GET", "/notices", OWNER | {"app alone"}),
    Row("POST", "/notices/{id}/dismiss", OWNER, 204, id="notice"),
    Row("POST", "/previews", OWNER | SOURCE, 200, lambda things: {"action": "erase", "records": [things.record]}),
    Row("POST", "/records/{id}/clear", OWNER | SOURCE, id="record"),
    Row("POST", "/records/{id}/restore", OWNER | SOURCE, id="cleared"),
    Row("DELETE", "/records/{id}", OWNER | AGENT | SOURCE, id="record", otherwise=PROPOSES),
    Row("POST", "/records/organise", OWNER | SOURCE, 204, selection("record")),
    Row("POST", "/records/clear", OWNER | SOURCE, 200, selection("record")),
    Row("POST", "/records/restore", OWNER | SOURCE, 200, selection("cleared")),
    Row("POST", "/records/erase", OWNER | SOURCE, 200, selection("record")),
    Row("GET", "/previews/{id}", OWNER | SOURCE, id="preview", otherwise={"source": 404}),
    Row("POST", "/previews/{id}/apply", OWNER | SOURCE, 200, lambda _: {}, "preview", otherwise={"source": 404}),
    Row("GET", "/withholdings", OWNER),
    Row("GET", "/lost-changes", OWNER | SOURCE),
    Row("POST", "/lost-changes/{id}/dismiss", OWNER, 204, id="lost", otherwise={"source": 404}),
    Row("GET", "/knowledge", OWNER),
    Row("GET", "/knowledge/facts", OWNER),
    Row("GET", "/as-of", OWNER, query={"at": "2100-01-01"}),
    Row("POST", "/withholdings/{id}/undo", OWNER, id="withholding"),
    Row("POST", "/scopes/{purpose}/clear", OWNER),
    Row("POST", "/scopes/{purpose}/restore", OWNER),
    Row("POST", "/scopes/{purpose}/erase", OWNER),
    Row("POST", "/me/erase", OWNER),
    Row("DELETE", "/people/{handle}", ADMIN),
    Row("GET", "/receipts", OWNER | SOURCE),
    Row("GET", "/receipts/{id}", OWNER, id="receipt", otherwise=UNSEEN),
    Row("GET", "/holds", OWNER),
    Row("POST", "/holds", ADMIN, 201, lambda _: {"handle": "bob", "reason": "Audit"}),
    Row("DELETE", "/holds/{id}", ADMIN, 204, id="hold", otherwise={"app alone": 400}),
    Row("GET", "/proposals", OWNER | SOURCE),
    Row("GET", "/proposals/{id}", OWNER, id="proposal", otherwise=UNSEEN),
    Row("POST", "/proposals/{id}/approve", OWNER, 200, lambda _: {"text": "Friday, perhaps."}, "proposal", UNSEEN),
    Row("POST", "/proposals/{id}/reject", OWNER, id="proposal", otherwise=UNSEEN),
    Row("POST", "/proposals/approve", OWNER, 200, decisions, otherwise=UNSEEN),
    Row("POST", "/proposals/reject", OWNER, 200, decisions, otherwise=UNSEEN),
    Row("GET", "/documents", OWNER | AGENT | SOURCE),
    Row("GET", "/documents/{key}", OWNER | AGENT | SOURCE, query={"purpose": "manuals"}),
    Row("PUT", "/documents/{key}", MAINTAINERS, 200, lambda _: MANUAL, otherwise={"app alone": 400}),
    Row(
        "POST",
        "/documents/{key}",
        MAINTAINERS,
        form=Form(purpose="release", file=b"Ship on Mondays."),
        otherwise={"app alone": 400},
    ),
    Row("PATCH", "/documents/{key}", MAINTAINERS, 204, readers, otherwise={"app alone": 400}),
    Row("DELETE", "/documents/{key}", MAINTAINERS, 204, query={"purpose": "manuals"}, otherwise={"app alone": 400}),
    Row("GET", "/grants", OWNER),
    Row("POST", "/grants", OWNER, 201, lambda things: {"context": things.context, "handle": "admin"}),
    Row("DELETE", "/grants/{id}", OWNER, 204, id="grant"),
    Row("GET", "/grantees", OWNER),
    Row("GET", "/activity", OWNER),
    Row("POST", "/imports", OWNER, 202, form=Form(purpose="release", file=b"- I keep geese.")),
    Row("GET", "/imports", OWNER),
    Row("GET", "/imports/{id}", OWNER, id="upload"),
    Row("PATCH", "/imports/{id}", OWNER, 200, lambda _: {}, "upload"),
    Row("DELETE", "/imports/{id}", OWNER, 204, id="upload"),
    Row("GET", "/imports/{id}/items", OWNER, id="upload"),
    Row("POST", "/imports/{id}/accept", OWNER, 200, lambda _: {"also": []}, "upload"),
    Row("GET", "/export", OWNER),
    Row("GET", "/conflicts", OWNER),
    Row("POST", "/conflicts/settle", OWNER, 200, lambda things: {"keep": things.rivals[0], "expected": things.pins}),
    Row("POST", "/conflicts/keep-both", OWNER, 200, lambda things: {"expected": things.unsure}),
    Row("GET", "/webhooks", ADMIN),
    Row("POST", "/webhooks", ADMIN, 201, lambda _: {"url": HOOK, "events": ["record.erased"]}),
    Row("GET", "/webhooks/{id}", ADMIN, id="webhook", otherwise=ADMINS_OWN),
    Row("PATCH", "/webhooks/{id}", ADMIN, 200, lambda _: {"paused": True}, "webhook", ADMINS_OWN),
    Row("DELETE", "/webhooks/{id}", ADMIN, 204, id="webhook", otherwise=ADMINS_OWN),
    Row("POST", "/webhooks/{id}/secret", ADMIN, 200, lambda _: {"overlap_hours": 1}, "webhook", ADMINS_OWN),
    Row("POST", "/webhooks/{id}/test", ADMIN, 202, id="webhook", otherwise=ADMINS_OWN),
    Row("POST", "/webhooks/{id}/retry", ADMIN, id="webhook", otherwise=ADMINS_OWN),
    Row("GET", "/webhooks/{id}/deliveries", ADMIN, id="webhook", otherwise=ADMINS_OWN),
    Row("GET", "/deliveries/{id}", ADMIN, id="delivery", otherwise=ADMINS_OWN),
    Row("POST", "/deliveries/{id}/retry", ADMIN, id="delivery", otherwise=ADMINS_OWN),
    Row("GET", "/policies", OWNER | SOURCE),
    Row("GET", "/policies/{name}", OWNER),
    Row("GET", "/policies/{name}/versions", OWNER),
    Row("PUT", "/policies/{name}", ADMIN, 200, lambda _: POLICY),
    Row("POST", "/policies/{name}/drafts", ADMIN, 201, lambda _: DRAFT | {"revision": "2"}),
    Row("GET", "/policies/{name}/drafts", ADMIN),
    Row("GET", "/policy-drafts/{id}", ADMIN, id="draft"),
    Row("POST", "/policy-drafts/{id}/adopt", ADMIN, 200, lambda _: {"anyway": True}, "draft"),
    Row("DELETE", "/policy-drafts/{id}", ADMIN, 204, id="draft"),
    Row("GET", "/assessments", OWNER | SOURCE),
    Row("POST", "/assessments", OWNER, 201, lambda _: ASSESSMENT),
    Row("GET", "/assessments/{id}", OWNER, id="approved", otherwise=UNSEEN),
    Row("POST", "/assessments/{id}/reply", OWNER, 200, lambda _: {"response": "<html>"}, "waiting", UNSEEN),
    Row("POST", "/assessments/{id}/actions", OWNER, 201, lambda _: DEPLOY, "approved", UNSEEN),
    Row("GET", "/actions/{id}", OWNER, id="action", otherwise=UNSEEN),
    Row("POST", "/actions/{id}/result", OWNER, 200, lambda _: {"ok": True}, "action", UNSEEN),
]


def things_of(owner, admin, source):
    """One of each thing that a route can name. `owner` is an application acting for Alice."""
    admin.put("/people/alice", groups=["hr"])
    source.put("/documents/manual", **MANUAL)
    record = owner.remember("The tests passed.")
    desk = owner.remember("My desk is number 4.")
    context = owner.recall()
    owner.say("My desk is number 4.", "chat-9")
    owner.correct(desk, "My desk is number 9.")
    spare, unwanted = owner.batch("I keep bees.", "I keep hens.")
    owner.chat({"role": "user", "content": "Good morning."})
    failing = owner.post("/summaries", purpose="release", records=[record["id"]], max_tokens=1)
    rivals = owner.batch("Notify by email.", "Notify by text.", key="notify")
    unsure = owner.batch("I am a vegetarian.", "I am not a vegetarian.")
    upload = owner.upload(b"- I keep goats.")
    run_pending()
    put_policy(admin, purpose="builds", rules=POLICY["rules"][:1])
    report(source, "smoke", "passed", purpose="builds", readers=["hr"])
    approved = ask(owner, "none")
    admin.put("/purposes/travel")
    admin.put("/people/bob", role="member")
    webhook = admin.post("/webhooks", url=HOOK)["id"]
    delivery = admin.post(f"/webhooks/{webhook}/test")["id"]
    Delivery.objects.filter(id=delivery).update(status="failed", error="It failed.")
    lost = owner.remember("My locker is number 2.")["id"]
    Record.objects.filter(id=lost).update(status="stale", change_lost_at=timezone.now())
    owner.put("/conversations/surprise", purpose="travel", remember=False)
    return SimpleNamespace(
        lost=lost,
        draft=admin.post("/policies/release/drafts", **DRAFT)["id"],
        private=owner.get("/private-conversations")["results"][0]["id"],
        webhook=webhook,
        withholding=owner.get("/withholdings")["results"][0]["id"],
        preview=owner.post("/previews", action="erase", records=[record["id"]])["id"],
        delivery=delivery,
        rivals=[each["id"] for each in rivals],
        pins=[{"id": each["id"], "version": 1} for each in rivals],
        unsure=[{"id": record["id"], "version": 1} for record in unsure],
        upload=upload["id"],
        approved=approved["id"],
        waiting=ask(owner)["id"],
        action=act(owner, approved, "announce", {})["id"],
        record=record["id"],
        context=context["id"],
        notice=owner.get("/notices")["results"][0]["id"],
        job=failing["job"],
        key=owner.post("/keys", kind="agent", name="Spare")["id"],
        app_key=admin.post("/keys", kind="app", name="Shop")["id"],
        cleared=owner.clear(spare)["id"],
        receipt=owner.erase(unwanted)["id"],
        proposal=owner.remember("Friday is confirmed.", origin="model")["proposal"],
        hold=admin.post("/holds", handle="alice", purpose="travel", reason="Audit")["id"],
        grant=owner.post("/grants", purpose="travel", handle="admin")["id"],
        new_record={"purpose": "release", "text": "The release is on Friday."},
    )


def as_a_source_has_them(things, source):
    """A source has no personal records, so it is given state to work on."""
    state = {"purpose": "release", "kind": "state", "shared": True}
    own = {
        "record": source.post("/records", text="Smoke passed.", key="smoke", **state)["id"],
        "cleared": source.clear(source.post("/records", text="Lint passed.", key="lint", **state))["id"],
        "new_record": state | {"text": "Load failed.", "key": "load"},
    }
    return SimpleNamespace(**vars(things) | own)
