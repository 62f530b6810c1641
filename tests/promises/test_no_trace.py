"""After an erasure the words are in no table, file, broker message or log."""

from contextlib import suppress

import pytest
from django.apps import apps
from django.db import connection, models

from memoryapp.forgetting.erasers import ERASERS
from tests.gate.story import act, answer, ask, finish, put_policy, report, verdict
from tests.support.caller import Caller
from tests.support.chats import tool_use, user
from tests.support.provider import reply
from tests.support.servers import eventually

pytestmark = [pytest.mark.postgresql, pytest.mark.real_model]

# In lower case and without an ending, so that an index term made from it is the same bytes.
MARKER = "zqxjkvbwquokk"
BYSTANDER = "wvbkjxqzbilb"
GUEST = "noor-qzjxvk"

# Fields that could hold text and that no eraser covers, with why they need none.
WITHOUT_WORDS = {
    "ids, or an edition's sections, whose scope nothing can erase until they are written": "Slice.data",
    "a code of ours": """
        Context.recall Context.history Context.outdated_by Context.timezone Context.warnings
        Event.action Event.via Exchange.provider Job.kind Job.status Job.error Proposal.action Proposal.status
        Proposal.review_by Purpose.assistant_writes Purpose.review_by Receipt.target Receipt.stores Record.kind
        Record.status Record.cleared_from Scope.assistant_writes Key.kind Key.proxy Person.role Person.timezone
        Import.format ImportItem.disposition ImportItem.code ImportItem.reason
        Context.format Revision.said_precision Revision.origin Revision.change Revision.flags
        Embedding.model Reindex.model Reindex.error Pruning.period TokenCount.provider TokenCount.job
        Webhook.events Delivery.event Delivery.status Delivery.error LedgerEntry.kind
        Context.block SeenMessage.request Purpose.excluded_topics Record.extraction
        Withholding.cause Withholding.basis Preview.action Slice.step
    """,
    "ids and numbers": """
        Context.omitted Context.conflicts Context.gaps Job.args Purpose.retention Replay.outline Delivery.data
        LedgerEntry.data Job.result Context.record_ids Context.details Holding.sheets
        Slice.place Preview.listed Record.withheld_spans Dependency.parent_spans
    """,
    "a keyed or salted digest": """
        Context.digest Key.digest Key.hint SignInLink.digest Person.password
        Installation.key_digest
    """,
    "the name of a purpose, policy, group or tenant": """
        Context.purpose Event.purpose Grant.purpose Hold.purpose Purpose.slug Receipt.purpose Record.purpose
        Scope.purpose Key.purposes Key.default_purpose Key.policies SignInLink.purposes Team.label Tenant.slug
        Grant.purposes
    """,
    "an admin's or an application's own words": "Hold.reason Receipt.remaining SignInLink.return_url",
    "an application's name and logo, from an admin": "Brand.name Brand.logo",
    "an admin's address, and the random secret that signs what goes to it": "Webhook.url Webhook.secret",
    "an encrypted secret of ours": "Webhook.old_secrets Installation.digest_key",
    "an admin's policy": """
        Policy.name Policy.purpose Policy.instructions Policy.rules Policy.required_qualifications Policy.tools
        Policy.provenance PolicyDraft.name PolicyDraft.instructions PolicyDraft.provenance PolicyDraft.evaluation
    """,
    "a trace: codes, ids, a digest, and the names of models, rules and tools": """
        Assessment.provider Assessment.model Assessment.settings Assessment.prompt_version Assessment.digest
        Assessment.counted_by Assessment.checks Assessment.model_verdict Assessment.evidence_ids Assessment.decision
        Assessment.reasons Action.tool Authorization.checks
        Assessment.chain Assessment.citing Assessment.citations Compaction.finding Compaction.lost Compaction.digest
        StoredResponse.seal StoredResponse.response_id StoredResponse.account
    """,
    "part of an identity, and deleted with it": "Person.handle Person.email Key.name",
}


