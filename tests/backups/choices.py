"""Stories, as in `stories.py`, of what people choose between a backup and its restore, other than to erase."""

from datetime import timedelta

from django.utils import timezone

from accounts.locks import awaited_handle
from accounts.models import Person
from accounts.people import teams_named
from memoryapp.jobs.worker import run_pending
from tests.backups.stories import handle, recalled
from tests.gate.story import act, ask, codes, finish, put_policy, read, report
from tests.support.caller import refused
from tests.support.chats import assistant, outcomes, user
from tests.support.checks import pins

CHOICES = []


def story(tell):
    CHOICES.append(tell)
    return tell


def lost(caller, purpose="release"):
    records = [row["record"] for row in caller.get("/lost-changes")["results"]]
    return sorted(record["text"] for record in records if record["purpose"] == purpose)


def add_group(label):
    teams_named(Person.objects.get(handle="admin").tenant_id, [label])


def everything(owner, query):
    return owner.recall(query, conversation="chat-1", history="full")["text"]


@story
def a_correction_with_its_restatements_and_summaries(owner, admin, word):
    owner.chat(user("I grow figs. I live in Leeds."), assistant("You live in Leeds."), extract=False)
    record = owner.remember("I live in Leeds.")
    owner.summarise(record, owner.remember("I keep bees."))
    owner.summarise(conversation="chat-1")
    context = owner.recall("Where do I live?")
    assert "Leeds" in everything(owner, "Do I live in Leeds?")
    yield
    owner.correct(record, f"I live in {word}.")
    yield
    for _ in range(2):
        said = everything(owner, "Do I live in Leeds?")
        assert ("Leeds" in said, "figs" in said) == (False, True)
        run_pending()
    with refused(409, "stale_context"):
        owner.remember("Late work.", context=context["id"])
    with refused(409, "previously_removed"):
        owner.remember("I live in Leeds.", origin="model")
    assert lost(owner) == ["I live in Leeds."]
    owner.restore(owner.clear(record))
    assert (lost(owner), "Leeds" in everything(owner, "Leeds?")) == (["I live in Leeds."], False)
    owner.correct(owner.read(record), "I live in York.")
    assert (lost(owner), "York" in everything(owner, "Where do I live?")) == ([], True)


@story
def a_memory_newer_than_the_backup_that_an_older_turn_states(owner, admin, word):
    owner.chat(user("I grow figs. I drive a red van."), extract=False)
    yield
    owner.correct(owner.remember("I drive a red van."), f"I drive a {word}.")
    yield
    assert recalled(owner, conversation="chat-1", limit=0) == ["I grow figs."]


@story
def words_newer_than_the_backup_that_were_taken_back(owner, admin, word):
    owner.remember("I grow figs.")
    yield
    owner.correct(owner.remember("I smoke cigars."), f"I smoke {word}.")
    owner.clear(owner.remember("I keep bees."))
    owner.restore(owner.clear(owner.remember("I keep hens.")))
    yield
    for text in ("I smoke cigars.", "I keep bees."):
        with refused(409, "previously_removed"):
            owner.remember(text, origin="model")
    assert owner.remember("I keep hens.", origin="model")["text"] == "I keep hens."


@story
def a_corrected_turn_and_a_value_under_the_same_words(owner, admin, word):
    turn, valued = owner.say("My desk is number 4."), owner.remember("My locker.", value=17)
    yield
    owner.correct(turn, f"My desk is {word}.")
    owner.correct(valued, value=18)
    yield
    assert recalled(owner, query="desk locker", conversation="chat-1", history="full") == []
    owner.post(f"/lost-changes/{turn['id']}/dismiss")
    assert lost(owner) == ["My locker."]
    assert owner.read(turn)["status"] == "stale"


@story
def new_dates_are_not_lost(owner, admin, word):
    ended, checked = owner.batch("I keep bees.", "I keep hens.")
    yield
    owner.correct(ended, expires_at=(timezone.now() - timedelta(seconds=1)).isoformat())
    checked = owner.correct(checked, review_at="2999-01-01T00:00:00Z")["record"]
    yield
    assert (recalled(owner, query="I keep"), lost(owner)) == (["I keep hens."], [])
    assert [owner.read(checked)[name] for name in ("version", "review_at")] == [2, checked["review_at"]]


