"""Whether a model's text says again what a person corrected, cleared, erased or turned down."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from uuid import UUID

from django.db.models import F, Q

from memoryapp.changes import fingerprints, restatements
from memoryapp.changes.matches import Fact
from memoryapp.common.choices import Kind, Origin, ProposalAction, ProposalStatus, Status
from memoryapp.models import Fingerprint, Proposal, Revision
from memoryapp.text import vocabulary
from memoryapp.text.gists import gists_within
from memoryapp.text.terms import terms

FLAG = "removed_before"


def brings_back(scope_id: UUID, text: str, *, models: bool) -> bool:
    """Compare it by meaning with words that are still in a history, and by its gists with those that were erased."""
    removed = Fingerprint.objects.filter(scope_id=scope_id).exists()
    if removed and fingerprints.removed_at(scope_id, gists_within(text)):
        return True
    return PastFacts(chain(taken_back(scope_id) if removed else (), _turned_down(scope_id))).stated_in(
        text, models=models
    )


class PastFacts:
    """Facts that no longer hold, by their telling terms."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self._by_term: dict[str, list[Fact]] = defaultdict(list)
        for fact in facts:
            for term in set(terms(fact.text)) - vocabulary.LIGHT:
                self._by_term[term].append(fact)

    def stated_in(self, text: str, *, models: bool) -> bool:
        facts = dict.fromkeys(fact for term in terms(text) for fact in self._by_term.get(term, ()))
        return restatements.states_any(text, list(facts), models=models)


def taken_back(scope_id: UUID) -> Iterator[Fact]:
    cleared = Q(record__status=Status.CLEARED)
    # A model rewrites its own working notes all the time, and that takes nothing back.
    own_notes = Q(record__kind=Kind.WORKING, record__head__origin=Origin.MODEL)
    replaced = Q(version__lt=F("record__version")) & ~own_notes
    revisions = Revision.objects.filter(cleared | replaced, record__scope_id=scope_id, version__isnull=False)
    revisions = revisions.exclude(record__kind=Kind.SUMMARY).exclude(record__kind=Kind.MESSAGE, origin=Origin.MODEL)
    rows = list(revisions.values_list("record_id", "text", "record__head__text", "record__status"))
    # What an edit in a chat replaced is cleared too. That says nothing against its words, and leaves no fingerprint.
    barred = fingerprints.removed_at(scope_id, {new for _, _, new, status in rows if status == Status.CLEARED})
    for record_id, old, new, _ in rows:
        if new in barred or old != new:
            yield Fact(record_id, old, None if new in barred else new)


def _turned_down(scope_id: UUID) -> Iterator[Fact]:
    rejected = Proposal.objects.filter(
        record__scope_id=scope_id, status=ProposalStatus.REJECTED, record__head__isnull=False
    )
    for record_id, action, standing, proposed in rejected.values_list(
        "record_id", "action", "record__head__text", "revision__text"
    ):
        if action == ProposalAction.CREATE:
            yield Fact(record_id, standing)
        elif proposed:
            yield Fact(record_id, proposed, standing)