def test_every_field_that_can_hold_words_has_an_eraser():
    roomy = (models.CharField, models.TextField, models.JSONField, models.BinaryField, models.FileField)
    ours = [model for model in apps.get_models() if model.__module__.split(".")[0] in ("accounts", "memoryapp", "gate")]
    fields = {
        f"{model.__name__}.{field.name}"
        for model in ours
        for field in model._meta.local_fields
        if isinstance(field, roomy)
    }
    covered = {f"{eraser.model.__name__}.{name}" for eraser in ERASERS for name in eraser.fields}
    excused = set(" ".join(WITHOUT_WORDS.values()).split())
    assert fields - covered == excused


class OverHttp:
    """An httpx client, as much like Django's test client as a Caller needs."""

    def __init__(self, service):
        self._client = service.api("none")

    def generic(self, method, path, data, content_type, headers):
        return self._client.request(method, path.removeprefix("/api/v1"), content=data, headers=headers)


def tables_holding(word):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            cells = (bytes(cell) if isinstance(cell, memoryview) else cell for row in cursor.fetchall() for cell in row)
            if any(word in repr(cell).lower() for cell in cells):
                found.add(table)
    return found


def files_holding(word, installation):
    """The data folder, which has the database, its log and the broker, and the server's output beside it."""
    files = [path for path in installation.folder.parent.rglob("*") if path.is_file()]
    found = set()
    for path in files:
        # The worker deletes each broker message that it takes.
        with suppress(FileNotFoundError):
            if word.encode() in path.read_bytes().lower():
                found.add(path.name)
    return found


def open_the_gate(admin):
    admin.put("/purposes/release", keep_payloads=True)
    put_policy(admin)
    source = admin.new_key("source")
    for test in ("smoke", "load"):
        report(source, test, "passed")


def assess(owner, record):
    """Send the record to a model, act on the reply, and ask a follow-up that replays it all."""
    once = owner.with_headers({"Idempotency-Key": "assess"})
    asked = ask(once, question=f"{MARKER}?", wish=MARKER, required=[record["id"]])
    said = verdict(record, explanation=MARKER, qualifications=[MARKER])
    action = act(owner, answer(owner, asked, reply("openai", said)), "announce", {MARKER: MARKER})
    finish(owner, action, ok=True, detail="Announced.")
    answer(owner, ask(owner, follows=asked["id"]), reply("openai", verdict({"id": MARKER})))


def spread(owner, summarise):
    """Put the marker wherever a record's words can go, and return the record."""
    word = f"{MARKER} "
    message = owner.say(f"I keep a {MARKER}.", conversation="chat-1")
    owner.say(f"A {MARKER}, noted.", origin="model")
    once = owner.with_headers({"Idempotency-Key": MARKER})
    fields = {
        "key": MARKER,
        "value": {MARKER: MARKER},
        "tags": [MARKER],
        "metadata": {MARKER: word * 400},
        "qualifications": [MARKER],
        "source": {"ref": MARKER, "speaker": MARKER, "quote": f"I keep a {MARKER}."},
        "depends_on": [{"id": message["id"], "version": 1}],
    }
    record = once.remember(f"I keep a {MARKER}.", **fields)
    assert once.remember(f"I keep a {MARKER}.", **fields) == record
    summarise(owner, summarise(owner, record))
    context = owner.with_headers({"Idempotency-Key": "recall"}).recall(f"What is my {MARKER}?", applies_to=MARKER)
    owner.say(f"It is a {MARKER}.", origin="model", conversation="chat-2", context=context["id"])
    # Longer than a database page, so that it also fills overflow pages.
    corrected = {"reason": word, "source": {"quote": word}, "metadata": {"again": MARKER}}
    record = owner.correct(record, f"I keep two. {word * 1000}", **corrected)["record"]
    owner.get("/records", q=MARKER)
    assess(owner, record)
    agent = owner.new_key("agent")
    assert agent.correct(record, f"Keeps no {MARKER}.", reason=MARKER)["proposal"]
    agent.remember(f"Loves the {MARKER}.", kind="inference", context=agent.recall(MARKER, history="none")["id"])
    return record


