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
from memoryapp.access.usable import Link
from memoryapp.changes import fingerprints, withholding
from memoryapp.changes.matches import Basis, Match
from memoryapp.common.choices import DERIVED_KINDS, Kind, Origin, Status
from memoryapp.common.sql import in_ids
from memoryapp.conversations import dedupe
from memoryapp.exports.format_v1 import ExportedParent, ExportedRecord, Version
from memoryapp.jobs import queue as jobs
from memoryapp.models import Dependency, Recipe, Record, Revision, Scope, SeenMessage
from memoryapp.records.commit import commit, propose_corrections
from memoryapp.records.draft import PLAIN_FIELDS, SOURCE_FIELDS, Draft, default_speaker, edge, new_record
from memoryapp.records.support import UNSUPPORTED
from memoryapp.records.turns import Turn
from memoryapp.scopes import guards
from memoryapp.scopes.queries import ScopePair
from memoryapp.text import spans
from memoryapp.text.normalise import plain


@dataclass
class Copy:
    """A record of the file as it is in this scope, with its versions by number. A new one has its `exported`."""

    record: Record
    revisions: dict[int | None, Revision] = field(default_factory=dict)
    exported: ExportedRecord | None = None


def _locate(scope: Scope, ids: Iterable[UUID]) -> tuple[dict[UUID, Record], dict[UUID, UUID]]:
    """Return the records that are here, and new ids for the others.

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


def add_exported(actor: Actor, pair: ScopePair, records: list[dict[str, Any]], now: datetime) -> list[Record]:
    """Add and return those that the scope lacks. Call it under the scope's lock, with what the reader passed."""
    scope = pair.scope(shared=False)
    given = _without_removed_words(scope, [parse(ExportedRecord, each) for each in records])
    here, free = _locate(scope, {each for exported in given for each in (exported.id, *_named(exported))})
    private = {name for name in {exported.conversation for exported in given} if guards.is_private(scope, name)}
    new = {each.id: each for each in given if each.id in free and each.conversation not in private}
    copies = _already_here(here, {each for exported in new.values() for each in _named(exported)})
    copies |= {each.id: _copy(actor, scope, each, free[each.id], now) for each in new.values()}
    parents_first = TopologicalSorter({key: [each.id for each in new[key].head.depends_on] for key in new})
    for key in parents_first.static_order():
        if key in new:
            _settle(copies[key].record, new[key], copies)
    added = [copies[key] for key in new]
    commit(actor, pair, [_draft(new[key], copies) for key in new], now)
    withholding.add([match for copy in added for match in _withheld(copy.record)], "imported", now)
    _propose_corrections(actor, pair, new, copies, now)
    _keep_current(scope, new, copies, now)
    _bar_removed_words(added, now)
    _note_turns(scope, [each.record for each in added])
    return [copy.record for copy in added]


def _without_removed_words(scope: Scope, records: list[ExportedRecord]) -> list[ExportedRecord]:
    """Drop the earlier versions whose words were removed here."""
    removed = fingerprints.removed_at(scope.id, {each.text for exported in records for each in exported.versions[:-1]})
    for exported in records:
        exported.versions[:-1] = [each for each in exported.versions[:-1] if each.text not in removed]
    return records


def _named(exported: ExportedRecord) -> set[UUID]:
    parents = {parent.id for version in (*exported.versions, *exported.waiting) for parent in version.depends_on}
    return parents.union(exported.kept_current.sources if exported.kept_current else ())


def _already_here(here: dict[UUID, Record], wanted: set[UUID]) -> dict[UUID, Copy]:
    copies = {given: Copy(record) for given, record in here.items() if given in wanted}
    by_record: dict[UUID, dict[int | None, Revision]] = defaultdict(dict)
    revisions = Revision.objects.filter(record_id__in=in_ids(each.record.id for each in copies.values()))
    for revision in revisions.only("record_id", "version", "created_at"):
        by_record[revision.record_id][revision.version] = revision
    return {given: Copy(each.record, by_record[each.record.id]) for given, each in copies.items()}


def _copy(actor: Actor, scope: Scope, exported: ExportedRecord, record_id: UUID, now: datetime) -> Copy:
    fields = exported.model_dump(
        include={"kind", "status", "cleared_from", "conversation", "pinned", "tags", "withheld", "withheld_spans"}
    )
    record = new_record(scope, now=now, id=record_id, version=exported.head.version, **fields)
    record.created_at, record.updated_at = min(exported.created_at, now), min(exported.updated_at, now)
    return Copy(record, {each.version: _revision(actor, record, each, now) for each in exported.versions}, exported)


