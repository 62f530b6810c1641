"""Destroying single sentences. A marker stands in their place, and is itself withheld."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryapp.access import manifests
from memoryapp.changes import withholding
from memoryapp.changes.matches import Basis
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.models import Embedding, Record, Revision, Withholding
from memoryapp.records.turns import tool_calls
from memoryapp.search import embedder
from memoryapp.text import spans
from memoryapp.text.normalise import plain

MARKER = "[erased]"
WORDED = ["text", "quote", "reason", "qualifications", "metadata", "value"]
# A revision, and the spans of its text that are copies. With none, the copy is in its quote.
Copy = tuple[UUID, list[spans.Span]]


def words_of(ids: Collection[UUID]) -> list[str]:
    return [words for rows in _by_record(ids).values() for words in _words(rows)]


def destroy(ids: Collection[UUID]) -> int:
    """Destroy the words of these withholdings, in their version and in those before it."""
    by_record = _by_record(ids)
    for record, rows in by_record.items():
        version, taken = rows[0].version, spans.merged((row.start, row.end) for row in rows)
        words = _words(rows)
        _forget_quotes(record, words)
        for revision in record.revisions.filter(Q(version__lte=version) | Q(version=None)):
            if revision.version == version:
                _cut(revision, taken)
            elif found := spans.Copies(words).in_text(revision.text):
                _cut(revision, found)
            elif any(row.basis != Basis.EXACT for row in rows):
                # It may put the same thing in other words.
                _cut(revision, [(0, len(revision.text))])
        _shift(record.withholdings.filter(version=version), taken, {row.id for row in rows})
    records = list(Record.objects.filter(id__in=in_ids(record.id for record in by_record)).select_related("head"))
    if records:
        withholding.sum_up(records)
        cut_ids = in_ids(record.id for record in records)
        Record.objects.filter(id__in=cut_ids).update(content_digest=None)
        Embedding.objects.filter(record_id__in=cut_ids).delete()
        # Their offsets were of the old text. These take nothing, and never equal the record's own.
        manifests.set_withheld_spans([record.id for record in records], "0-0")
    for scope in {record.scope for record in records} if embedder.model_name() != embedder.NO_MODEL else ():
        jobs.enqueue_once(scope, "embed", timezone.now())
    return len(records)


def find_copies(scope_ids: Collection[UUID], copies: spans.Copies) -> list[Copy]:
    """Find exact copies in the scopes' quotes, and in what summaries said before. `destroy` does the rest."""
    revisions = Revision.objects.filter(record__scope_id__in=in_ids(scope_ids)).exclude(record__status=Status.ERASED)
    quotes = revisions.exclude(quote=None).values_list("id", "quote")
    earlier = revisions.filter(record__kind=Kind.SUMMARY, head_of=None).values_list("id", "text")
    quoted: list[Copy] = [(row_id, []) for row_id, quote in quotes.iterator() if copies.in_text(quote or "")]
    return sorted([*quoted, *((row_id, list(found)) for row_id, text in earlier if (found := copies.in_text(text)))])


def destroy_copies(found: Sequence[Copy]) -> int:
    Revision.objects.filter(id__in=in_ids(row_id for row_id, taken in found if not taken)).update(quote=None)
    cut = {row_id: taken for row_id, taken in found if taken}
    for revision in Revision.objects.filter(id__in=in_ids(cut)):
        _cut(revision, cut[revision.id])
    return len(found)


def _by_record(ids: Collection[UUID]) -> dict[Record, list[Withholding]]:
    rows = defaultdict(list)
    for row in Withholding.objects.filter(id__in=in_ids(ids)).select_related("record") if ids else ():
        rows[row.record].append(row)
    return {record: [row for row in theirs if row.version == theirs[0].version] for record, theirs in rows.items()}


def _words(rows: Sequence[Withholding]) -> list[str]:
    text = rows[0].record.revisions.get(version=rows[0].version).text
    return [
        text[row.start : row.end] for row in rows if rows[0].record.kind != Kind.SUMMARY or row.basis != Basis.SOURCE
    ]


def _forget_quotes(record: Record, words: Sequence[str]) -> None:
    for revision in Revision.objects.filter(dependencies__parent=record).exclude(quote=None):
        quote = plain(revision.quote or "")
        if any(quote in plain(gone) or plain(gone) in quote for gone in words):
            Revision.objects.filter(id=revision.id).update(quote=None)


def _cut(revision: Revision, taken: Sequence[spans.Span]) -> None:
    left = revision.without(spans.encode(taken))
    revision.text = MARKER.join(spans.around(revision.text, taken))
    revision.quote, revision.reason, revision.metadata, revision.qualifications = None, None, {}, left.qualifications
    # A tool's result keeps the id of the call that it answers.
    if not (isinstance(revision.value, dict) and set(revision.value) == {"tool_call_id"}):
        revision.value = revision.value if left.text and tool_calls(revision.value) else None
    revision.save(update_fields=WORDED)


def _shift(rows: QuerySet[Withholding], taken: Sequence[spans.Span], done: Collection[UUID]) -> None:
    """Move a text's withholdings to where their words, or the markers for them, now are."""
    for row in rows:
        inside = any(start <= row.start and row.end <= end for start, end in taken)
        if inside and row.id not in done and not row.erased:
            row.delete()
            continue
        row.start, row.end = spans.moved((row.start, row.end), taken, MARKER)
        row.destroyed |= row.id in done
        row.save(update_fields=["start", "end", "destroyed"])
