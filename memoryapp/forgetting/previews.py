"""Making a preview of a correction, a clear or an erasure. What is stored of it holds ids and offsets, never words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID, uuid4

from django.db.models import Exists, OuterRef, Q, QuerySet
from pydantic import BaseModel, Field

from accounts.actor import Actor
from accounts.errors import Invalid, or_not_found
from accounts.locks import writing
from memoryapp.access.browsing import get_record, removable
from memoryapp.access.records import readable
from memoryapp.activity import log as activity
from memoryapp.activity.log import Read, note_all_shown
from memoryapp.changes import finding, fingerprints, related_turns, restatements, withholding
from memoryapp.changes.matches import Basis, Fact, Match
from memoryapp.changes.plan import EFFECTS, Cause, ChangePlan, Reach, entire, plan_change
from memoryapp.common.choices import Kind, ProposalStatus, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.forgetting import descriptions
from memoryapp.forgetting.inputs import NewPreview
from memoryapp.forgetting.queries import all_of, holds_on, known_owner
from memoryapp.llm import judge
from memoryapp.models import Hold, Preview, Proposal, Record, Revision, Scope, Withholding
from memoryapp.records import propose
from memoryapp.records.queries import by_ids
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import ScopePair, find_scopes, own_scopes
from memoryapp.text import spans
from memoryapp.text.sentences import gist
from memoryapp.text.terms import terms

LIFE = timedelta(hours=24)
CAUSES = {"clear": Cause.CLEARED, "erase": Cause.ERASED, "correct": Cause.CORRECTED}

# Why a match is taken only if it is asked for. The last two take all of their record.
Offered = Literal["other_purpose", "protected", "earlier_version"]


class ListedSentence(BaseModel):
    id: UUID = Field(default_factory=uuid4)
    match: Match
    digest: UUID
    offered: Offered | None = None


class Listed(BaseModel):
    """What a preview showed. `entire` says that it is of all of `purpose` or, with none, of everything."""

    entire: bool = False
    described: bool = False
    purpose: str | None = None
    # The records named, with their versions, and the source turns and derived records that go with them.
    roots: dict[UUID, int] = {}
    sources: set[UUID] = set()
    reached: set[UUID] = set()
    sentences: list[ListedSentence] = []
    # By scope, its counter when it was searched.
    counters: dict[UUID, int] = {}
    judged: bool = True

    @property
    def matches(self) -> list[Match]:
        return [sentence.match for sentence in self.sentences if not sentence.offered]

    def plan(self, action: str) -> ChangePlan:
        destroyed = self.matches if action == "erase" else ()
        return plan_change(CAUSES[action], {*self.roots, *self.sources}, self.matches, destroyed)


def make_preview(*, actor: Actor, request: NewPreview, now: datetime) -> Preview:
    if [bool(request.records), bool(request.purpose), request.everything].count(True) != 1:
        raise Invalid("records: Give exactly one of records, purpose and everything.", field="records")
    if request.action == "correct" and len(request.records or ()) != 1:
        raise Invalid("records: The preview of a correction takes one record.", field="records")
    if request.about is not None and (request.records or not request.about.strip()):
        raise Invalid("about: Describe what to forget, beside purpose or everything.", field="about")
    if request.records:
        listed = _of_records(actor, request, request.records, now)
    else:
        theirs = all_of(known_owner(actor, request.purpose), request.purpose)
        theirs = theirs if request.action == "erase" else theirs.exclude(owner=None).exclude(status=Status.CLEARED)
        listed = Listed(entire=True, purpose=request.purpose)
        if request.about:
            listed = described(list(own_scopes(actor)), request.purpose, request.about)
        else:
            listed.roots = dict(theirs.values_list("id", "version"))
    return store(actor, request.action, listed, now)


def store(actor: Actor, action: str, listed: Listed, now: datetime) -> Preview:
    if action == "erase":
        listed.reached = listed.plan(action).changing - listed.roots.keys()
    whose = {"tenant_id": actor.tenant_id, "person_id": actor.person_id, "key_id": actor.key_id}
    with writing():
        return Preview.objects.create(action=action, listed=listed.model_dump(mode="json"), created_at=now, **whose)


def _of_records(actor: Actor, request: NewPreview, ids: Sequence[UUID], now: datetime) -> Listed:
    cause = CAUSES[request.action]
    if cause == Cause.CORRECTED:
        actor.refuse_agent()
        records = [get_record(actor, ids[0], now)]
    else:
        records = removable(actor, ids, now, erasing=cause == Cause.ERASED)
    listed = Listed(roots={record.id: record.version for record in records})
    listed.sources = related_turns.sources(listed.roots) if request.sources and cause == Cause.ERASED else set()
    for scope_id, found in finding.find_in_each_scope(cause, records, request.text).items():
        listed.counters[scope_id], listed.judged = found.counter, listed.judged and found.judged
        going = listed.plan(request.action)
        gone = going.changing if cause == Cause.ERASED else going.dependents
        listed.sentences += listed_sentences([match for match in found.matches if match.record not in gone])
        listed.sentences += listed_sentences(found.protected, "protected")
    own = [record for record in records if not record.shared and finding.states_a_fact(record)]
    facts = finding.facts_of(own, request.text, every_version=cause == Cause.ERASED)
    for scope in own_scopes(actor).exclude(id__in=list(listed.counters)) if facts else ():
        found_there = restatements.stating(scope, facts, models=True)
        free, protected = finding.divide(found_there, {fact.record: fact.applies_to for fact in facts})
        listed.sentences += [*listed_sentences(free, "other_purpose"), *listed_sentences(protected, "protected")]
    return listed


def described(scopes: Sequence[Scope], purpose: str | None, about: str) -> Listed:
    """List what fits a description: whole memories as records, and the rest as sentences."""
    listed = Listed(described=True, purpose=purpose, judged=judge.available() and judge.reads(about))
    for scope in scopes:
        free, protected = finding.divide(descriptions.fitting(scope, about), {})
        listed.sentences += listed_sentences(protected, "protected")
        listed.sentences += listed_sentences(_once_saying(scope, about, [*free, *protected]), "earlier_version")
        if purpose not in (None, scope.purpose):
            listed.sentences += listed_sentences(free, "other_purpose")
            continue
        list_with_replies(listed, free)
    return listed


def _once_saying(scope: Scope, about: str, found: Sequence[Match]) -> list[Match]:
    """Match the other memories that have all of a description's words in an earlier version."""
    wanted = set(terms(about))
    earlier = Revision.objects.filter(record__scope=scope, record__recipe=None, version__isnull=False, head_of=None)
    ids = {
        record_id
        for record_id, text in earlier.values_list("record_id", "text")
        if wanted and wanted <= set(terms(text))
    }
    records = scope.records.filter(id__in=in_ids(ids - {match.record for match in found}))
    return entire(records.exclude(status=Status.ERASED), Basis.MEANING)