def _revision(actor: Actor, record: Record, version: Version, now: datetime) -> Revision:
    """Make a revision of a version. An editor other than the importer is only noted, as a file can lie."""
    fields = version.model_dump(include={*PLAIN_FIELDS, "version", "origin", "flags", "change", "reason"})
    fields |= {name: getattr(version.source, given) for given, name in SOURCE_FIELDS.items()}
    revision = Revision(record=record, created_at=min(version.created_at, now), **fields)
    revision.said_at, revision.said_precision = version.source.at or now, version.precision
    revision.speaker = version.source.speaker or default_speaker(actor, version.origin)
    if version.by_owner:
        revision.editor_id = actor.person_id
    elif version.editor and version.editor != revision.speaker:
        revision.metadata = version.metadata | {"edited_by": version.editor}
    return revision


def _resolve(basis: ExportedParent, copies: dict[UUID, Copy]) -> Revision | None:
    parent = None if basis.shared else copies.get(basis.id)
    revision = parent.revisions.get(basis.version) if parent else None
    if parent and revision and (parent.exported or revision.created_at == basis.created_at):
        return revision
    return None


def _settle(record: Record, exported: ExportedRecord, copies: dict[UUID, Copy]) -> None:
    """Take out of use a record that has lost something it rested on, or whose sources have moved on."""
    bases = exported.head.depends_on
    # A reply outlives a personal record that it was given.
    bases = [basis for basis in bases if basis.shared or record.kind != Kind.MESSAGE]
    lost = any(_resolve(basis, copies) is None for basis in bases)
    lost |= not bases and exported.kind in DERIVED_KINDS and exported.head.origin == Origin.MODEL
    if record.status == Status.ACTIVE and (lost or any(_moved_on(record, each, copies) for each in bases)):
        record.status = Status.STALE
    if lost and record.cleared_from == Status.ACTIVE:
        record.cleared_from = Status.STALE
    if lost and Status.PROPOSED in (record.status, record.cleared_from):
        copies[exported.id].revisions[exported.head.version].flags = list(
            dict.fromkeys([*exported.head.flags, UNSUPPORTED])
        )


def _moved_on(child: Record, basis: ExportedParent, copies: dict[UUID, Copy]) -> bool:
    parent = copies[basis.id]
    link = Link.between(child.kind, parent.record, basis.version, parent.record.withheld_spans)
    return not link._replace(own_turn=parent.record.kind == Kind.MESSAGE).holds


def _draft(exported: ExportedRecord, copies: dict[UUID, Copy]) -> Draft:
    record, revisions = copies[exported.id].record, copies[exported.id].revisions
    edges = [link for version in exported.versions for link in _edges(version, revisions[version.version], copies)]
    *past, head = (revisions[version.version] for version in exported.versions)
    return Draft(record, head, past=past, edges=edges)


def _edges(version: Version, revision: Revision, copies: dict[UUID, Copy]) -> list[Dependency]:
    found = ((basis, parent) for basis in version.depends_on if (parent := _resolve(basis, copies)))
    # An original and its copy can both be named, and be one record here.
    unique = {
        parent.record_id: edge(revision, parent, basis.version, copies[basis.id].record.withheld_spans)
        for basis, parent in found
    }
    return list(unique.values())


def _propose_corrections(
    actor: Actor, pair: ScopePair, new: dict[UUID, ExportedRecord], copies: dict[UUID, Copy], now: datetime
) -> None:
    waiting = [(copies[key].record, version) for key, exported in new.items() for version in exported.waiting]
    removed = fingerprints.removed_at(
        pair.scope(shared=False).id, {version.text for _, version in waiting}, for_good=True
    )
    drafts = []
    for record, version in waiting:
        if version.text not in removed:
            revision = _revision(actor, record, version, now)
            revision.version, edges = None, _edges(version, revision, copies)
            if len(edges) < len(version.depends_on):
                revision.flags = list(dict.fromkeys([*revision.flags, UNSUPPORTED]))
            drafts.append(Draft(record, revision, edges=edges))
    if drafts:
        propose_corrections(actor, pair, drafts, now)


def _withheld(record: Record) -> list[Match]:
    taken = spans.decode(record.withheld_spans) or ([(0, len(record.current.text))] if record.withheld else [])
    return [Match(record.id, record.version, start, end, None, Basis.MEANING) for start, end in taken]


def _keep_current(scope: Scope, new: dict[UUID, ExportedRecord], copies: dict[UUID, Copy], now: datetime) -> None:
    recipes = {key: exported.kept_current for key, exported in new.items() if exported.kept_current}
    for key, kept in recipes.items():
        recipe = Recipe.objects.create(record=copies[key].record, max_tokens=kept.max_tokens)
        recipe.sources.set({copies[each].record for each in kept.sources if each in copies})
    if recipes:
        jobs.enqueue_once(scope, "repair", now)


def _bar_removed_words(added: Sequence[Copy], now: datetime) -> None:
    """Fingerprint what was cleared or corrected before the export, so that no model brings it back."""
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
    """Mark turns as seen, so that a transcript which is sent again adds only its new ones."""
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
