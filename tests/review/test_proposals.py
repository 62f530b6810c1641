"""Writes that wait: who sees them, and who decides."""

import pytest

from memoryapp.models import Event, Record, Revision
from tests.support.caller import refused
from tests.support.checks import chosen, database, listed, nothing_changes, pins, unknown_id


def approve(caller, proposal, **edits):
    return caller.post(f"/proposals/{proposal}/approve", **edits)


def reject(caller, proposal):
    return caller.post(f"/proposals/{proposal}/reject")


def shown(caller, proposal):
    return caller.get(f"/proposals/{proposal}")


def history(caller, record):
    return caller.get(f"/records/{record['id']}/history")["results"]


def test_a_claimed_confirmation_waits_and_is_never_recalled(alice, agent, source):
    request = alice.remember("Asked for Friday.")
    status = source.state("Friday is not decided.", key="friday.confirmed", value=None)
    claim = agent.remember("Friday is confirmed.", key="friday.confirmed", value=True)
    context = alice.recall("Is Friday confirmed?")
    assert claim["status"] == "proposed"
    assert set(chosen(context)) == {request["id"], status["id"]}
    assert "Friday is confirmed" not in context["text"]
    assert alice.read(status)["value"] is None


def test_an_agent_only_proposes(alice, agent, desk):
    created = agent.remember("Likes figs.")["proposal"]
    corrected = agent.correct(desk, "Sits at desk 9.")["proposal"]
    erased = agent.erase(desk)["proposal"]
    queue = {each["id"]: each for each in alice.get("/proposals")["results"]}
    texts = {id: [each[side] and each[side]["text"] for side in ("old", "proposed")] for id, each in queue.items()}
    assert texts == {
        created: [None, "Likes figs."],
        corrected: ["Sits at desk 4.", "Sits at desk 9."],
        erased: ["Sits at desk 4.", None],
    }
    assert [queue[each]["action"] for each in (created, corrected, erased)] == ["create", "correct", "erase"]
    assert alice.read(desk) == desk
    assert chosen(alice.recall()) == [desk["id"]]
    attempts = [
        lambda: approve(agent, created),
        lambda: reject(agent, created),
        lambda: agent.post("/proposals/approve", proposals=[created]),
        lambda: agent.get("/proposals"),
        lambda: agent.patch("/scopes/release", recall_paused=False),
        lambda: agent.state("Approved.", key="approved"),
        lambda: agent.say("I like figs."),
    ]
    for attempt in attempts:
        with nothing_changes(), refused(403, "forbidden"):
            attempt()


def test_the_proposer_stays_the_source_and_the_reviewer_is_the_editor(alice, bob, reviewer):
    note = alice.remember("Deploys are on Tusday.", shared=True, source={"ref": "standup"})
    approve(reviewer, note["proposal"], text="Deploys are on Tuesday.", reason="Spelling")
    now = bob.read(note)
    assert (now["status"], now["version"], now["text"]) == ("active", 2, "Deploys are on Tuesday.")
    assert (now["source"], now["origin"]) == (note["source"], "person")
    assert now["source"]["speaker"] == "alice"
    versions = [(each["change"], each["editor"], each["reason"]) for each in history(bob, note)]
    assert versions == [("edited", "reviewer", "Spelling")]
    assert "Tuesday" in bob.recall("Tuesday")["text"]
    assert shown(alice, note["proposal"])["proposed"]["text"] == "Deploys are on Tuesday."


def test_a_proposal_says_what_it_is(alice, agent):
    record = agent.remember("Likes figs.", source={"ref": "chat-3"})
    view = shown(alice, record["proposal"])
    expected = {
        "status": "pending",
        "record": record["id"],
        "source": record["source"],
        "purpose": "release",
        "scope": "personal",
        "flags": [],
        "review_by": "owner",
        "proposer": "alice",
        "can_approve": True,
    }
    assert {name: view[name] for name in expected} == expected