def list_with_replies(listed: Listed, matches: Sequence[Match]) -> None:
    """Add matches to a listing, with the turns that their memories came from and the replies that draw on them."""
    records = by_ids(match.record for match in matches)
    taken = defaultdict(list)
    for match in matches:
        taken[records[match.record]].append((match.start, match.end))
    facts = [
        Fact(record.id, " ".join(record.current.text[start:end] for start, end in spans.merged(theirs)))
        for record, theirs in taken.items()
        if finding.states_a_fact(record)
    ]
    roots = {
        record.id: record.version
        for record, theirs in taken.items()
        if record.kind not in (Kind.MESSAGE, Kind.SUMMARY) and not spans.without(record.current.text, theirs)
    }
    linked = finding.in_sources(facts, roots, models=True)
    # A reply that is merely in doubt is not what was described. One that has the words is.
    said = {term for fact in facts for term in gist(fact.text)}
    replies = finding.in_replies(facts, roots, [*matches, *linked], models=True)
    texts = {record.id: record.current.text for record in by_ids(match.record for match in replies).values()}
    linked += [match for match in replies if said & gist(texts[match.record][match.start : match.end])]
    more = [replace(match, because=match.because if match.because in roots else None) for match in linked]
    listed.roots |= roots
    listed.sentences += listed_sentences([match for match in matches if match.record not in roots])
    listed.sentences += listed_sentences([match for match in more if match.record not in records])


def listed_sentences(matches: Sequence[Match], offered: Offered | None = None) -> list[ListedSentence]:
    """List each place once, in the order of writing, less any that were erased already."""
    records = by_ids(match.record for match in matches)
    gone = withholding.present().filter(record_id__in=in_ids(records), erased=True)
    seen = set(gone.values_list("record_id", "start", "end"))
    listed = []
    for match in sorted(matches, key=lambda match: (records[match.record].position, match.start)):
        if (place := (match.record, match.start, match.end)) not in seen:
            seen.add(place)
            listed.append(ListedSentence(match=match, digest=digest_of(records[match.record], match), offered=offered))
    return listed


def digest_of(record: Record, match: Match) -> UUID:
    return fingerprints.digest(record.scope_id, record.current.text[match.start : match.end])


