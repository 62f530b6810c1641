"""Finding, in texts that a client kept, the sentences that were corrected, cleared or erased since."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from uuid import UUID

from django.db.models import Max

from memoryapp.changes import fingerprints, write_backs
from memoryapp.common.sql import in_ids
from memoryapp.models import Fingerprint, Scope, Withholding
from memoryapp.text import spans
from memoryapp.text.gists import gists_within
from memoryapp.text.secrets import redact
from memoryapp.text.sentences import sentence_spans
from memoryapp.text.statements import Statement


@dataclass(frozen=True)
class Passage:
    """`stored` says that Wellkept has this text, so every change has searched it already. `at` is when it was said."""

    text: str
    stored: bool = False
    at: datetime | None = None


def has_removals(scope: Scope) -> bool:
    return Fingerprint.objects.filter(scope=scope).exists() or Withholding.objects.filter(record__scope=scope).exists()


class Removed:
    """What is to go from each of some passages, worked out in a number of queries that does not grow with them."""

    def __init__(self, scope: Scope, passages: Collection[Passage]) -> None:
        self._scope = scope
        self._pieces = {passage.text: self._digested(passage.text) for passage in passages}
        digests = in_ids({digest for theirs in self._pieces.values() for digest in theirs.values()})
        gone = Fingerprint.objects.filter(digest__in=digests, for_good=True)
        self._gone: dict[UUID, datetime] = dict(gone.values_list("digest", "created_at"))
        self._withheld: dict[UUID | None, list[Withholding]] = {}
        for row in Withholding.objects.filter(digest__in=digests).select_related("record__head"):
            self._withheld.setdefault(row.digest, []).append(row)
        unsearched = {passage.text for passage in passages if self._is_unsearched(passage)}
        self._gists = {
            (text, span): gists_within(text[slice(*span)]) for text in unsearched for span in sentence_spans(text)
        }
        self._erased: Mapping[str, datetime] = fingerprints.removed_at(scope.id, set().union(*self._gists.values()))

    def _digested(self, text: str) -> dict[spans.Span, UUID]:
        pieces = {(0, len(text)), *sentence_spans(text)}
        return {span: fingerprints.digest(self._scope.id, redact(text[slice(*span)])) for span in pieces}

    def _is_unsearched(self, passage: Passage) -> bool:
        if passage.stored or self._last_removal is None:
            return False
        return passage.at is None or passage.at <= self._last_removal

    @cached_property
    def _last_removal(self) -> datetime | None:
        last: datetime | None = Fingerprint.objects.filter(scope=self._scope).aggregate(at=Max("created_at"))["at"]
        return last

    @cached_property
    def _past(self) -> write_backs.PastFacts:
        return write_backs.PastFacts(write_backs.taken_back(self._scope.id))

    def spans_in(self, passage: Passage) -> list[spans.Span]:
        found = [cut for span in self._pieces[passage.text] for cut in self._known(passage, span)]
        if self._is_unsearched(passage):
            found += [
                span
                for span in sentence_spans(passage.text)
                if not any(span[0] < end and start < span[1] for start, end in found)
                and self._restates(passage.text, span)
            ]
        return spans.merged(found)

    def _known(self, passage: Passage, span: spans.Span) -> list[spans.Span]:
        """Return what goes of a sentence, or of a whole text, that is known by its digest."""
        digest, words = self._pieces[passage.text][span], passage.text[slice(*span)]
        since = [row for row in self._withheld.get(digest, ()) if passage.at is None or passage.at <= row.created_at]
        gone = digest in self._gone and (passage.at is None or passage.at <= self._gone[digest])
        if not (since or gone) or (not spans.is_distinct(words) and Statement(words).trivial):
            return []
        clauses = [_words_of(row) for row in since]
        if gone or not all(clause and clause in words for clause in clauses):
            return [span]
        return [(start := span[0] + words.index(clause), start + len(clause)) for clause in clauses]

    def _restates(self, text: str, span: spans.Span) -> bool:
        if not self._erased.keys().isdisjoint(self._gists[text, span]):
            return True
        return self._past.stated_in(text[slice(*span)], models=False)


def _words_of(row: Withholding) -> str:
    record = row.record
    kept = record.head and record.version == row.version and not row.erased
    return record.current.text[row.start : row.end] if kept else ""
