"""The checker on chats, restatements, the proxy, imports, webhooks, the gate, large removals and restores.

Each test shows that a sound history passes, then plants one fault in it.
"""

import pytest

from benchmarks.fault_history import Entry, Record, Revision, Version
from tests.system.faults.story import ALICE, FIXED, ONE, TWO, Story

ASKED, ANSWERED = Version("asked", 1), Version("answered", 1)


@pytest.fixture
def story():
    return Story()


def catches(story, plant, kind, saying):
    assert story.found() == []
    plant()
    assert {each.kind for each in story.found()} == {kind}
    assert any(saying in each.detail for each in story.found())


def exchange(story, kind="say", restates=None, outcome="done"):
    said = story.write(kind, {"q": ASKED, "a": ANSWERED}, outcome=outcome, subject="chat", restates=restates)
    story.records["asked"].turn = story.records["answered"].turn = True
    story.revise(ASKED, ("q", restates) if restates else ("q",))
    if kind == "proxy":
        said.made = []
    return said


def clears(story, record):
    story.does("clear", targets=[record])
    story.records[record].status = "cleared"


@pytest.mark.parametrize("kind", ["say", "proxy"])
def test_a_turn_is_missing_from_its_chat(story, kind):
    exchange(story, kind)
    chat = story.does("recall_chat", subject="chat", entries=[Entry(ASKED, ("q",))])
    catches(story, chat.entries.clear, "lost write", "is missing from recall_chat")


@pytest.mark.parametrize("kind", ["say", "proxy"])
def test_a_turn_that_is_sent_again_is_stored_again(story, kind):
    exchange(story, kind)
    again = Record(ALICE, revisions={1: Revision(("q",))}, turn=True)
    catches(story, lambda: story.records.update(again=again), "half-made", "made twice")


def test_half_of_an_unanswered_exchange_is_stored(story):
    exchange(story, outcome="unknown")
    catches(story, lambda: story.records.pop("answered"), "half-made", "only part of say")


def test_a_chat_that_is_not_to_be_remembered_keeps_a_turn(story):
    exchange(story)
    erasure = story.does("erase_chat", subject="chat", targets=["asked"])
    story.erased("asked")
    catches(story, lambda: erasure.targets.append("answered"), "lost write", "outlived erase_chat")


def test_a_turn_gives_again_what_was_cleared(story):
    exchange(story, "restate", restates="first")
    clears(story, "one")
    chat = story.does("recall_chat", subject="chat", entries=[Entry(ASKED, ("q",))], block=["q"])
    catches(story, lambda: chat.block.append("first"), "stale", "the words first")


@pytest.mark.parametrize("said_anew", [True, False])
def test_a_memory_may_hold_erased_words_only_from_a_turn_that_said_them_anew(story, said_anew):
    if not said_anew:
        exchange(story, "restate", restates="first")
    story.does("erase", targets=["one"])
    story.erased("one")
    if said_anew:
        exchange(story, "restate", restates="first")
    story.records["drawn"] = Record(ALICE)
    story.revise(Version("drawn", 1), ("first",), [ASKED])
    assert [each.detail for each in story.found()] == ([] if said_anew else ["drawn holds erased words"])


def test_a_memory_that_is_drawn_from_a_restatement_is_no_second_write(story):
    exchange(story, "restate", restates="first")
    story.records["drawn"] = Record(ALICE)
    story.revise(Version("drawn", 1), ("first",), [ASKED])
    catches(story, lambda: story.revise(Version("drawn", 1), ("first",)), "half-made", "made twice")


def test_words_said_anew_count_until_their_own_turn_goes(story):
    clears(story, "one")
    exchange(story, "restate", restates="first")
    story.does("recall_chat", subject="chat", entries=[Entry(ASKED, ("q", "first"))])
    story.does("erase_scope")
    story.erased(*story.records)
    later = story.does("recall")
    catches(story, lambda: later.block.append("first"), "stale", "the words first")