@pytest.mark.parametrize("edits", [{}, {"text": "Likes figs.", "qualifications": []}])
def test_an_approved_creation_is_active_at_the_same_version(alice, agent, edits):
    record = agent.remember("Likes figs.")
    assert chosen(alice.recall("figs")) == []
    assert approve(alice, record["proposal"], **edits)["status"] == "approved"
    [recalled] = alice.recall("figs")["records"]
    assert (recalled["id"], recalled["version"], recalled["origin"]) == (record["id"], 1, "model")
    assert listed(alice.get("/proposals")) == []
    assert listed(alice.get("/proposals", status="approved")) == [record["proposal"]]
    assert Event.objects.filter(action="proposal.approved", subject=record["proposal"]).count() == 1
    for again in (approve, reject):
        with nothing_changes(), refused(409, "already_decided"):
            again(alice, record["proposal"])


@pytest.mark.parametrize(("edits", "change"), [({}, "corrected"), ({"text": "Sits at desk 19."}, "edited")])
def test_an_approved_correction_is_the_next_version_and_reaches_what_was_drawn(alice, agent, desk, edits, change):
    summary, ground = alice.summarise(desk), alice.remember("Moved this week.")
    proposal = agent.correct(desk, "Sits at desk 9.", depends_on=pins(ground))["proposal"]
    approve(alice, proposal, **edits)
    now = alice.read(desk)
    assert (now["version"], now["text"]) == (2, edits.get("text", "Sits at desk 9."))
    assert now["depends_on"] == pins(ground)
    assert [each["change"] for each in history(alice, desk)] == ["created", change]
    assert Revision.objects.filter(record_id=desk["id"]).count() == 2
    assert alice.read(summary)["status"] == "stale"
    assert "desk 4" not in alice.recall("desk")["text"]
    view = shown(alice, proposal)
    assert (view["old"]["text"], view["proposed"]["text"]) == (desk["text"], now["text"])


def test_an_approved_erasure_gives_a_receipt(alice, agent, desk):
    proposal = agent.erase(desk)["proposal"]
    with nothing_changes(), refused(400, field="text"):
        approve(alice, proposal, text="Sits nowhere.")
    assert alice.get(f"/receipts/{approve(alice, proposal)['receipt']}")["erased"] == 1
    assert "desk 4" not in str(database())


def test_what_is_rejected_is_never_recalled(alice, agent, desk):
    record = agent.remember("Sits by the window.")
    for proposal in (record["proposal"], agent.correct(desk, "Desk 9.")["proposal"], agent.erase(desk)["proposal"]):
        assert reject(alice, proposal)["status"] == "rejected"
    assert (alice.read(record)["status"], alice.read(desk)) == ("rejected", desk)
    assert chosen(alice.recall("sits")) == [desk["id"]]


def test_an_edit_cannot_add_a_credential(alice, agent):
    proposal = agent.remember("Has a token.")["proposal"]
    with nothing_changes(), refused(422, "secret_detected", "text"):
        approve(alice, proposal, text="Her token is ghp_" + "a1B2c3D4e5F6" * 3)


def test_an_edited_summary_is_not_rebuilt_over(alice, desk):
    alice.patch("/scopes/release", assistant_writes="review")
    summary = alice.summarise(desk)
    approve(alice, summary["proposal"], text="Has a desk.")
    assert not Record.objects.filter(id=summary["id"], recipe__isnull=False).exists()


def test_only_the_owner_sees_and_decides_their_own(alice, agent, app, bob, staff, reviewer, admin, source, cedar_admin):
    proposal = agent.remember("Likes figs.")["proposal"]
    elsewhere = alice.new_key("person", purposes=["travel"])
    for other in (bob, staff, reviewer, admin, source, cedar_admin, app.acting_for("bob"), elsewhere):
        assert other.get("/proposals", status="all")["count"] == 0
        for attempt in (shown, approve, reject):
            with refused(404, "not_found"):
                attempt(other, proposal)
    assert approve(app.acting_for("alice"), proposal)["status"] == "approved"


