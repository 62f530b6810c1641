"""Finding the sentences that state a fact. Nothing here changes a record.

A fact is read as `claims`. The index gives `candidates`, whose sentences make `pairs` with them, and `odds` decides.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from uuid import UUID, uuid4

from memoryapp.changes import odds
from memoryapp.changes.candidates import BULK, Shelves
from memoryapp.changes.claims import Claim, claims_of
from memoryapp.changes.matches import Basis, Fact, Match
from memoryapp.changes.pairs import Pair, Passage, Sentence, pairs_of
from memoryapp.changes.replies import Given
from memoryapp.common.choices import Kind, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.models import Embedding, Record, Scope
from memoryapp.search import embedder, indexes
from memoryapp.text import vocabulary
from memoryapp.text.normalise import plain
from memoryapp.text.sentences import cuts
from memoryapp.text.statements import Statement

# So many of the newest records with no vector are embedded on the spot. Older ones are found by their terms.
_BACKLOG = 16
# The share of a claim that a sentence of its source must hold, for the rest of the turn to stay.
_SOURCE_COVER = 0.5


def stating(scope: Scope, facts: Sequence[Fact], *, models: bool, since: int = -1) -> list[Match]:
    """Find the sentences of a scope that state these facts, in records whose `seq` is above `since`.

    Without `models` nothing is embedded or judged, so that it can run under a lock.
    """
    handle = scope.owner.handle if scope.owner else ""
    spoken = _turns_among(facts)
    claims = [claim for fact in facts for claim in claims_of(fact, spoken=fact.record in spoken, handle=handle)]
    if not claims:
        return []
    shelves = _shelves(scope, since)
    for claim in claims:
        claim.weigh(shelves.rarity)
    if models:
        odds.embed_claims(claims)
    own = {fact.record for fact in facts}
    candidates = shelves.candidates(claims, own)
    can_embed = models and len(claims) <= BULK and any(claim.vector for claim in claims)
    waiting = set(shelves.without_vectors(_BACKLOG)) - own if can_embed else set()
    passages = _passages({*candidates, *waiting}, handle)
    unembedded = [passage for passage in passages if passage.record in waiting and not passage.vector]
    for passage, vector in zip(
        unembedded, embedder.embed([passage.text for passage in unembedded]) if unembedded else (), strict=True
    ):
        passage.vector, candidates[passage.record] = vector, claims
    pairs = pairs_of({passage: candidates.get(passage.record, ()) for passage in passages}, whole_scope=since < 0)
    copies = _copies(passages, claims)
    stated = odds.decide([pair for pair in pairs if pair.sentence not in copies], models=models)
    return [*_exact(copies), *_matches(stated, Basis.MEANING)]


def in_sources(facts: Sequence[Fact], turns: Sequence[Record], *, models: bool) -> list[Match]:
    """Find what states the facts in turns that they were drawn from. Every turn gives a match, if only of all of it.

    A link is declared, so no model is needed: where the words leave doubt, the whole turn goes.
    """
    claims = _claims(facts) or _claims([replace(fact, corrected=None) for fact in facts])
    passages = [_passage(turn) for turn in turns]
    matches = []
    for passage in passages:
        copies = _copies([passage], claims)
        pairs = [pair for pair in pairs_of({passage: claims}, whole_scope=False) if pair.sentence not in copies]
        if copies or any(pair.signs["cover"] >= _SOURCE_COVER for pair in pairs):
            matches += [*_exact(copies), *_matches(filter(_gives_away, pairs), Basis.SOURCE)]
        else:
            matches.append(_whole(passage, facts[0], Basis.SOURCE))
    return matches


def in_replies(facts: Sequence[Fact], replies: Sequence[tuple[Record, str]], *, models: bool) -> list[Match]:
    """Find what may draw on the facts in replies that were given them. Each comes with the words that it answered."""
    claims = _claims(facts)
    if not claims or not replies:
        return []
    if models:
        odds.embed_claims(claims)
    given, vectors = Given(claims), _comparable_vectors([reply.id for reply, _ in replies])
    matches = []
    for reply, asked in replies:
        passage = _passage(reply)
        claim = given.is_answered_by(passage, asked)
        repeats = {} if claim else given.repeated_in(passage)
        if not claim and not repeats and reply.id in vectors and not Statement(passage.text).trivial:
            claim = given.is_like(vectors[reply.id])
        matches += [_whole(passage, claim.fact, Basis.REPLY)] if claim else []
        for repeated, spans in repeats.items():
            matches += [Match(reply.id, reply.version, *span, repeated.fact.record, Basis.REPLY) for span in spans]
    return list(dict.fromkeys(matches))


def states_any(text: str, facts: Sequence[Fact], *, models: bool) -> bool:
    """Tell whether a text that is not stored states one of the facts, or names the very value that was corrected."""
    if not (claims := _claims(facts)):
        return False
    if models:
        odds.embed_claims(claims)
    passage = Passage(uuid4(), 1, text, vector=embedder.embed([text])[0] if models else None)
    pairs = pairs_of({passage: claims}, whole_scope=False)
    names_it = any(pair.claim.dropped & pair.claim.statement.names & pair.focus.terms.keys() for pair in pairs)
    return names_it or bool(odds.decide(pairs, models=models))


def same_fact(one: str, other: str, *, models: bool) -> bool:
    """Tell whether each of two wordings states all that the other does."""
    return plain(one) == plain(other) or (_states(one, other, models) and _states(other, one, models))


def _states(text: str, fact: str, models: bool) -> bool:
    claims = _claims([Fact(uuid4(), fact)])
    if models:
        odds.embed_claims(claims)
    passage = Passage(uuid4(), 1, text, vector=embedder.embed([text])[0] if models else None)
    pairs = [pair for pair in pairs_of({passage: claims}, whole_scope=False) if not _differs(pair)]
    return bool(claims) and {pair.claim for pair in odds.decide(pairs, models=models)} == set(claims)


def _differs(pair: Pair) -> bool:
    old, new = pair.claim.statement, pair.focus
    missing = pair.claim.wording.missing_from(new)
    turned = (old.negated, old.ended) != (new.negated, new.ended)
    return turned or bool(missing & pair.claim.values) or pair.claim.wording.is_reversed_in(new)


def _gives_away(pair: Pair) -> bool:
    """Tell whether a sentence of a source has much of the claim, or any of its telling terms."""
    telling = pair.claim.wording.found_in(pair.focus).keys() - vocabulary.LIGHT
    return pair.signs["cover"] >= _SOURCE_COVER or (bool(telling) and not pair.signs["of_another"])


def _turns_among(facts: Sequence[Fact]) -> set[UUID]:
    return ids_of(Record.objects.filter(id__in=in_ids({fact.record for fact in facts}), kind=Kind.MESSAGE))


def _claims(facts: Sequence[Fact]) -> list[Claim]:
    """Return the facts' claims, weighed with no scope to tell which terms are rare."""
    claims = [claim for fact in facts for claim in claims_of(fact)]
    for claim in claims:
        claim.weigh(lambda _: 1)
    return claims


