"""Bringing back the records of Wellkept's own export, with their versions and what they rest on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from graphlib import TopologicalSorter
from typing import Any
from uuid import UUID, uuid5

from accounts.actor import Actor
from accounts.inputs import parse
from accounts.rows import insert, update
from memoryapp.changes import fingerprints
from memoryapp.common.choices import DERIVED_KINDS, Kind, Origin, Status
from memoryapp.common.sql import in_ids
from memoryapp.conversations import dedupe
from memoryapp.exports.format_v1 import ExportedParent, ExportedRecord, Version
from memoryapp.jobs import queue as jobs
from memoryapp.models import Dependency, Recipe, Record, Revision, Scope, SeenMessage
from memoryapp.records import prepare, propose, store
from memoryapp.records.review_policy import UNSUPPORTED
from memoryapp.records.store import Draft
from memoryapp.records.turns import Turn
from memoryapp.scopes import guards
from memoryapp.scopes.queries import ScopePair
from memoryapp.text.normalise import plain


@dataclass
class Copy:
    """A record of the file as it stands in this scope, with its versions by number. A new one has its `whole`."""

    record: Record
    revisions: dict[int | None, Revision] = field(default_factory=dict)
    whole: ExportedRecord | None = None


def _locate(scope: Scope, ids: Iterable[UUID]) -> tuple[dict[UUID, Record], dict[UUID, UUID]]:
    """The records that are here, and new ids for the others.

    A copy's id follows from the original's, so nothing more need be kept to know it again. An erased copy keeps its
    id, and the next follows from that.
    """
    here: dict[UUID, Record] = {}
    free: dict[UUID, UUID] = {}
    trying, originals = {each: each for each in ids}, True
    while trying:
        rows = Record.objects.filter(id__in=in_ids(trying.values()))
        found = {record.id: record for record in rows if record.scope_id == scope.id}
        for given, tried in trying.items():
            if tried in found and found[tried].status != Status.ERASED:
                here[given] = found[tried]
            elif tried not in found and not originals:
                free[given] = tried
        left = [each for each in trying if each not in here and each not in free]
        trying, originals = {each: uuid5(scope.id, str(trying[each])) for each in left}, False
    return here, free


def add_exported(actor: Actor, pair: ScopePair, wholes: list[dict[str, Any]], now: datetime) -> int:
    """Add those that the scope lacks, and say how many. Call it under the scope's lock, with what the reader passed."""
    scope = pair.scope(shared=False)
    given = _without_removed_words(scope, [parse(ExportedRecord, each) for each in wholes])
    here, free = _locate(scope, {each for whole in given for each in (whole.id, *_named(whole))})
    private = {name for name in {whole.conversation for whole in given} if guards.is_private(scope, name)}
    new = {each.id: each for each in given if each.id in free and each.conversation not in private}
    copies = _standing(here, {each for whole in new.values() for each in _named(whole)})
    copies |= {each.id: _copy(actor, scope, each, free[each.id], now) for each in new.values()}
    parents_first = TopologicalSorter({key: [each.id for each in new[key].head.depends_on] for key in new})
    for key in parents_first.static_order():
        if key in new:
            _settle(copies[key].record, new[key], copies)
    added = [copies[key] for key in new]
    _save(scope, new, copies, now)
    waiting = [each.record for each in added if each.record.status == Status.PROPOSED]
    propose.propose(scope, [propose.new_proposal(actor, pair, each, "create", None, now) for each in waiting], now)
    _keep_current(scope, new, copies, now)
    _bar_removed_words(added, now)
    _note_turns(scope, [each.record for each in added])
    return len(added)


def _without_removed_words(scope: Scope, wholes: list[ExportedRecord]) -> list[ExportedRecord]:
    """What was removed here does not come back as an earlier version either."""
    removed = fingerprints.removed_at(scope.id, {each.text for whole in wholes for each in whole.versions[:-1]})
    for whole in wholes:
        whole.versions[:-1] = [each for each in whole.versions[:-1] if each.text not in removed]
    return wholes


def _named(whole: ExportedRecord) -> set[UUID]:
    parents = {parent.id for version in whole.versions for parent in version.depends_on}
    return parents.union(whole.kept_current.sources if whole.kept_current else ())


def _standing(here: dict[UUID, Record], wanted: set[UUID]) -> dict[UUID, Copy]:
    copies = {given: Copy(record) for given, record in here.items() if given in wanted}
    by_record: dict[UUID, dict[int | None, Revision]] = defaultdict(dict)
    revisions = Revision.objects.filter(record_id__in=in_ids(each.record.id for each in copies.values()))
    for revision in revisions.only("record_id", "version", "created_at"):
        by_record[revision.record_id][revision.version] = revision
    return {given: Copy(each.record, by_record[each.record.id]) for given, each in copies.items()}


def _copy(actor: Actor, scope: Scope, whole: ExportedRecord, record_id: UUID, now: datetime) -> Copy:
    fields = whole.model_dump(include={"kind", "status", "cleared_from", "conversation", "pinned", "tags", "withheld"})
    record = store.new_record(scope, now=now, id=record_id, version=whole.head.version, **fields)
    record.created_at, record.updated_at = min(whole.created_at, now), min(whole.updated_at, now)
    return Copy(record, {each.version: _revision(actor, record, each, now) for each in whole.versions}, whole)


