"""Finding where a person's memory states the facts that a change takes back, by links and by meaning.

The slow search runs before the lock. Under the lock, only what was written meanwhile is looked at, with no model.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

from memoryapp.access import graph
from memoryapp.changes import related_turns, restatements
from memoryapp.changes.matches import Basis, Fact, Match
from memoryapp.changes.plan import EFFECTS, Cause
from memoryapp.common.choices import Change, Kind, Origin, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.llm import judge
from memoryapp.models import Embedding, Record, Revision, Scope, Withholding
from memoryapp.search import embedder

# The keys that extraction once gave to facts that disagree, and that stored records keep. Any other key is a caller's.
OWN_KEYS = "fact."
UNJUDGED = "The judge is not available or does not read this language, so search alone found where else this was said."


@dataclass(frozen=True)
class Question:
    """What to look for. `corrected` stays true. Unless `wide`, only turns that are linked to the records are read."""

    cause: Cause
    versions: Mapping[UUID, int]
    corrected: str | None = None
    wide: bool = True
    # For a correction drawn from a turn: its position. What the person has said from there on counts.
    said_at: int | None = None

    @classmethod
    def about(
        cls, cause: Cause, records: Iterable[Record], corrected: str | None = None, wide: bool = True
    ) -> "Question":
        return cls(cause, {record.id: record.version for record in records}, corrected, wide)


@dataclass(frozen=True)
class Found:
    question: Question
    # The scope's counter when the search began.
    counter: int = -1
    matches: Sequence[Match] = ()
    # Matches in records that stores and files are built on. They are only ever listed.
    protected: Sequence[Match] = ()
    # Earlier versions that a correction changes back to, so that what states them is given again.
    returning: Collection[int] = ()
    judged: bool = False
    # Records that the person chose to leave alone.
    spared: Collection[UUID] = field(default_factory=set)


def find(scope: Scope, question: Question) -> Found:
    """Search with every model that there is. Call it before taking any lock."""
    return _search(scope, question, models=True)


def settle(scope: Scope, question: Question, earlier: Found | None = None) -> Found:
    """Bring an earlier search up to date under the lock, or search afresh if it was about something else."""
    if earlier is None or earlier.question != question:
        return _search(scope, question, models=False)
    since = _search(scope, question, models=False, since=earlier.counter)
    ids = in_ids({match.record for match in earlier.matches})
    live = Record.objects.filter(id__in=ids).exclude(status=Status.ERASED)
    versions, touched = dict(live.values_list("id", "version")), ids_of(live.filter(seq__gt=earlier.counter))
    # What may be destroyed without a preview must be found in the text as it is now.
    kept = [
        match
        for match in earlier.matches
        if versions.get(match.record) == match.version
        and not (match.record in touched and match.basis == Basis.EXACT and match.record not in earlier.spared)
    ]
    new = [match for match in since.matches if match.record not in earlier.spared]
    return replace(earlier, matches=list(dict.fromkeys([*kept, *new])))


def _search(scope: Scope, question: Question, *, models: bool, since: int = -1) -> Found:
    scope.refresh_from_db(fields=["counter"])
    found = Found(question, scope.counter, judged=True)
    if scope.owner_id is None or not EFFECTS[question.cause].withholds or since == scope.counter:
        return found
    records = list(Record.objects.filter(id__in=in_ids(question.versions), head__isnull=False).select_related("head"))
    erasing = EFFECTS[question.cause].erases
    facts = facts_of(records, question.corrected, every_version=erasing)
    claims = {record.id for record in records if question.wide and states_a_fact(record)}
    wanted = [fact for fact in facts if fact.record in claims]
    stated = restatements.stating(scope, wanted, models=models, since=since) if wanted else []
    stated = [match for match in stated if match.record not in question.versions]
    matches, protected = divide(stated, {fact.record: fact.applies_to for fact in facts})
    matches += in_sources(facts, question.versions, models=models, since=since)
    matches += in_replies(facts, question.versions, matches, models=models, since=since)
    if question.said_at is not None:
        later = ids_of(
            scope.records.filter(position__gte=question.said_at, kind=Kind.MESSAGE, head__origin=Origin.PERSON)
        )
        matches = [match for match in matches if match.record not in later]
    returning = (
        _returning(records[0], question.corrected, models)
        if question.corrected and records and question.cause == Cause.CORRECTED
        else []
    )
    judged = models and bool(wanted) and judge.available() and all(judge.reads(fact.text) for fact in wanted[:20])
    return replace(
        found, matches=_distinct(matches), protected=protected, returning=returning, judged=judged or not wanted
    )


def states_a_fact(record: Record) -> bool:
    if record.kind == Kind.MESSAGE:
        return record.current.origin == Origin.PERSON
    return record.kind not in (Kind.SUMMARY, Kind.WORKING)


def facts_of(records: Sequence[Record], corrected: str | None = None, *, every_version: bool = False) -> list[Fact]:
    stored = Embedding.objects.filter(record_id__in=in_ids(row.id for row in records), model=embedder.model_name())
    vectors = {record_id: bytes(vector) for record_id, vector in stored.values_list("record_id", "vector")}
    facts = [Fact(row.id, row.current.text, corrected, row.current.applies_to, vectors.get(row.id)) for row in records]
    revised = [row.id for row in records if every_version and row.version > 1 and row.kind != Kind.SUMMARY]
    earlier = Revision.objects.filter(record_id__in=in_ids(revised), version__isnull=False) if revised else []
    known = {(fact.record, fact.text): fact for fact in facts}
    for revision in earlier:
        known.setdefault(
            (revision.record_id, revision.text), Fact(revision.record_id, revision.text, None, revision.applies_to)
        )
    return [fact for fact in known.values() if fact.text]


def divide(matches: Sequence[Match], subjects: Mapping[UUID, str | None]) -> tuple[list[Match], list[Match]]:
    """Part the matches that may be acted on from those in keyed records, or in records about another subject."""
    rows = Record.objects.filter(id__in=in_ids({match.record for match in matches}))
    fields = {row[0]: row[1:] for row in rows.values_list("id", "kind", "head__key", "head__applies_to")}
    free: list[Match] = []
    protected: list[Match] = []
    for match in matches:
        kind, key, subject = fields[match.record]
        wanted = subjects.get(match.because) if match.because else subject
        elsewhere = subject != wanted and (subject is not None or kind != Kind.MESSAGE)
        (protected if elsewhere or (key and not key.startswith(OWN_KEYS)) else free).append(match)
    return free, protected


def _turns(ids: Collection[UUID], since: int) -> dict[UUID, Record]:
    turns = Record.objects.filter(id__in=in_ids(ids), seq__gt=since, blanked=False).exclude(status=Status.ERASED)
    return {turn.id: turn for turn in turns.select_related("head").order_by("position")}


def in_sources(facts: Sequence[Fact], roots: Collection[UUID], *, models: bool, since: int = -1) -> list[Match]:
    drawn = related_turns.drawn_from(roots)
    turns = _turns(set().union(*drawn.values()).difference(roots), since)
    by_record = defaultdict(list)
    for fact in facts:
        by_record[fact.record].append(fact)
    return [
        match
        for record_id, ids in drawn.items()
        if by_record[record_id] and (theirs := [turns[turn_id] for turn_id in ids if turn_id in turns])
        for match in restatements.in_sources(by_record[record_id], theirs, models=models)
    ]


def in_replies(
    facts: Sequence[Fact], roots: Collection[UUID], matches: Sequence[Match], *, models: bool, since: int = -1
) -> list[Match]:
    """Read the replies that were given the facts in any form, then those that were given what this finds, and so on."""
    if not facts:
        return []
    derived = graph.descendants(roots, replies=False)
    conclusions = Record.objects.filter(id__in=in_ids(derived), head__isnull=False).exclude(kind=Kind.SUMMARY)
    # What draws on a conclusion is withheld on account of the change, and comes back with it.
    facts = [
        *facts,
        *(replace(fact, record=facts[0].record) for fact in facts_of(list(conclusions.select_related("head")))),
    ]
    exchanges, read = related_turns.Exchanges(), set(roots)
    found: list[Match] = []
    carriers = {*roots, *derived, *(match.record for match in matches)}
    while carriers:
        carriers |= graph.descendants(carriers, replies=False)
        replies = _turns({*related_turns.replies_given(carriers), *exchanges.replies_to(carriers)} - read, since)
        read |= replies.keys()
        exchanges.read(replies)
        asked = {reply_id: exchanges.asked[reply_id][-1] for reply_id in replies if exchanges.asked.get(reply_id)}
        texts = dict(Record.objects.filter(id__in=in_ids(asked.values())).values_list("id", "head__text"))
        pairs = [(reply, texts.get(asked[reply.id], "") if reply.id in asked else "") for reply in replies.values()]
        more = restatements.in_replies(facts, pairs, models=models) if pairs else []
        found += more
        carriers = {match.record for match in more}
    return found


def _distinct(matches: Sequence[Match]) -> list[Match]:
    """Drop each match that lies within another of the same record and fact, unless it alone is an exact copy."""
    kept: dict[tuple[UUID, UUID | None], list[Match]] = defaultdict(list)
    for match in sorted(matches, key=lambda match: (match.start, -match.end, match.basis != Basis.EXACT)):
        theirs = kept[match.record, match.because]
        within = next((other for other in theirs if other.start <= match.start and match.end <= other.end), None)
        if within is None or (match.basis == Basis.EXACT and within.basis != Basis.EXACT):
            theirs.append(match)
    return [match for theirs in kept.values() for match in theirs]


def _returning(record: Record, corrected: str, models: bool) -> list[int]:
    withheld = Withholding.objects.filter(because=record, cause=Change.CORRECTED).values("because_version")
    earlier = record.revisions.filter(version__in=withheld).values_list("version", "text")
    return [version for version, text in earlier if version and restatements.same_fact(text, corrected, models=models)]


def find_in_each_scope(cause: Cause, records: Iterable[Record], corrected: str | None = None) -> dict[UUID, Found]:
    """Search each scope, by its id, for what states these records' facts. Call it before taking any lock."""
    by_scope = defaultdict(list)
    for record in records:
        by_scope[record.scope_id].append(record)
    scopes = Scope.objects.filter(id__in=in_ids(by_scope))
    return {scope.id: find(scope, Question.about(cause, by_scope[scope.id], corrected)) for scope in scopes}
