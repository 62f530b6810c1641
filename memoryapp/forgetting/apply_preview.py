"""Doing exactly what a preview listed, less what the caller leaves out."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid
from memoryapp.access import graph
from memoryapp.access.browsing import get_record, removable
from memoryapp.access.records import readable
from memoryapp.changes import finding
from memoryapp.changes.apply import apply_change
from memoryapp.changes.finding import Found, Question
from memoryapp.changes.matches import Match
from memoryapp.changes.plan import Cause, plan_change
from memoryapp.common.choices import Kind, ProposalStatus
from memoryapp.common.sql import given_filters, ids_of, in_ids
from memoryapp.forgetting import clear, erase
from memoryapp.forgetting.destroy import Removal
from memoryapp.forgetting.drawn_since import drawn_since
from memoryapp.forgetting.inputs import Choices
from memoryapp.forgetting.previews import CAUSES, Listed, get_preview, is_as_listed
from memoryapp.forgetting.queries import all_of, known_owner
from memoryapp.models import Dependency, Preview, Receipt, Recipe, Record, Scope
from memoryapp.records.commit import Saved
from memoryapp.records.correct import commit_correction, prepare_correction
from memoryapp.records.inputs import Correction
from memoryapp.scopes.locks import locked_purposes
from memoryapp.scopes.queries import own_scopes


@dataclass(frozen=True)
class Applied:
    preview: Preview
    cleared: int = 0
    corrected: Saved | None = None


def apply_preview(*, actor: Actor, preview_id: UUID, choices: Choices, now: datetime) -> Applied:
    """Apply a preview. Applying it again changes nothing, and gives the same receipt."""
    preview = get_preview(actor, preview_id, now)
    listed = Listed.model_validate(preview.listed)
    if (choices.correction is None) == (preview.action == "correct"):
        raise Invalid("correction: Give it with the preview of a correction, and with no other.", field="correction")
    spared = _choose(listed, choices)
    if choices.correction:
        return Applied(preview, corrected=_correct(actor, preview, listed, choices.correction, spared, now))
    with _locked(actor, listed):
        preview.refresh_from_db(fields=["applied_at", "receipt"])
        if preview.applied_at is None:
            waiting = preview.proposals.filter(status=ProposalStatus.PENDING)
            waiting.update(status=ProposalStatus.APPROVED, decided_by_id=actor.person_id, decided_at=now)
            act = _apply_entire if listed.entire else _apply_listed
            preview.receipt, preview.applied_at = act(actor, preview, listed, spared, now), now
            preview.save(update_fields=["receipt", "applied_at"])
    return Applied(preview, cleared=len(listed.roots) if preview.action == "clear" else 0)


def _outdated() -> Conflict:
    return Conflict("These memories have changed since the preview. Look at a new one.", code="preview_outdated")


def _choose(listed: Listed, choices: Choices) -> set[UUID]:
    """Narrow the listing to what was chosen, and return the records in which something was left alone."""
    without, also = set(choices.without), set(choices.also)
    named = {name for sentence in listed.sentences for name in (sentence.id, sentence.match.record)}
    if without - named - listed.roots.keys() - listed.sources:
        raise Invalid(
            "without: Name a listed sentence, or a record that does not rest on another one.", field="without"
        )
    if also - named:
        raise Invalid("also: Name a sentence that the preview offered.", field="also")
    spared, chosen = without & {*listed.roots, *listed.sources}, []
    for sentence in listed.sentences:
        names = {sentence.id, sentence.match.record}
        if names & without or sentence.match.because in without & listed.roots.keys():
            spared.add(sentence.match.record)
        elif not sentence.offered or names & also:
            chosen.append(sentence)
    listed.sentences, listed.sources = chosen, listed.sources - without
    listed.roots = {record_id: version for record_id, version in listed.roots.items() if record_id not in without}
    return spared


def _locked(actor: Actor, listed: Listed) -> AbstractContextManager[object]:
    if listed.entire:
        return erase.locked_all_of(known_owner(actor, listed.purpose), listed.purpose)
    ids = {*listed.roots, *(sentence.match.record for sentence in listed.sentences)}
    exclusive: dict[str, bool] = defaultdict(bool)
    for purpose, owner_id in Record.objects.filter(id__in=in_ids(ids)).values_list("purpose", "owner_id").distinct():
        exclusive[actor.purpose(purpose)] |= owner_id is None
    return locked_purposes(actor, exclusive)


def _matches_by_scope(actor: Actor, listed: Listed) -> dict[Scope, list[Match]]:
    """Check that the sentences still read as listed. A keyed record that was asked for is taken as a whole."""
    ids = in_ids(sentence.match.record for sentence in listed.sentences)
    records = {record.id: record for record in readable(actor).filter(id__in=ids).select_related("scope")}
    by_scope = defaultdict(list)
    for sentence in (sentence for sentence in listed.sentences if sentence.match.record in records):
        record = records[sentence.match.record]
        if not is_as_listed(sentence, records):
            # Our own summaries are rewritten all the time, and follow their sources.
            if Recipe.objects.filter(record=record).exists():
                continue
            raise _outdated()
        keyed = sentence.offered == "protected"
        by_scope[record.scope].append(
            replace(sentence.match, start=0, end=len(record.current.text)) if keyed else sentence.match
        )
    return by_scope


def _apply_listed(actor: Actor, preview: Preview, listed: Listed, spared: set[UUID], now: datetime) -> Receipt | None:
    erasing, chosen = preview.action == "erase", _matches_by_scope(actor, listed)
    if dict(readable(actor).filter(id__in=in_ids(listed.roots)).values_list("id", "version")) != listed.roots:
        raise _outdated()
    roots = defaultdict(list)
    for record in removable(actor, list(listed.roots), now, erasing=erasing):
        roots[record.scope_id].append(record)
    parts = {}
    for scope in Scope.objects.filter(id__in=in_ids({*roots, *(scope.id for scope in chosen)})):
        taken = chosen.get(scope, [])
        drawn = drawn_since(taken, preview.created_at, {*spared, *listed.roots})
        listed.reached |= {match.record for match in drawn.copies}
        matches = [*taken, *drawn.matches]
        if scope.id in listed.counters:
            # What has been said since is withheld, as it would be without a preview, and never destroyed.
            question = Question.about(CAUSES[preview.action], roots[scope.id])
            since = finding.settle(scope, question, Found(question, listed.counters[scope.id], spared=spared))
            quoting = {match.record for match in drawn.matches}
            matches += [match for match in since.matches if match.record not in quoting]
        if erasing:
            sources = ids_of(scope.records.filter(id__in=in_ids(listed.sources)))
            parts[scope] = Removal(
                {*(record.id for record in roots[scope.id]), *sources}, matches, [*taken, *drawn.copies]
            )
        else:
            ids = [record.id for record in clear.uncleared(roots[scope.id])]
            clear.clear_last(actor, scope, ids, now, matches=matches)
    return _erase_if_as_listed(actor, listed, parts, now) if parts else None


def _erase_if_as_listed(actor: Actor, listed: Listed, parts: Mapping[Scope, Removal], now: datetime) -> Receipt:
    reached = {record_id for removal in parts.values() for record_id in removal.plan(Cause.ERASED).changing}
    _refuse_unlisted(actor, reached, listed)
    return erase.erase_parts(actor, parts, now)


def _refuse_unlisted(actor: Actor, reached: set[UUID], listed: Listed) -> None:
    """Refuse if a memory has since been built on what is to go, as it would go unseen."""
    asked = {sentence.match.record for sentence in listed.sentences if sentence.offered}
    unknown = reached.difference(listed.roots, listed.reached, listed.sources, graph.ever_drawn_from(asked))
    if readable(actor).filter(id__in=in_ids(unknown), recipe=None).exclude(kind=Kind.MESSAGE).exists():
        raise _outdated()


def _apply_entire(actor: Actor, preview: Preview, listed: Listed, spared: set[UUID], now: datetime) -> Receipt | None:
    """Take a purpose, or everything, as it was at the preview. What was saved since stays."""
    if preview.action == "clear":
        for scope in own_scopes(actor).filter(given_filters(purpose=listed.purpose)):
            clear.clear_scope(actor=actor, purpose=scope.purpose, now=now, only=listed.roots)
        return None
    theirs = all_of(actor.require_person(), listed.purpose)
    newer = ids_of(theirs.exclude(id__in=in_ids(listed.roots)))
    if not newer:
        return erase.erase_own(actor, listed.purpose, now)
    _refuse_if_built_on(actor, listed, newer)
    going = theirs.filter(id__in=in_ids(listed.roots))
    parts = {
        scope: Removal(ids_of(going.filter(scope=scope)), sought="linked")
        for scope in Scope.objects.filter(id__in=theirs.values("scope_id"))
    }
    contexts = Q(given_filters(purpose=listed.purpose), owner_id=actor.person_id, created_at__lte=preview.created_at)
    return erase.erase_parts(actor, parts, now, contexts)


def _refuse_if_built_on(actor: Actor, listed: Listed, newer: Collection[UUID]) -> None:
    """Refuse as `_erase_if_as_listed` does, but working from the few records that are newer than the preview."""
    links = Dependency.objects.filter(revision__record_id__in=in_ids(newer), revision__version__isnull=False)
    pairs = links.exclude(record__kind=Kind.MESSAGE).values_list("record_id", "parent_id")
    built_on = {child for child, parent in pairs if parent in listed.roots}
    _refuse_unlisted(actor, graph.ever_drawn_from(built_on, replies=False), listed)


def _correct(
    actor: Actor, preview: Preview, listed: Listed, correction: Correction, spared: set[UUID], now: datetime
) -> Saved:
    """Search again with the new words, as what agrees with them stays, and heed what was ticked and unticked."""
    if not listed.roots:
        raise Invalid("without: The record that is corrected cannot be left out.", field="without")
    draft = prepare_correction(actor, next(iter(listed.roots)), correction, now)
    if found := draft.found:
        kept = [sentence.match for sentence in listed.sentences]
        matches = [match for match in found.matches if match.record not in spared or match in kept]
        draft.found = replace(found, matches=matches, spared=spared)
    listed.sentences = [sentence for sentence in listed.sentences if sentence.offered]
    with _locked(actor, listed):
        draft.record = get_record(actor, draft.record.id, now)
        for scope, matches in _matches_by_scope(actor, listed).items() if not draft.waits else ():
            apply_change(plan_change(Cause.CORRECTED, (), matches), scope, now)
        saved = commit_correction(actor, draft, now)
        Preview.objects.filter(id=preview.id).update(applied_at=now)
        return saved