def _revision(actor: Actor, record: Record, version: Version, now: datetime) -> Revision:
    """A file cannot put words in the name of anyone here but its importer, so any other editor is only noted."""
    fields = version.model_dump(include={*prepare.PLAIN_FIELDS, "version", "origin", "flags", "change", "reason"})
    fields |= {name: getattr(version.source, given) for given, name in prepare.SOURCE_FIELDS.items()}
    revision = Revision(record=record, created_at=min(version.created_at, now), **fields)
    revision.said_at, revision.undated = version.source.at or now, version.source.at is None
    revision.speaker = version.source.speaker or prepare.default_speaker(actor, version.origin)
    if version.by_owner:
        revision.editor_id = actor.person_id
    elif version.editor and version.editor != revision.speaker:
        revision.metadata = version.metadata | {"edited_by": version.editor}
    return revision


def _resolve(basis: ExportedParent, copies: dict[UUID, Copy]) -> Revision | None:
    parent = None if basis.shared else copies.get(basis.id)
    revision = parent.revisions.get(basis.version) if parent else None
    if parent and revision and (parent.whole or revision.created_at == basis.created_at):
        return revision
    return None


def _settle(record: Record, whole: ExportedRecord, copies: dict[UUID, Copy]) -> None:
    """Take out of use a record that has lost something it rested on, or whose sources have moved on."""
    bases = whole.head.depends_on
    lost = any(_resolve(basis, copies) is None for basis in bases)
    lost |= not bases and whole.kind in DERIVED_KINDS and whole.head.origin == Origin.MODEL
    if record.status == Status.ACTIVE and (lost or any(_moved_on(record, each, copies) for each in bases)):
        record.status = Status.STALE
    if lost and record.cleared_from == Status.ACTIVE:
        record.cleared_from = Status.STALE
    if lost and Status.PROPOSED in (record.status, record.cleared_from):
        copies[whole.id].revisions[whole.head.version].flags = list(dict.fromkeys([*whole.head.flags, UNSUPPORTED]))


def _moved_on(child: Record, basis: ExportedParent, copies: dict[UUID, Copy]) -> bool:
    parent = copies[basis.id].record
    withheld = parent.withheld and child.kind == Kind.SUMMARY
    return parent.status != Status.ACTIVE or parent.version != basis.version or withheld


def _save(scope: Scope, new: dict[UUID, ExportedRecord], copies: dict[UUID, Copy], now: datetime) -> None:
    """Each is added as a first version that rests on nothing, then given its past and its parents."""
    drafts = {key: Draft(copies[key].record, copies[key].revisions[new[key].head.version]) for key in new}
    store.add_records(scope, list(drafts.values()), now)
    earlier: list[Revision] = []
    edges: list[Dependency] = []
    changed: list[Draft] = []
    for key, whole in new.items():
        draft = drafts[key]
        for version in whole.versions:
            revision = copies[key].revisions[version.version]
            found = [(each, parent) for each in version.depends_on if (parent := _resolve(each, copies))]
            # An original and its copy can both be named, and be one record here.
            found = list({parent.record_id: (each, parent) for each, parent in found}.values())
            revision.version, revision.parent_count = version.version, len(found)
            edges += [_edge(revision, parent, each.version) for each, parent in found]
            if revision is draft.revision:
                draft.parents = [copies[each.id].record for each, _ in found]
            else:
                earlier.append(revision)
        if draft.parents or whole.head.version > 1:
            draft.record.version = whole.head.version
            changed.append(draft)
    for draft in changed:
        draft.record.content_digest = store.content_digest(draft)
    update([each.revision for each in changed], ["version", "parent_count"])
    update([each.record for each in changed], ["version", "content_digest"])
    insert(earlier)
    insert(edges)


def _edge(revision: Revision, parent: Revision, version: int) -> Dependency:
    ends = {"record_id": revision.record_id, "parent_id": parent.record_id}
    return Dependency(revision=revision, parent_revision=parent, parent_version=version, **ends)


def _keep_current(scope: Scope, new: dict[UUID, ExportedRecord], copies: dict[UUID, Copy], now: datetime) -> None:
    recipes = {key: whole.kept_current for key, whole in new.items() if whole.kept_current}
    for key, kept in recipes.items():
        recipe = Recipe.objects.create(record=copies[key].record, max_tokens=kept.max_tokens)
        recipe.sources.set({copies[each].record for each in kept.sources if each in copies})
    if recipes:
        jobs.enqueue_once(scope, "repair", now)


def _bar_removed_words(added: Sequence[Copy], now: datetime) -> None:
    """What was cleared or corrected there, no model brings back here."""
    removed = [each.record.current.id for each in added if each.record.cleared_from or each.record.withheld]
    fingerprints.leave(Revision.objects.filter(id__in=in_ids(removed)), now, for_good=True)
    replaced = [
        revision.id
        for each in added
        for revision in each.revisions.values()
        if each.record.kind != Kind.SUMMARY and plain(revision.text) != plain(each.record.current.text)
    ]
    fingerprints.leave(Revision.objects.filter(id__in=in_ids(replaced)), now)


def _note_turns(scope: Scope, records: Sequence[Record]) -> None:
    """So that an application which sends a conversation's transcript again adds only its new turns."""
    turns: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.kind == Kind.MESSAGE and record.conversation:
            turns[record.conversation].append(record)
    for conversation, theirs in turns.items():
        name = guards.conversation_digest(scope, conversation)
        last = SeenMessage.objects.filter(conversation=name).order_by("ordinal").last()
        rows = []
        for ordinal, record in enumerate(theirs, last.ordinal + 1 if last else 0):
            turn = Turn.stored(record.current.origin, record.current.text, record.current.value)
            content = dedupe.content_digest(scope, conversation, [turn])
            rows.append(SeenMessage(scope=scope, conversation=name, ordinal=ordinal, content=content, record=record))
        SeenMessage.objects.bulk_create(rows)