def propose_forgetting(*, actor: Actor, about: str, now: datetime) -> Proposal | None:
    """Ask the person to confirm erasing what fits a description, which is all that a model may do."""
    pair = find_scopes(actor.tenant_id, actor.require_person(), actor.purpose(None))
    if pair.own is None or pair.recall_paused:
        return None
    listed = described([pair.own], pair.own.purpose, about)
    with locked(actor, pair.own.purpose) as pair:
        return propose_listed(actor, pair, listed, now)


def propose_listed(actor: Actor, pair: ScopePair, listed: Listed, now: datetime) -> Proposal | None:
    """Put an erasure in the person's own review queue. Call it under the scope's lock."""
    ids = [*listed.roots, *(match.record for match in listed.matches)]
    live = {record.id: record for record in by_ids(ids).values() if record.status != Status.ERASED}
    if (first := next((live[record_id] for record_id in ids if record_id in live), None)) is None:
        return None
    proposal = propose.new_proposal(actor, pair, first, "erase", None, now)
    proposal.review_by, proposal.preview = "owner", store(actor, "erase", listed, now)
    propose.propose(first, [proposal], now)
    activity.log(actor, "proposal.made", first, now, subject=proposal.id)
    return proposal


def give_back_requested(preview: Preview, scope: Scope, now: datetime) -> None:
    """Undo what a request in a chat withheld, now that the person has turned the erasure down."""
    listed = Listed.model_validate(preview.listed)
    records = in_ids({*listed.roots, *(match.record for match in listed.matches)})
    asked = Withholding.objects.filter(cause=EFFECTS[Cause.REQUESTED].notice, created_at__lte=preview.created_at)
    withholding.release(asked.filter(record_id__in=records), scope, now)


def get_preview(actor: Actor, preview_id: UUID, now: datetime) -> Preview:
    actor.refuse_agent()
    whose = Q(person=None, key_id=actor.key_id) if actor.is_source else Q(person_id=actor.require_person().id)
    return or_not_found(Preview.objects.filter(whose, ~_expired(now), id=preview_id).first(), "preview")


def _expired(now: datetime) -> Q:
    waiting = Proposal.objects.filter(
        Q(status=ProposalStatus.PENDING) | Q(decided_at__gt=now - LIFE), preview=OuterRef("id")
    )
    return Q(~Exists(waiting), created_at__lte=now - LIFE)


def expire(now: datetime) -> None:
    if ids := ids_of(Preview.objects.filter(_expired(now))):
        Preview.objects.filter(id__in=in_ids(ids)).delete()


@dataclass(frozen=True)
class ShownSentence:
    id: UUID
    record: Record
    match: Match
    offered: str | None

    @property
    def text(self) -> str:
        return self.record.current.text[self.match.start : self.match.end]


@dataclass(frozen=True)
class PreviewView:
    """A preview, with as much of it as the actor may see and as is still as it was listed."""

    preview: Preview
    listed: Listed
    reach: Reach
    sentences: list[ShownSentence]
    holds: list[Hold]

    @property
    def records(self) -> QuerySet[Record]:
        """Return the records that go as a whole, less those that are listed by their sentences."""
        return self.reach.removed.exclude(id__in=in_ids(match.record for match in self.listed.matches))

    @property
    def messages(self) -> QuerySet[Record]:
        ids = self.reach.plan.withheld | {match.record for match in self.listed.matches}
        return self.reach.records(ids).filter(kind=Kind.MESSAGE)


def show_preview(actor: Actor, preview: Preview) -> PreviewView:
    listed = Listed.model_validate(preview.listed)
    records = {row.id: row for row in readable(actor).filter(id__in=in_ids(s.match.record for s in listed.sentences))}
    listed.sentences = [sentence for sentence in listed.sentences if is_as_listed(sentence, records)]
    shown = [ShownSentence(s.id, records[s.match.record], s.match, s.offered) for s in listed.sentences]
    note_all_shown(Read.RECORDS, (sentence.record for sentence in shown))
    reach = Reach(actor, listed.plan(preview.action))
    scopes = Scope.objects.filter(id__in=reach.records(reach.plan.changing | reach.plan.withheld).values("scope_id"))
    return PreviewView(
        preview, listed, reach, shown, holds_on(actor.tenant_id, scopes) if preview.action == "erase" else []
    )


def is_as_listed(sentence: ListedSentence, records: Mapping[UUID, Record]) -> bool:
    record = records.get(sentence.match.record)
    return bool(
        record and record.version == sentence.match.version and digest_of(record, sentence.match) == sentence.digest
    )
