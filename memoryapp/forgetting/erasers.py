"""Each store that can hold a person's words, and its eraser. A test fails on a text field that none covers."""

import logging
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Model, Q

from memoryapp.changes.plan import copies_of
from memoryapp.common.sql import in_ids
from memoryapp.forgetting import sentences
from memoryapp.models import (
    Context,
    Dependency,
    Embedding,
    Exchange,
    Grant,
    Proposal,
    Receipt,
    Recipe,
    Record,
    Revision,
    Withholding,
)
from memoryapp.records.draft import PLAIN_FIELDS, SOURCE_FIELDS
from memoryapp.slices.steps import Step

logger = logging.getLogger(__name__)

COPIES = "quotes and earlier summaries"
SCRUB_SECONDS = 30
# A checkpoint keeps writers out while it waits for readers, so each try is brief, and the pauses between them grow.
TRY_MS, FIRST_PAUSE, LONGEST_PAUSE = 50, 0.02, 1.0


@dataclass(frozen=True)
class Erasure:
    """What is to go. Of `records`, those that a hold keeps are not in `destroyed`."""

    records: Collection[UUID] = ()
    destroyed: Collection[UUID] = ()
    # Contexts that lose their words, and those of them that lose their conversation too.
    contexts: Collection[UUID] = ()
    unnamed: Collection[UUID] = ()
    # For rows that belong to a person and a purpose: those whose whole scope goes.
    entire: Q = field(default_factory=lambda: Q(pk__in=[]))
    emptied_scopes: Collection[UUID] = ()
    # The withholdings whose words go, and whether exact copies of all these words go from the rest of their scopes.
    sentences: Collection[UUID] = ()
    copies: bool = False
    # An eraser may add to what it says remains.
    receipt: Receipt | None = None


@dataclass(frozen=True)
class Eraser:
    store: str
    model: type[Model]
    fields: tuple[str, ...]
    erase: Callable[[Erasure], int]


ERASERS: list[Eraser] = []
Erase = Callable[[Erasure], int]
# For stores with many rows to a scope. Given the scopes that lose records and those that go altogether, each returns
# steps that do the bulk of its eraser's work ahead of it, with the name of their store.
AHEAD: list[Callable[[Collection[UUID], Collection[UUID]], Iterable[tuple[str, Step]]]] = []


def eraser(store: str, model: type[Model], *fields: str) -> Callable[[Erase], Erase]:
    """Declare the function that empties these fields. It returns how many rows it reached."""

    def register(erase: Erase) -> Erase:
        ERASERS.append(Eraser(store, model, fields, erase))
        return erase

    return register


def run(erasure: Erasure) -> list[str]:
    """Empty every store, the database's own log included, and name those that held something."""
    transaction.on_commit(scrub, robust=True)
    return empty(erasure)


def empty(erasure: Erasure) -> list[str]:
    return list(dict.fromkeys([each.store for each in ERASERS if each.erase(erasure)]))


def scrub() -> None:
    """Truncate SQLite's write-ahead log, which keeps the old pages of what was deleted."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    deadline, pause = time.monotonic() + SCRUB_SECONDS, FIRST_PAUSE
    while not _truncate_log():
        if time.monotonic() > deadline:
            logger.warning("The database was too busy to truncate its log. Retention will try again.")
            return
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


def _truncate_log() -> bool:
    with connection.cursor() as cursor:
        # This copies most of the log, and keeps no writer out.
        cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        [usual_ms] = cursor.execute("PRAGMA busy_timeout").fetchone()
        with connection.turn():  # type: ignore[attr-defined]
            cursor.execute(f"PRAGMA busy_timeout = {TRY_MS}")
            try:
                return not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                cursor.execute(f"PRAGMA busy_timeout = {usual_ms}")


@eraser("proposals", Proposal)
def _proposals(erasure: Erasure) -> int:
    """Delete the records' proposals, and the proposed corrections that were drawn from them."""
    drawn = Dependency.objects.filter(parent_id__in=in_ids(erasure.records), revision__version=None)
    drafts = Revision.objects.filter(id__in=in_ids(drawn.values_list("revision_id", flat=True))).delete()[0]
    return drafts + Proposal.objects.filter(record_id__in=in_ids(erasure.records)).delete()[0]


@eraser(COPIES, Revision)
def _copies(erasure: Erasure) -> int:
    return sentences.destroy_copies(copies_in(erasure)) if erasure.copies else 0


def copies_in(erasure: Erasure) -> list[sentences.Copy]:
    cut = Withholding.objects.filter(id__in=in_ids(erasure.sentences)).values_list("record_id", flat=True)
    records = Record.objects.filter(id__in=in_ids({*erasure.destroyed, *cut}), owner__isnull=False)
    copies = copies_of(erasure.destroyed, sentences.words_of(erasure.sentences))
    return sentences.find_copies(set(records.values_list("scope_id", flat=True)), copies) if copies else []


@eraser("sentences", Withholding, "digest")
def _sentences(erasure: Erasure) -> int:
    Withholding.objects.filter(record_id__in=in_ids(erasure.records)).delete()
    return sentences.destroy(erasure.sentences)


@eraser("search index", Embedding, "vector", "analysis")
def _vectors(erasure: Erasure) -> int:
    """Delete the vectors and terms. Each process drops its own copy when it next reads their scope."""
    Embedding.objects.filter(record_id__in=in_ids(erasure.records)).delete()
    return len(erasure.records)


@eraser("records", Record, "conversation", "tags", "document", "content_digest", "key_digest")
def _records(erasure: Erasure) -> int:
    Recipe.objects.filter(record_id__in=in_ids(erasure.records)).delete()
    Recipe.sources.through.objects.filter(record_id__in=in_ids(erasure.records)).delete()
    destroyed = Record.objects.filter(id__in=in_ids(erasure.destroyed))
    return destroyed.update(head=None, conversation=None, tags=[], document=None, context=None)


@eraser("revisions", Revision, *PLAIN_FIELDS, *SOURCE_FIELDS.values(), "reason")
def _revisions(erasure: Erasure) -> int:
    destroyed = in_ids(erasure.destroyed)
    Dependency.objects.filter(parent_id__in=destroyed).delete()
    return Revision.objects.filter(record_id__in=destroyed).only("id").delete()[0]


@eraser("queries", Context, "query", "applies_to", "conversation")
def _queries(erasure: Erasure) -> int:
    Context.objects.filter(id__in=in_ids(erasure.unnamed)).update(conversation=None, forgotten=True)
    kept = Q(query__isnull=False) | Q(applies_to__isnull=False)
    return Context.objects.filter(kept, id__in=in_ids(erasure.contexts)).update(query=None, applies_to=None)


@eraser("payloads and replies", Exchange, "request", "reply")
def _payloads(erasure: Erasure) -> int:
    kept = Q(request__isnull=False) | Q(reply__isnull=False)
    return Exchange.objects.filter(kept, context_id__in=in_ids(erasure.contexts)).update(request=None, reply=None)


@eraser("grants", Grant, "conversation")
def _grants(erasure: Erasure) -> int:
    return Grant.objects.filter(erasure.entire).delete()[0]