@pytest.mark.parametrize(("words", "kind"), [("old", "stale"), ("theirs", "foreign")])
@pytest.mark.parametrize("outcome", ["done", "unknown"])
def test_the_proxy_sends_the_model_what_it_must_not(story, words, kind, outcome):
    story.write("write", {"theirs": Version("theirs", 1)}, ALICE._replace(owner="bob"))
    said = exchange(story, "proxy", outcome=outcome)
    said.block = ["new", "q"]
    catches(story, lambda: said.block.append(words), kind, f"{said} holds the words {words}")


def test_the_proxy_sends_again_an_erased_turn_that_no_client_saw_stored(story):
    exchange(story, "proxy")
    story.does("erase_scope")
    story.erased(*story.records)
    later = story.does("proxy", outcome="unknown", marks=["next", "its reply"], subject="chat", block=["next"])
    catches(story, lambda: later.block.append("q"), "stale", "the words q")


@pytest.mark.parametrize("record", ["asked", "answered"])
def test_the_proxy_answers_and_loses_a_turn(story, record):
    exchange(story, "proxy")
    catches(story, lambda: story.records.pop(record), "lost write", "is not in the database")


def imported(story, outcome="done"):
    upload = story.does("upload")
    story.glance = story.does("recall")
    accepted = story.write("accept", {"i": Version("i", 1), "j": Version("j", 1)}, outcome=outcome)
    accepted.made, accepted.follows = [], upload.number
    return accepted


@pytest.mark.parametrize(
    ("outcome", "kind", "saying"), [("done", "lost write", "j of accept"), ("unknown", "half-made", "only part of")]
)
def test_an_import_loses_an_entry(story, outcome, kind, saying):
    imported(story, outcome)
    assert story.found() == []
    del story.records["j"]
    assert any(each.kind == kind and saying in each.detail for each in story.found())


def test_an_import_is_recalled_before_it_is_accepted(story):
    imported(story)
    catches(story, lambda: story.glance.block.append("i"), "half-made", "before accept")


def test_an_import_is_stored_and_never_accepted(story):
    catches(story, lambda: story.history.remove(imported(story)), "half-made", "never written or accepted")


def test_an_import_fails_with_no_cause(story):
    poll = story.does("poll", follows=story.does("upload").number, verdict="reading")
    catches(story, lambda: setattr(poll, "verdict", "failed"), "lost job", "came to nothing")


@pytest.mark.parametrize("event", ["record.corrected", "record.erased"])
def test_a_webhook_is_never_told(story, event):
    story.does("erase", targets=["one"])
    story.erased("one")
    [message] = [each for each in story.state.messages if each.type == event]
    catches(story, lambda: story.state.messages.remove(message), "lost job", "told in 0 messages")


@pytest.mark.parametrize(
    ("change", "kind", "saying"),
    [
        ({"id": "other"}, "half-made", "told in 2 messages"),
        ({"id": "other", "version": 3}, "half-made", "never made"),
        ({"id": "other", "type": "record.erased", "version": None}, "half-made", "never made"),
        ({"id": "other", "records": (), "marks": ("new",)}, "foreign", "holds the words"),
        ({"id": "other", "tenant": "cedar", "version": 1}, "foreign", "another tenant"),
        ({"signed": False}, "bad answer", "badly signed"),
        ({"records": ("one",)}, "bad answer", "differs"),
    ],
)
def test_a_webhook_is_told_wrongly(story, change, kind, saying):
    [message] = messages = story.state.messages
    messages.append(message)
    catches(story, lambda: messages.append(message._replace(**change)), kind, saying)


def reports(story, verdict, **fields):
    return story.does("report", ALICE.shared, subject="build", verdict=verdict, **fields)


def acts(story, assessment, name="action"):
    story.state.actions[name] = "assessment"
    return story.does("act", subject="build", follows=assessment.number, result=name)


def proceeds(story):
    reports(story, "passed")
    return story.does("assess", subject="build", verdict="proceed")


@pytest.mark.parametrize("reported", [[], ["failed"], ["passed", "failed"]])
def test_the_gate_proceeds_with_no_evidence(story, reported):
    for verdict in reported:
        reports(story, verdict)
    asked = story.does("assess", subject="build", verdict="hold")
    catches(story, lambda: setattr(asked, "verdict", "proceed"), "stale", "no standing report")