def _shelves(scope: Scope, since: int) -> Shelves:
    cached, later = indexes.without_rebuilding(scope, since)
    searched = [later] if since >= 0 else [cached, later]
    corpora = [(corpus, index.lock) for index in searched for corpus in (index.memories, index.turns)]
    return Shelves(corpora, counted=(cached.memories, cached.turns) if since >= 0 else ())


def _passages(ids: Collection[UUID], handle: str) -> list[Passage]:
    # The ids come from the scope's own index. Naming the scope here would make the database walk all of it.
    rows = Record.objects.filter(id__in=in_ids(ids), head__isnull=False, blanked=False).exclude(status=Status.ERASED)
    fields = (
        "id",
        "version",
        "head__text",
        "kind",
        "head__origin",
        "head__value",
        "embedding__model",
        "embedding__vector",
    )
    model = embedder.model_name()
    return [
        Passage(
            record_id,
            version,
            text,
            _speaker(kind, origin),
            value,
            bytes(vector) if space == model else None,
            handle,
        )
        for record_id, version, text, kind, origin, value, space, vector in rows.order_by("position").values_list(
            *fields
        )
    ]


def _passage(record: Record) -> Passage:
    head = record.current
    return Passage(record.id, record.version, head.text, _speaker(record.kind, head.origin), head.value)


def _speaker(kind: str, origin: str) -> str | None:
    return origin if kind == Kind.MESSAGE else None


def _comparable_vectors(ids: Collection[UUID]) -> dict[UUID, bytes]:
    stored = Embedding.objects.filter(record_id__in=in_ids(ids), model=embedder.model_name())
    rows = stored.values_list("record_id", "vector") if embedder.is_default() else ()
    return {record_id: bytes(vector) for record_id, vector in rows}


def _copies(passages: Sequence[Passage], claims: Sequence[Claim]) -> dict[Sentence, Fact]:
    owners = {claim.verbatim: claim.fact for claim in claims}
    sentences = (sentence for passage in passages for sentence in passage.sentences if sentence.span)
    return {
        sentence: fact for sentence in sentences if (fact := owners.get(plain(sentence.text.replace("\u2019", "'"))))
    }


def _exact(copies: Mapping[Sentence, Fact]) -> Iterator[Match]:
    for sentence, fact in copies.items():
        passage = sentence.passage
        yield Match(passage.record, passage.version, *(sentence.span or (0, 0)), fact.record, Basis.EXACT)


def _whole(passage: Passage, fact: Fact, basis: Basis) -> Match:
    return Match(passage.record, passage.version, 0, len(passage.text), fact.record, basis)


def _matches(pairs: Iterable[Pair], basis: Basis) -> list[Match]:
    """Give each sentence's clauses to the first fact that they state."""
    by_sentence = defaultdict(list)
    for pair in pairs:
        by_sentence[pair.sentence].append(pair)
    matches = []
    for sentence, theirs in by_sentence.items():
        passage, fact = sentence.passage, theirs[0].claim.fact
        if sentence.span is None:
            matches.append(_whole(passage, fact, basis))
            continue
        offset = sentence.span[0]
        for start, end in cuts(sentence.text, set().union(*(pair.clauses for pair in theirs))):
            matches.append(Match(passage.record, passage.version, offset + start, offset + end, fact.record, basis))
    return list(dict.fromkeys(matches))
