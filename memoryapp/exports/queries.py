"""Reading all that a person owns, a batch at a time. Each batch checks access afresh."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.models import KeyKind
from memoryapp.access.contexts import own_contexts
from memoryapp.access.records import is_hidden, readable
from memoryapp.activity.queries import own_activity
from memoryapp.common.choices import ProposalAction, ProposalStatus, Status
from memoryapp.common.sql import given_filters, in_ids
from memoryapp.exports.format_v1 import ExportedRecord, Version
from memoryapp.models import Dependency, Proposal, Recipe, Record, Revision
from memoryapp.review.blockers import overtaken

BATCH = 200
Json = dict[str, Any]


def owned(actor: Actor, purpose: str | None, ids: Sequence[UUID] | None) -> QuerySet[Record]:
    records = readable(actor).filter(given_filters(purpose=purpose), owner_id=actor.require_owner().id)
    return records if ids is None else records.filter(id__in=in_ids(ids))


def exported_records(actor: Actor, records: QuerySet[Record], purposes: Sequence[str]) -> Iterator[Json]:
    """Yield records in the order of writing, holding only one scope's ids at a time."""
    for purpose in purposes:
        ids = list(records.filter(purpose=purpose).order_by("position").values_list("id", flat=True))
        for start in range(0, len(ids), BATCH):
            yield from _batch(actor, list(owned(actor, None, ids[start : start + BATCH]).order_by("position")))


def _batch(actor: Actor, records: list[Record]) -> Iterator[Json]:
    ids = in_ids(record.id for record in records)
    revisions = Revision.objects.filter(record_id__in=ids, version__isnull=False)
    revisions = revisions.exclude(is_hidden(actor, "id", "record__purpose")).select_related("editor", "editor_key")
    found = list(revisions.order_by("version"))
    bases, recipes = _bases(found), _recipes(actor, records)
    versions: dict[UUID, list[Json]] = defaultdict(list)
    for revision in found:
        versions[revision.record_id].append(_version(actor, revision, bases[revision.id]))
    for record in records:
        if theirs := [version for version in versions[record.id] if version["version"] <= record.version]:
            yield _fields(ExportedRecord, record, kept_current=recipes.get(record.id), versions=theirs)


def waiting_corrections(actor: Actor, records: QuerySet[Record]) -> Iterator[Json]:
    waiting = Proposal.objects.filter(record__in=records, action=ProposalAction.CORRECT, status=ProposalStatus.PENDING)
    ids = list(waiting.exclude(overtaken()).order_by("created_at").values_list("revision_id", flat=True))
    for start in range(0, len(ids), BATCH):
        revisions = Revision.objects.filter(
            id__in=in_ids(ids[start : start + BATCH]), record__in=owned(actor, None, None)
        )
        revisions = revisions.exclude(is_hidden(actor, "id", "record__purpose")).select_related(
            "record", "editor", "editor_key"
        )
        found = list(revisions.order_by("created_at"))
        bases = _bases(found)
        for revision in found:
            version = _version(actor, revision, bases[revision.id]) | {"version": revision.record.version + 1}
            yield {"record": revision.record_id, "version": version}


def _fields(shape: type[ExportedRecord | Version], row: Record | Revision, **given: object) -> Json:
    return {
        name: given[name] if name in given else getattr(row, name) for name in shape.model_fields if name != "waiting"
    }


def _version(actor: Actor, revision: Revision, bases: list[Json]) -> Json:
    said_at = None if revision.undated else revision.said_at
    agent = revision.editor_key if revision.editor_key and revision.editor_key.kind == KeyKind.AGENT else None
    return _fields(
        Version,
        revision,
        source={"ref": revision.source_ref, "speaker": revision.speaker, "at": said_at, "quote": revision.quote},
        editor=agent.name if agent else revision.editor.handle if revision.editor else None,
        by_owner=revision.editor_id == actor.person_id and not agent,
        depends_on=bases,
    )


def _bases(revisions: list[Revision]) -> dict[UUID, list[Json]]:
    edges = Dependency.objects.filter(
        revision_id__in=in_ids(revision.id for revision in revisions if revision.parent_count)
    )
    rows = edges.order_by("id").values_list(
        "revision_id", "parent_id", "parent_version", "parent__owner_id", "parent_revision__created_at"
    )
    bases: dict[UUID, list[Json]] = defaultdict(list)
    for revision_id, parent_id, version, owner_id, made in rows:
        bases[revision_id].append({"id": parent_id, "version": version, "shared": owner_id is None, "created_at": made})
    return bases


def _recipes(actor: Actor, records: list[Record]) -> dict[UUID, Json]:
    kept = Recipe.objects.filter(record_id__in=in_ids(record.id for record in records))
    recipes: dict[UUID, Json] = {recipe.record_id: {"sources": [], "max_tokens": recipe.max_tokens} for recipe in kept}
    sources = Record.objects.filter(wanted_by__in=list(recipes), owner_id=actor.person_id).exclude(status=Status.ERASED)
    for summary_id, source_id in sources.order_by("position").values_list("wanted_by", "id"):
        recipes[summary_id]["sources"].append(source_id)
    return recipes


def queries(actor: Actor, purpose: str | None) -> Iterator[Json]:
    asked = own_contexts(actor).filter(given_filters(purpose=purpose), query__isnull=False)
    return _oldest_first(asked.values("id", "purpose", "query", "conversation", "applies_to", "created_at"))


def activity(actor: Actor, purpose: str | None) -> Iterator[Json]:
    events = own_activity(actor).filter(given_filters(purpose=purpose))
    fields = ("id", "purpose", "action", "subject", "count", "via", "created_at")
    for row in _oldest_first(events.values(*fields, "person__handle", "key__name")):
        yield {name: row[name] for name in fields} | {"person": row["person__handle"], "key": row["key__name"]}


def _oldest_first(rows: QuerySet[Any, Any]) -> Iterator[Json]:
    """Yield rows in batches, so that no cursor stays open while a slow client reads."""
    later = Q()
    while batch := list(rows.filter(later).order_by("created_at", "id")[:BATCH]):
        yield from batch
        at, last = batch[-1]["created_at"], batch[-1]["id"]
        later = Q(created_at__gte=at) & (Q(created_at__gt=at) | Q(id__gt=last))