@story
def clears_and_their_undoing(owner, admin, word):
    owner.chat(user("I keep bees. I keep hens. I keep ants."), extract=False)
    cleared, undone, earlier = owner.batch("I keep bees.", "I keep hens.", "I keep ants.")
    drawn = owner.remember("I sell eggs.", depends_on=pins(undone))
    owner.clear(earlier)
    yield
    owner.clear(cleared)
    owner.restore(owner.clear(undone))
    owner.restore(earlier)
    yield
    said = everything(owner, "Do I keep bees, hens or ants?")
    assert [name for name in ("bees", "hens", "ants") if name in said] == ["hens", "ants"]
    assert [owner.read(record)["status"] for record in (cleared, undone, earlier, drawn)] == [
        "cleared",
        *["active"] * 3,
    ]
    owner.restore(cleared)
    assert recalled(owner, conversation="chat-1", limit=0) == ["I keep bees. I keep hens. I keep ants."]


@story
def a_cleared_purpose(owner, admin, word):
    owner.batch("I keep bees.", "I keep hens.")
    yield
    owner.post("/scopes/release/clear")
    yield
    assert recalled(owner, query="I keep") == []
    assert owner.post("/scopes/release/restore") == {"restored": 2}


@story
def a_request_to_forget_and_a_sentence_given_back(owner, admin, word):
    owner.chat(user("I keep bees."), extract=False)
    owner.chat(user("I drive a red van."), conversation="chat-2", extract=False)
    owner.clear(owner.remember("I drive a red van."))
    yield
    [withheld] = owner.get("/withholdings")["results"]
    owner.post(f"/withholdings/{withheld['id']}/undo")
    owner.chat(user("Forget that."), extract=False)
    yield
    assert recalled(owner, conversation="chat-1", limit=0) == []
    assert recalled(owner, conversation="chat-2", limit=0) == ["I drive a red van."]


@story
def a_settled_conflict(owner, admin, word):
    rivals = owner.batch("Notify by email.", "Notify by text.", key="notify")
    yield
    owner.post("/conflicts/settle", keep=rivals[1]["id"], expected=pins(*rivals))
    yield
    assert recalled(owner, query="Notify") == ["Notify by text."]


@story
def decisions_on_proposals(owner, admin, word):
    agent, city, desk = owner.new_key("agent"), *owner.batch("I live in Leeds.", "My desk is number 4.")
    for text in ("I keep bees.", "I keep hens.", "I keep ants and owe money."):
        agent.remember(text)
    agent.correct(city, "I live in York.")
    agent.correct(desk, "My desk is number 5.")
    bees, hens, ants, york, five = [row["id"] for row in owner.get("/proposals")["results"][::-1]]
    yield
    owner.post(f"/proposals/{bees}/approve")
    owner.post(f"/proposals/{hens}/reject")
    owner.post(f"/proposals/{ants}/approve", text="I keep ants.")
    owner.post(f"/proposals/{york}/approve")
    owner.post(f"/proposals/{five}/approve", text="My desk is number 6.")
    yield
    assert sorted(recalled(owner, query="I keep, live, desk")) == ["I keep bees.", "I live in York."]
    assert owner.get("/proposals")["results"] == []
    assert lost(owner) == ["I keep ants and owe money.", "My desk is number 4."]
    with refused(409, "already_decided"):
        owner.post(f"/proposals/{hens}/approve")
    assert [owner.get(f"/proposals/{decided}")["status"] for decided in (york, five)] == ["approved"] * 2


@story
def a_new_edition_and_new_readers(owner, admin, word):
    admin.put(f"/people/{handle(owner)}", role="member")
    text = "# Doors\n\nThe office opens at nine.\n\n# Dogs\n\nThe office allows dogs.\n\n# Tea\n\nOffice tea is free."
    admin.put("/documents/rules", purpose="office", text=text)
    closed = admin.reference("Office salaries are listed here.", purpose="office")
    yield
    admin.put("/documents/rules", purpose="office", text=f"# Doors\n\nOpen at {word}.\n\n# Tea\n\nOffice tea is free.")
    add_group(word)
    admin.put("/people/admin", groups=[word])
    admin.patch(f"/records/{closed['id']}", readers=[word])
    yield
    [left] = recalled(owner, query="office", purpose="office")
    assert "tea" in left
    assert closed["text"] in recalled(admin, query="salaries", purpose="office")
    assert (len(lost(admin, "office")), lost(owner, "office")) == (1, [])