def by_the_worker(owner, record):
    path = f"/jobs/{owner.post('/summaries', purpose='release', records=[record['id']])['job']}"
    return owner.get(f"/records/{eventually(lambda: owner.get(path)['record'], 'the summary')}")


ERASURES = {
    "record": lambda owner, admin, record: owner.erase(record, sources=True),
    "scope": lambda owner, admin, record: owner.post("/scopes/release/erase"),
    "person": lambda owner, admin, record: owner.post("/me/erase"),
    "identity": lambda owner, admin, record: admin.delete(f"/people/{GUEST}"),
}


@pytest.mark.parametrize("target", ERASURES)
def test_no_table_holds_the_words(target, admin, app, bob):
    owner = app.acting_for(GUEST)
    bob.remember(f"I keep a {BYSTANDER}.")
    open_the_gate(admin)
    record = spread(owner, Caller.summarise)
    if target != "record":
        owner.remember(f"Draft {MARKER}", kind="working", conversation=MARKER)
        said = [user(MARKER, id=MARKER), *tool_use("anthropic", {MARKER: MARKER})]
        owner.with_headers({"Idempotency-Key": "chat"}).chat(*said, conversation=MARKER)
        owner.recall(conversation=MARKER, history="summary", format="openai")
        owner.put(f"/conversations/{MARKER}-private", purpose="release", remember=False)
        owner.recall(f"{MARKER}?", fresh=True, conversation=MARKER)
        owner.post("/grants", conversation=MARKER, purpose="release", handle="admin")
    stores = {f"memoryapp_{name}" for name in ("record", "revision", "context", "exchange")}
    assert tables_holding(MARKER) >= stores | {"gate_assessment", "gate_action"}

    receipt = ERASURES[target](owner, admin, record)

    assert tables_holding(MARKER) == set()
    # A text's terms are stored with its vector.
    assert tables_holding(BYSTANDER) == {"memoryapp_revision", "memoryapp_embedding"}
    assert bool(tables_holding(GUEST)) == (target != "identity")
    remaining = repr(receipt["remaining"]).lower()
    assert all(place in remaining for place in ("backup", "export", "openai"))
    assert ("wal" in remaining or "write-ahead" in remaining) == (connection.vendor == "postgresql")


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It starts a server on SQLite, so one run is enough.")
@pytest.mark.long
def test_no_file_of_a_running_server_holds_the_words(installation):
    key = installation.run("add-user", "mesa", "admin", "--role", "admin", "--print-key").output.strip()
    admin = Caller(key, client=OverHttp(installation.start()))
    app = admin.new_key("app")
    open_the_gate(admin)
    admin.remember(f"I keep a {BYSTANDER}.")
    for target, erase in ERASURES.items():
        owner = app.acting_for(GUEST if target == "identity" else target)
        record = spread(owner, by_the_worker)
        assert files_holding(MARKER, installation), target
        erase(owner, admin, record)
        assert files_holding(MARKER, installation) == set(), target
    assert files_holding(GUEST, installation) == set()

    owner = app.acting_for("retrying")
    record = spread(owner, by_the_worker)
    owner.with_headers({"Idempotency-Key": "erase"}).post("/records/erase", records=[record["id"]], sources=True)
    assert files_holding(MARKER, installation) == set()

    owner = app.acting_for("held")
    record = spread(owner, by_the_worker)
    hold = admin.post("/holds", handle="held", reason="Audit")
    owner.erase(record, sources=True)
    assert files_holding(MARKER, installation)
    admin.delete(f"/holds/{hold['id']}")
    assert files_holding(MARKER, installation) == set()

    installation.stop()
    assert files_holding(MARKER, installation) == set()
    assert files_holding(BYSTANDER, installation)