def test_the_gate_holds_though_the_test_passed(story):
    asked = proceeds(story)
    catches(story, lambda: setattr(asked, "verdict", "hold"), "lost write", "held, though")


def test_the_gate_may_follow_an_unanswered_report_or_not(story):
    reports(story, "passed")
    reports(story, "failed", outcome="unknown")
    for verdict in ("proceed", "hold"):
        story.does("assess", subject="build", verdict=verdict)
    assert story.found() == []


@pytest.mark.parametrize("since", [["failed"], ["failed", "passed"]])
def test_an_action_is_authorized_on_an_outdated_assessment(story, since):
    asked = proceeds(story)
    for verdict in since:
        reports(story, verdict)
    catches(story, lambda: acts(story, asked), "stale", "no standing report")


def test_an_action_is_authorized_twice(story):
    acts(story, asked := proceeds(story))
    catches(story, lambda: acts(story, asked, "again"), "half-made", "authorized 2 times")


def test_an_authorized_action_is_not_on_record(story):
    acts(story, proceeds(story))
    catches(story, story.state.actions.clear, "lost write", "the action of")


@pytest.mark.parametrize("kind", ["erase", "clear"])
def test_a_large_removal_stops_between_two_slices(story, kind):
    story.does(f"{kind}_scope", outcome="unknown")
    remove = story.erased if kind == "erase" else lambda each: setattr(story.records[each], "status", "cleared")
    catches(story, lambda: remove("one"), "half-made", "not all that it named")


def test_a_large_removal_takes_effect_slice_by_slice(story):
    story.does("erase_scope", outcome="unknown")
    before = story.does("recall", entries=[Entry(TWO, ("second",))])
    story.does("read", outcome="refused", targets=["one"], answers=["404 not_found"])
    after = story.does("recall")
    story.erased(*story.records)
    catches(story, lambda: after.entries.extend(before.entries), "stale", f"{after} holds")


def test_a_restore_loses_what_the_backup_had(story):
    restored = story.backs_up()
    story.write("write", {"since": Version("since", 1)})
    story.after_the_restore("recall_all", entries=story.recall.entries)
    catches(story, lambda: restored.records["one"].revisions.clear(), "lost write", "after the restore, first of")


def test_a_restore_hides_what_the_backup_had(story):
    story.backs_up()
    story.after_the_restore("recall_all", entries=(given := list(story.recall.entries)))
    catches(story, given.pop, "lost write", "is missing from recall_all 100")


@pytest.mark.parametrize("kind", ["erase", "clear"])
def test_a_restore_undoes_a_removal(story, kind):
    restored = story.backs_up()
    old = restored.records["one"]
    if kind == "erase":
        story.does("erase", targets=["one"])
        story.erased("one")
    else:
        clears(story, "one")
    restored.records["one"] = story.records["one"]
    catches(story, lambda: restored.records.update(one=old), "lost write", "one is back")


def test_a_restore_brings_back_an_old_value(story):
    story.backs_up()
    story.write("correct", {"newer": Version("one", 2)}, targets=["one"])
    story.records["one"].audited_corrections = 1
    story.told("record.corrected", "one", 2)
    story.after_the_restore("recall_all", entries=(given := [Entry(FIXED, ("new",)), Entry(TWO, ("second",))]))
    catches(story, lambda: given.append(Entry(ONE, ("first",))), "stale", "after the restore")


def test_a_restore_lets_an_action_be_authorized_again(story):
    asked = proceeds(story)
    story.backs_up()
    acts(story, asked)
    again = {"subject": "build", "follows": asked.number}
    catches(story, lambda: story.after_the_restore("act", **again), "half-made", "authorized 2 times")


def test_a_restore_brings_back_a_report_that_the_test_passed(story):
    proceeds(story)
    story.backs_up()
    reports(story, "failed")
    story.after_the_restore("assess", subject="build", verdict="hold")
    catches(story, lambda: story.after_the_restore("assess", subject="build", verdict="proceed"), "stale", "proceeded")