def test_a_reviewer_reads_only_the_value_and_only_while_it_waits(alice, app, reviewer, reviewed, desk):
    message = alice.say("Since the row with Sam I sit elsewhere.")
    source = {"quote": "the row with Sam"}
    proposal = alice.correct(desk, "Sits at desk 9.", origin="model", source=source, depends_on=pins(message))
    proposal = proposal["proposal"]
    view = shown(reviewer, proposal)
    assert (view["old"]["text"], view["proposed"]["text"]) == ("Sits at desk 4.", "Sits at desk 9.")
    assert "Sam" not in str(view)
    assert Event.objects.filter(action="proposal.read", owner__handle="alice", person__handle="reviewer").count() == 1
    with refused(404):
        reviewer.read(desk)
    with refused(404):
        approve(app.acting_for("reviewer"), proposal)
    assert shown(alice, proposal)["can_approve"] is False
    with nothing_changes(), refused(403):
        approve(alice, proposal)
    approve(reviewer, proposal)
    assert alice.read(desk)["source"]["quote"] == "the row with Sam"
    assert "desk" not in str(reviewer.get("/proposals", status="all")["results"])


def test_the_owner_can_reject_what_is_left_to_reviewers(alice, agent, reviewed):
    assert reject(alice, agent.remember("Likes figs.")["proposal"])["status"] == "rejected"


def test_the_reviewer_is_fixed_when_the_proposal_is_made(alice, agent, admin, reviewer):
    before = agent.remember("Likes figs.")["proposal"]
    admin.put("/purposes/release", review_by="reviewers")
    during = agent.remember("Likes plums.")["proposal"]
    assert listed(reviewer.get("/proposals")) == [during]
    assert approve(alice, before)["status"] == "approved"
    admin.put("/purposes/release", review_by="owner")
    with refused(403):
        approve(alice, during)
    assert approve(reviewer, during)["status"] == "approved"


def test_the_proposer_of_a_shared_note_can_only_withdraw_it(alice, bob):
    proposal = alice.remember("Deploys are on Tuesday.", shared=True)["proposal"]
    with refused(404):
        reject(bob, proposal)
    with refused(403):
        approve(alice, proposal)
    assert reject(alice, proposal)["status"] == "rejected"


def test_a_restricted_record_stays_hidden_from_a_reviewer_outside_its_groups(alice, admin, reviewer, source):
    admin.put("/people/alice", groups=["legal"])
    terms = source.reference("The cap is 5%.", readers=["legal"])
    correction = alice.correct(terms, "The cap is 6%.")["proposal"]
    drawn = alice.remember("The cap is low.", shared=True, depends_on=pins(terms))["proposal"]
    assert reviewer.get("/proposals")["count"] == 0
    with refused(404):
        approve(reviewer, correction)
    admin.put("/people/reviewer", groups=["legal"])
    assert set(listed(reviewer.get("/proposals"))) == {correction, drawn}


def test_an_approved_reference_supersedes_the_one_with_its_key(alice, reviewer, source):
    old = source.reference("Returns take 14 days.", key="returns")
    drawn = alice.remember("Can return it this fortnight.", depends_on=pins(old))
    new = alice.reference("Returns take 30 days.", key="returns")
    approve(reviewer, new["proposal"])
    assert chosen(alice.recall("returns")) == [new["id"]]
    assert (alice.read(old)["status"], alice.read(drawn)["status"]) == ("cleared", "stale")
    assert source.reference("Returns take 60 days.", key="returns")["id"] == new["id"]


def test_an_approved_reference_does_not_undo_a_newer_report(alice, reviewer, source):
    proposal = alice.reference("Returns take 30 days.", key="returns")["proposal"]
    source.reference("Returns take 60 days.", key="returns")
    with nothing_changes(), refused(409, "out_of_order"):
        approve(reviewer, proposal)


@pytest.mark.parametrize(("verb", "status"), [("approve", "active"), ("reject", "rejected")])
def test_bulk_is_all_or_nothing(alice, agent, verb, status):
    records = [agent.remember("Likes figs."), agent.remember("Likes trains.", purpose="travel")]
    good, decided = [each["proposal"] for each in records], agent.remember("Likes plums.")["proposal"]
    reject(alice, decided)
    for bad, http in ((decided, 409), (unknown_id(), 404)):
        with nothing_changes(), refused(http, field="proposals") as problem:
            alice.post(f"/proposals/{verb}", proposals=[*good, bad])
        assert problem["proposal"] == bad
    assert listed(alice.post(f"/proposals/{verb}", proposals=good + good)) == good
    assert [alice.read(each)["status"] for each in records] == [status, status]