@story
def pauses(owner, admin, word):
    owner.remember("I keep bees.")
    owner.remember("Aisle.", purpose="travel")
    owner.patch("/scopes/travel", recall_paused=True)
    yield
    owner.patch("/scopes/release", recall_paused=True)
    owner.patch("/scopes/travel", recall_paused=False)
    owner.patch("/scopes/newer", recall_paused=True, assistant_writes="review")
    owner.patch("/me", capture_paused=True)
    yield
    assert (recalled(owner, query="bees"), recalled(owner, query="aisle", purpose="travel")) == ([], ["Aisle."])
    assert [owner.get("/scopes/newer")[name] for name in ("recall_paused", "assistant_writes")] == [True, "review"]
    with refused(409, "capture_paused"):
        owner.remember("I keep hens.")


@story
def the_choices_of_people_newer_than_the_backup(owner, admin, word):
    paused, private, barred, deleted = (owner.acting_for(f"newcomer-{number}") for number in range(4))
    yield
    for caller in (paused, deleted):
        caller.patch("/me", capture_paused=True)
    for name in ("secret", "reopened"):
        private.put(f"/conversations/{name}", purpose="release", remember=False)
    private.put("/conversations/reopened", purpose="release", remember=True)
    admin.put(f"/people/{handle(barred)}", active=False)
    admin.delete(f"/people/{handle(deleted)}")
    yield
    with refused(409, "capture_paused"):
        paused.remember("I keep bees.")
    assert outcomes(private.chat(user("Hello."), conversation="secret")) == ["not_remembered"]
    assert outcomes(private.chat(user("Hello."), conversation="reopened")) != ["not_remembered"]
    with refused(403):
        barred.recall()
    tenant_id = Person.objects.get(handle=handle(paused)).tenant_id
    awaited = [awaited_handle(tenant_id, handle(caller)) for caller in (paused, private, barred, deleted)]
    assert not Person.objects.filter(handle__in=awaited).exists()


@story
def roles_groups_and_settings(owner, admin, word):
    add_group("payroll")
    admin.put("/people/demoted", role="reviewer", groups=["payroll"])
    yield
    admin.put("/people/demoted", role="member", groups=[])
    admin.put("/purposes/careful", assistant_writes="review", excluded_topics=["health"])
    yield
    person = Person.objects.get(handle="demoted")
    assert (person.role, person.groups.count()) == ("member", 0)
    settings = admin.put("/purposes/careful")
    assert (settings["assistant_writes"], settings["excluded_topics"]) == ("review", ["health"])


@story
def the_gate(owner, admin, word):
    source, rules = admin.new_key("source"), [{"key": "smoke", "equals": "passed"}]
    for name in ("acted", "failed", "tightened"):
        put_policy(admin, name, purpose=name, rules=rules)
        report(source, "smoke", "passed", purpose=name)
    acted, failed, tightened = (ask(owner, "none", policy=name) for name in ("acted", "failed", "tightened"))
    yield
    action = act(owner, acted)
    finish(owner, action, ok=True, detail=word)
    report(source, "smoke", "failed", purpose="failed")
    put_policy(admin, "tightened", purpose="tightened", rules=rules, tools=[], instructions=word)
    yield
    with refused(409, "not_authorized") as problem:
        act(owner, acted)
    assert codes(problem) == ["already_authorized"]
    assert [(row["id"], row["status"]) for row in read(owner, acted)["actions"]] == [(action["id"], "succeeded")]
    for name, earlier in (("failed", failed), ("tightened", tightened)):
        with refused(409, "not_authorized"):
            act(owner, earlier)
        assert ask(owner, "none", policy=name)["decision"] == "hold"
    report(source, "smoke", "passed", purpose="failed")
    put_policy(admin, "tightened", purpose="tightened", rules=rules)
    assert [ask(owner, "none", policy=name)["decision"] for name in ("failed", "tightened")] == ["proceed"] * 2
    assert lost(source, "failed") == []
