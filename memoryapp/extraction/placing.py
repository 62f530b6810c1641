"""Working out, before the lock, whether a fact repeats a memory, replaces one or is new."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import islice

from django.db.models import Q

from accounts.actor import Actor
from memoryapp.access.usable import usable
from memoryapp.changes.restatements import same_fact
from memoryapp.common.choices import Change, Kind, Status
from memoryapp.conflicts.succession import Earlier, earlier_statements
from memoryapp.extraction import grounding
from memoryapp.extraction.found import FACTS, FoundFact
from memoryapp.models import Record, Scope
from memoryapp.records.parents import parents_now, quoted_parent
from memoryapp.records.queries import by_ids
from memoryapp.search import embedder, topics
from memoryapp.search.ranking import Ask, rank
from memoryapp.text import relative_dates
from memoryapp.text.normalise import plain
from memoryapp.text.sentences import gist

# How many of the best matches are compared with a fact, to see whether it repeats one.
COMPARED = 5


@dataclass(frozen=True)
class Placed:
    fact: FoundFact
    vector: bytes | None
    repeats: Record | None = None
    replaces: Record | None = None


def place(actor: Actor, scope: Scope, turn: Record, fact: FoundFact, now: datetime) -> Placed:
    [vector] = embedder.embed([fact.text])
    if drawn := _drawn_by_the_caller(turn, fact):
        return Placed(fact, vector, drawn)
    repeated = _repeated(actor, scope, turn, fact, now)
    if fact.kind not in FACTS or fact.waits:
        return Placed(fact, vector, repeated)
    earlier = earlier_statements(scope, fact.said, vector, turn.current.said_at)
    if repeated:
        # After Leeds and York, "Leeds" is news, though an old memory may still say it.
        since = [other for other in earlier if other.record.current.said_at > repeated.current.said_at]
        if all(other.verdict == "same_subject" for other in since):
            return Placed(fact, vector, repeated)
    replaced = [other.record for other in earlier if other.verdict == "replaced" and other.record != repeated]
    if fact.replaces and fact.replaces != repeated and _bears_out(fact, fact.replaces, turn, earlier):
        replaced.append(fact.replaces)
    open_to_it = (old for old in usable(actor, replaced, now) if _may_replace(fact, turn, old))
    return Placed(fact, vector, replaces=next(open_to_it, None))


def _drawn_by_the_caller(turn: Record, fact: FoundFact) -> Record | None:
    """Find a memory that an application has already drawn from the same words of this turn."""
    quote = plain(turn.given.text[slice(*fact.span)])
    theirs = turn.scope.records.filter(head__dependencies__parent=turn, head__editor__isnull=False, kind__in=FACTS)
    quoting = theirs.filter(status=Status.ACTIVE, head__quote__isnull=False).select_related("head")
    return next(
        (record for record in quoting if quote in plain(record.current.quote or "") and _tells(record, fact)), None
    )


def _tells(record: Record, fact: FoundFact) -> bool:
    """Tell whether a memory is on this fact, as its quote may hold several."""
    terms = gist(fact.text)
    return 2 * len(terms & gist(record.current.text)) > len(terms)


def _repeated(actor: Actor, scope: Scope, turn: Record, fact: FoundFact, now: datetime) -> Record | None:
    """Find a memory that says this already. One that waits, or was rejected, counts only in the same words."""
    if fact.kind == Kind.WORKING:
        known = scope.records.filter(kind=Kind.WORKING, conversation=turn.conversation)
    else:
        known = scope.records.filter(kind__in=(*FACTS, Kind.INFERENCE), head__applies_to=None, head__isnull=False)
    bare = fact.text.rstrip(".!。")
    same_words = Q(*(Q(head__text__iexact=bare + stop) for stop in ("", ".", "!", "。")), _connector=Q.OR)
    exact = list(known.filter(same_words).select_related("head").order_by("-position"))
    hits = rank([scope], Ask(fact.text, now, None, None, frozenset(), actor.zone)).relevant
    near = by_ids(known.filter(id__in=[hit.id for hit in islice(hits, COMPARED)]).values_list("id", flat=True))
    in_use = usable(actor, [*exact, *sorted(near.values(), key=lambda record: -record.position)], now)
    undecided = [record for record in exact if record.status in (Status.PROPOSED, Status.REJECTED)]
    return next((old for old in [*in_use, *undecided] if _says_it(old, fact, turn, actor.zone)), None)


def _says_it(old: Record, fact: FoundFact, turn: Record, zone: tzinfo) -> bool:
    text = old.given.text
    days = [
        relative_dates.days_named(words, record.current.said_at.astimezone(zone).date())
        for words, record in ((text, old), (fact.text, turn))
    ]
    if days[0] != days[1]:
        return False
    if plain(text) == plain(fact.text) or grounding.says_the_same(text, fact.text):
        return True
    alike = grounding.may_be_the_same(text, fact.text) and grounding.covers(text, fact.text)
    return alike and same_fact(text, fact.text, models=True)


def _bears_out(fact: FoundFact, old: Record, turn: Record, earlier: list[Earlier]) -> bool:
    """Tell whether the person spoke of a change in the very matter that a model says is replaced."""
    if grounding.gives_another_value(fact.text, old.current.text):
        return True
    if not grounding.tells_of_change(turn.given.text, fact.span) or grounding.is_of_others(fact.text, old.current.text):
        return False
    if any(other.record == old for other in earlier) or gist(fact.text) & gist(old.current.text) - grounding.LIKING:
        return True
    ours, theirs = topics.topics_of([fact.said, old.current.text])
    return not (ours & theirs).isdisjoint(grounding.ONE_AT_A_TIME)


def _may_replace(fact: FoundFact, turn: Record, old: Record) -> bool:
    head = old.current
    if head.key or head.applies_to or head.value is not None or plain(head.text) in plain(fact.text):
        return False
    said = quoted_parent(head.quote, parents_now(old))
    if said and head.editor_id is None:
        return (turn.current.said_at, turn.position) > (said.current.said_at, said.position)
    # A late job must not undo what the person has put right since.
    return turn.current.said_at >= (head.said_at if head.change == Change.CREATED else head.created_at)