def test_two_corrections_of_one_version_cannot_both_be_approved(alice, agent, desk):
    first, second = (agent.correct(desk, text)["proposal"] for text in ("Desk 7.", "Desk 9."))
    with nothing_changes(), refused(409, "version_conflict") as problem:
        alice.post("/proposals/approve", proposals=[first, second])
    assert problem["proposal"] == second


def test_the_queue_can_be_filtered(alice, agent, desk):
    message = alice.say("Friday works, if another assignment is removed.")
    flagged = alice.remember("Friday works.", kind="summary", depends_on=pins(message))["proposal"]
    plain = agent.correct(desk, "Sits at desk 9.")["proposal"]
    assert shown(alice, flagged)["flags"] == ["qualification_lost"]
    assert listed(alice.get("/proposals", flagged="true")) == [flagged]
    for query in ({"flagged": "false"}, {"action": "correct"}, {"record": desk["id"]}):
        assert listed(alice.get("/proposals", **query)) == [plain]
    assert listed(alice.get("/proposals", purpose="travel")) == []


@pytest.mark.parametrize(
    ("purpose", "own", "status"),
    [("supported", None, "active"), ("supported", "review", "proposed"), ("review", None, "proposed")],
)
def test_assistant_writes_decides_on_quoted_facts_and_trusted_keys(alice, admin, purpose, own, status):
    admin.put("/purposes/release", assistant_writes=purpose)
    alice.patch("/scopes/release", assistant_writes=own)
    message = alice.say("I moved to York.")
    quoted = alice.remember(
        "Moved to York.", origin="model", source={"quote": "I moved to York"}, depends_on=pins(message)
    )
    trusted = alice.new_key("agent", trusted=True).remember("Likes figs.")
    assert (quoted["status"], trusted["status"]) == (status, status)
    assert alice.get("/proposals")["count"] == (2 if status == "proposed" else 0)


def test_a_trusted_key_still_only_proposes_changes_and_guesses(alice, desk):
    trusted = alice.new_key("agent", trusted=True)
    waiting = [
        trusted.correct(desk, "Sits at desk 9."),
        trusted.erase(desk),
        trusted.remember("Sits near the door.", kind="inference", depends_on=pins(desk)),
        trusted.remember("Deploys are on Tuesday.", shared=True),
    ]
    assert set(listed(alice.get("/proposals"))) == {each["proposal"] for each in waiting}
    assert chosen(alice.recall()) == [desk["id"]]


def test_a_reviewer_approves_erasures_in_both_scopes_at_once(alice, agent, reviewer, source, reviewed, desk):
    rule = source.reference("Desks are shared.")
    proposals = [agent.erase(each)["proposal"] for each in (desk, rule)]
    decided = reviewer.post("/proposals/approve", proposals=proposals)["results"]
    assert alice.get(f"/receipts/{decided[0]['receipt']}")["erased"] == 1
    assert reviewer.get(f"/receipts/{decided[1]['receipt']}")["erased"] == 1
    assert alice.get("/records")["count"] == 0


def test_erasures_of_a_record_and_of_what_rests_on_it_are_approved_together(alice, agent, desk):
    drawn = alice.remember("Sits near the door.", depends_on=pins(desk))
    proposals = [agent.erase(each)["proposal"] for each in (desk, drawn)]
    [receipt] = {each["receipt"] for each in alice.post("/proposals/approve", proposals=proposals)["results"]}
    assert alice.get(f"/receipts/{receipt}")["erased"] == 2


@pytest.mark.parametrize(
    ("edits", "flags"), [({"qualifications": ["said once"]}, ["sensitive"]), ({"text": "Sam missed a meeting."}, [])]
)
def test_flags_go_only_with_the_text(alice, agent, edits, flags):
    record = agent.remember("Sam is lazy and dishonest.")
    approve(alice, record["proposal"], **edits)
    assert alice.read(record)["flags"] == flags
