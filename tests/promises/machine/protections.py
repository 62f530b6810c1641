"""Each protection: how to switch it off, a few of the machine's steps that need it, and what the machine then says."""

import sys
from dataclasses import dataclass, replace

from django.db.models.expressions import RawSQL

import memoryapp.project.api_urls  # noqa: F401 (so that every importer of a function is loaded before it is replaced)
from memoryapp import models
from memoryapp.access import freshness, graph, records, usable
from memoryapp.access.freshness import entries_of
from memoryapp.changes import apply, finding, restatements
from memoryapp.forgetting import erasers
from memoryapp.jobs import queue as jobs
from memoryapp.models import Scope
from memoryapp.records import guards, parents, review_policy
from memoryapp.records.queries import by_ids
from memoryapp.records.support import Findings
from memoryapp.review import blockers
from memoryapp.scopes.guards import is_private, refuse_if_capture_paused
from memoryapp.scopes.queries import ScopePair
from memoryapp.summaries.jobs import _check_sources, _inputs


@dataclass(frozen=True)
class Protection:
    stand_ins: dict  # By the function or property that each replaces.
    steps: list
    complaint: str

    def switch_off(self, monkeypatch):
        modules = [module for name, module in sys.modules.items() if name.startswith("memoryapp.")]
        for original, stand_in in self.stand_ins.items():
            for holder in (*modules, ScopePair):
                for name in [name for name, value in vars(holder).items() if value is original]:
                    monkeypatch.setattr(holder, name, stand_in)


def step(name, **arguments):
    return name, arguments


def giving(value):
    return lambda *_, **__: value


def _unchecked_parents(actor, pins, now):
    return list(by_ids(pin.id for pin in pins).values())


def _unchecked_context(actor, context_id, purpose, now):
    return entries_of([models.Context.objects.get(id=context_id)])[context_id]


def _review_only_corrections(write, *given, real=review_policy.verdict_on, **options):
    return real(write, *given, **options) if write.correction else review_policy.Verdict(True, Findings([]))


def _erase_all_but_queries(erasure, run=erasers.run):
    return run(replace(erasure, contexts=()))


# After `begin`, counting back: 0 is Alice's summary of 1 and 4, 1 her note, 2 and 3 the same for Bob,
# and 4 a shared record for her group. Context 0 is hers, and a job and a proposed correction wait on her summary.
# She has said one thing in her conversation, and was answered from that context.
CORRECT_HER_NOTE = step("correct", back=1)
ACCEPTED = "Accepted what should be refused as .*"

PROTECTIONS = {
    "access filter": Protection(
        {records.reachable_scopes: lambda actor: Scope.objects.filter(tenant_id=actor.tenant_id)},
        [step("read", who="bob", back=1)],
        ACCEPTED + "not_found",
    ),
    "group readers": Protection(
        {records.hidden_revisions: giving(RawSQL("SELECT id FROM memoryapp_revision WHERE 1 = 0", []))},
        [step("set_groups", who="alice", groups=())],
        "Recall for bob gave",
    ),
    "stale marking and ancestry check": Protection(
        {apply.apply_change: giving({}), usable._ancestry: giving(({}, True))},
        [CORRECT_HER_NOTE],
        "Recall for alice gave",
    ),
    "dates": Protection(
        {usable._outside_dates: giving(None)},
        [step("write", who="bob", dates=(None, 2)), step("derive", who="bob", picks=[0]), step("wait", hours=2)],
        "Recall for bob gave",
    ),
    "version check": Protection(
        {guards.check_version: giving(None)},
        [CORRECT_HER_NOTE, step("correct", back=1, behind=True)],
        ACCEPTED + "version_conflict",
    ),
    "parent check": Protection(
        {parents.pinned_parents: _unchecked_parents},
        [CORRECT_HER_NOTE, step("derive", who="alice", picks=[1], careless=True)],
        ACCEPTED + "stale_dependency",
    ),
    "context check": Protection(
        {freshness.require_current: _unchecked_context},
        [CORRECT_HER_NOTE, step("derive_from_context", back=0)],
        ACCEPTED + "stale_context",
    ),
    "job cancelling and input check": Protection(
        {jobs.cancel: giving(0), jobs.is_outdated: giving(False)},
        [step("correct", back=0), step("finish_summary", back=0)],
        "A job is done, and should be cancelled",
    ),
    "job access check": Protection(
        {_check_sources: lambda job, *_: _inputs(job)},
        [step("set_groups", who="alice", groups=()), step("finish_summary", back=0)],
        "A job is done, and should be cancelled",
    ),
    "approval's recheck": Protection(
        {blockers.obstacles: giving({})},
        [step("correct", back=0), step("approve", back=0)],
        ACCEPTED + "version_conflict",
    ),
    "erasure of descendants": Protection(
        {graph.ever_drawn_from: lambda ids, **_: set(ids)},
        [step("correct", back=0, picks=[]), step("erase", back=1)],
        "Recall for alice gave",
    ),
    "erasure of queries": Protection(
        {erasers.run: _erase_all_but_queries},
        [step("erase", back=1)],
        "Erased words are still stored: .*memoryapp_context",
    ),
    "fingerprints": Protection(
        {guards.refuse_removed: giving(None)},
        [CORRECT_HER_NOTE, step("offer_again", back=0)],
        ACCEPTED + "previously_removed",
    ),
    "review of model writes": Protection(
        {review_policy.verdict_on: _review_only_corrections},
        [step("write", who="alice", agent=True)],
        "A write is active, and should be proposed",
    ),
    "withholding": Protection(
        {finding.in_sources: lambda *_, **__: []},
        [step("take_back", who="alice", back=0, how="correct"), step("replay_transcript", who="alice", with_ids=False)],
        "History full for alice gave",
    ),
    "restatements": Protection(
        {restatements.stating: lambda *_, **__: []},
        [step("restate", who="alice", back=0, how="correct")],
        "A restatement gave",
    ),
    "private conversations": Protection(
        {is_private: giving(False)},
        [step("quote", who="alice", back=0), step("switch_remembering", who="alice"), step("chat", who="alice")],
        "should be skipped as .*not_remembered",
    ),
    "recall pause": Protection(
        {ScopePair.recall_paused: False},
        [step("pause", who="alice", what="recall")],
        "Recall for alice gave",
    ),
    "capture pause": Protection(
        {refuse_if_capture_paused: giving(None)},
        [step("pause", who="alice", what="capture"), step("write", who="alice")],
        ACCEPTED + "capture_paused",
    ),
}
