"""The fault run's checker, on small made-up histories: one that is sound, and each way of spoiling it."""

import subprocess
import sys
from collections import Counter

import pytest

from benchmarks.fault_checker import KINDS
from benchmarks.fault_history import Entry, Job, Operation, Record, Revision, Version
from tests.system.faults.story import ALICE, FACT, FIXED, GUESS, ONE, SUMMARY, TWO, Story

SPOILERS = []


def spoils(kind, saying):
    return lambda spoil: SPOILERS.append(pytest.param(spoil, kind, saying, id=spoil.__name__))


@spoils("lost write", "is not in the database")
def a_record_is_gone(story):
    story.write("write", {"late": Version("late", 1)})
    del story.records["late"]


@spoils("lost write", "is not in the database")
def another_text_stands_in_its_place(story):
    story.revise(ONE, ())


@spoils("lost write", "is missing from")
def a_recall_misses_a_record(story):
    story.recall.entries.pop()


@spoils("lost write", "is missing from")
def a_recall_names_a_record_as_left_out_with_no_cause(story):
    story.recall.omitted.append(story.recall.entries.pop().version.id)


@spoils("lost write", "found one gone")
def a_record_is_not_found_by_its_id(story):
    story.does("read", outcome="refused", targets=["one"], answers=["404 not_found"])


@spoils("half-made", "outlived the erasure of fact")
def an_erasure_misses_what_was_drawn_from_its_target(story):
    story.does("erase", targets=["fact"])
    story.erased("fact", "summary")


@spoils("lost write", "is missing from")
def a_recall_misses_the_correction(story):
    story.recall.entries.pop(0)


@spoils("lost write", "outlived erase")
def an_erasure_is_undone(story):
    story.does("erase", targets=["one"])


@spoils("lost write", "outlived clear_scope")
def a_scope_is_not_cleared(story):
    story.does("clear_scope")


@spoils("lost write", "nobody asked")
def a_record_is_erased_unasked(story):
    story.erased("one")


@spoils("lost write", "nobody asked")
def an_earlier_erasure_of_the_scope_runs_again(story):
    story.history.append(Operation(99, "erase_scope", ALICE, -2, -1, "done"))
    story.erased("one")


@spoils("stale", "'fact', number=1")
def the_old_version_is_recalled(story):
    story.recall.entries.append(Entry(FACT, ("old",)))


@spoils("stale", "'guess'")
def a_descendant_is_recalled(story):
    story.recall.entries.append(Entry(GUESS, ("guessed",)))


@spoils("stale", "'fact', number=1")
def a_rebuilt_summary_quotes_the_old_words(story):
    story.recall.entries.append(Entry(Version("summary", 2), ("old",), (FIXED,), summary=True))


@spoils("stale", "'fact', number=1")
def the_block_of_text_has_the_old_words(story):
    story.recall.block.append("old")


@spoils("stale", "'one'")
def a_cleared_record_is_recalled(story):
    story.does("clear", targets=["one"])
    story.records["one"].status = "cleared"
    story.does("recall", entries=[Entry(ONE, ("first",))])


@spoils("stale", "'one'")
def an_erased_scope_is_recalled(story):
    story.does("erase_scope")
    story.erased(*story.records)
    story.does("recall", entries=[Entry(ONE, ("first",))])


@spoils("foreign", "the words theirs")
def the_words_of_another_tenant_are_recalled(story):
    story.write("write", {"theirs": Version("theirs", 1)}, ALICE._replace(tenant="cedar"))
    story.does("recall", block=["theirs"])


@spoils("foreign", "names theirs")
def the_record_of_another_person_is_named(story):
    story.write("write", {"theirs": Version("theirs", 1)}, ALICE._replace(owner="bob"))
    story.does("recall", omitted=["theirs"])


@spoils("lost job", "is running")
def a_job_never_ends(story):
    story.jobs["other"] = Job("repair", "running")


@spoils("lost job", "is failed")
def a_job_fails(story):
    story.jobs["other"] = Job("embed", "failed")


@spoils("lost job", "left no summary")
def an_acknowledged_job_is_gone(story):
    del story.jobs["job"]


@spoils("lost job", "nothing that it read changed")
def a_job_is_cancelled_without_cause(story):
    story.does("summarise", targets=["one"], job="other")
    story.jobs["other"] = Job("summarise", "cancelled")


@spoils("lost job", "never rebuilt")
def a_summary_stays_stale(story):
    del story.records["summary"].revisions[2]
    story.revise(SUMMARY, ("old",), [FACT])
    story.records["summary"].status = "stale"


@spoils("lost job", "never rebuilt")
def a_summary_lacks_a_source_that_came_back(story):
    story.records["summary"].sources.append("one")


@spoils("lost job", "never embedded")
def a_record_has_no_vector(story):
    story.records["one"].embedded = False


@spoils("half-made", "only part of")
def an_unanswered_batch_is_partly_stored(story):
    story.write("batch", {"a": Version("a", 1), "b": Version("b", 1)}, outcome="unknown")
    del story.records["b"]


@spoils("half-made", "not all that it named")
def an_unanswered_erasure_is_partly_made(story):
    story.does("erase", outcome="unknown", targets=["one", "two"])
    story.erased("one")


@spoils("half-made", "refused, and yet made")
def a_refused_write_is_stored(story):
    story.write("write", {"late": Version("late", 1)}, outcome="refused")


@spoils("half-made", "made twice")
def a_retry_is_stored_again(story):
    story.records["again"] = Record(ALICE, revisions={1: Revision(("first",))})


@spoils("half-made", "never committed")
def a_recall_shows_what_was_rolled_back(story):
    story.recall.omitted.append("ghost")


@spoils("half-made", "active, though a parent has changed")
def a_correction_misses_a_descendant(story):
    story.records["guess"].status = "active"


@spoils("half-made", "stale, though no parent has changed")
def only_the_marking_is_made(story):
    story.records["guess"].revisions[1].parents = [FIXED]


@spoils("half-made", "holds erased words")
def an_erasure_misses_a_copy(story):
    story.does("erase", targets=["one"])
    story.erased("one")
    story.revise(TWO, ("second", "first"))


@pytest.mark.parametrize(("spoil", "kind", "saying"), SPOILERS)
def test_it_catches(spoil, kind, saying):
    story = Story()
    spoil(story)
    assert {each.kind for each in story.found()} == {kind}
    assert any(saying in each.detail for each in story.found())


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        ({"head_version": 1}, "wrong head"),
        ({"audited_corrections": 0}, "audit log"),
        ({"revisions": {2: Revision(("new",))}}, "lacks a version"),
        ({"revisions": {1: Revision(("old",)), 2: Revision(("new",), [], 1)}}, "lost a link"),
        ({"status": "erased"}, "keeps a revision"),
        ({"status": "erased"}, "without a receipt"),
    ],
)
def test_it_catches_a_record_whose_rows_disagree(change, saying):
    story = Story()
    vars(story.records["fact"]).update(change)
    assert any(each.kind == "half-made" and saying in each.detail for each in story.found())


def test_it_catches_damage_wrong_counts_and_a_500():
    story = Story()
    story.state.counts[ALICE] = (5, 5)
    story.batch.answers = ["no answer", "503 database_unavailable", "201"]
    assert story.found() == []
    story.state.counts[ALICE] = (5, 4)
    story.state.damage = ["a page is missing"]
    story.batch.answers = ["500", "503", "201"]
    assert Counter(each.kind for each in story.found()) == {"half-made": 2, "bad answer": 2}


def test_every_kind_of_violation_has_its_case():
    assert {each.values[1] for each in SPOILERS} | {"bad answer"} == set(KINDS)


def test_a_recall_that_overlaps_a_change_may_give_either_version():
    story = Story()
    story.recall.began = story.correction.began
    assert story.found() == []
    story.recall.entries[0] = Entry(FACT, ("old",))
    assert story.found() == []


def test_an_unanswered_operation_may_be_made_in_full_or_not_at_all():
    story = Story()
    story.does("batch", outcome="unknown", marks=["a", "b"])
    story.write("batch", {"c": Version("c", 1), "d": Version("d", 1)}, outcome="unknown")
    story.does("erase", outcome="unknown", targets=["one", "two"])
    assert story.found() == []
    story.erased("one", "two")
    assert story.found() == []


def test_an_erasure_may_take_all_that_was_ever_drawn_from_its_target():
    story = Story()
    story.does("erase", targets=["fact"])
    story.erased("fact", "guess", "summary")
    assert story.found() == []


@pytest.mark.parametrize(
    ("parent", "also_erased", "unexplained"),
    [(TWO, [], []), (ONE, [], ["unseen"]), (TWO, ["one"], ["one"])],
    ids=["drawn from the target", "drawn from another record", "a known record goes too"],
)
def test_an_erasure_may_take_what_an_unanswered_write_drew_from_its_target(parent, also_erased, unexplained):
    story = Story()
    story.write("derive", {"unheard": Version("unseen", 1)}, outcome="unknown", parents=[parent])
    story.does("erase", targets=["two"])
    story.erased("two", "unseen", *also_erased)
    assert [each.detail.split()[0] for each in story.found()] == unexplained


def test_the_shared_scope_of_the_same_purpose_is_not_foreign():
    story = Story()
    story.write("write", {"ours": Version("ours", 1)}, ALICE.shared)
    story.does("recall", entries=[Entry(Version("ours", 1), ("ours",))])
    assert story.found() == []


@pytest.mark.long
def test_the_checker_imports_nothing_from_the_service():
    listing = "import sys, benchmarks.fault_checker; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert "benchmarks.fault_promises" in modules
    assert not {name.partition(".")[0] for name in modules} & {"accounts", "memoryapp", "gate", "django", "wellkept"}
