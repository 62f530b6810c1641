"""Finding what fits a description, such as "my ex" or "anything about my health"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

from memoryapp.changes.matches import Basis, Match
from memoryapp.common.choices import Kind, Status
from memoryapp.models import Scope
from memoryapp.search import embedder, topics
from memoryapp.search.aspects import Aspect, Vectors
from memoryapp.text import relations
from memoryapp.text.cast import Cast, Mentions
from memoryapp.text.identifiers import Identifier, identifiers_in
from memoryapp.text.names import Name
from memoryapp.text.normalise import leaves
from memoryapp.text.passages import Clause, Passage
from memoryapp.text.wanted import Wanted, read

_FIELDS = ("id", "version", "kind", "conversation", "head__text", "head__speaker", "head__key", "head__value")
_GOES_ON = re.compile(
    r"(?:it|its|that|this|they)\b(?!(?:['\u2019]s| is| was) (?:\w+ )?(?:rain|snow|sunn|cold|hot|warm|late|time|pour|all\b))"
    r"(?<!that)(?<!this)|(?:that|this)(?:['\u2019]s| is| was)\b",
    re.IGNORECASE,
)
_LONGEST_BARE_ANSWER = 6
# Topics whose values say as much without the words around them: a number, an address, an employer.
_WITH_VALUES = frozenset({"phone", "email", "contact details", "home", "bank details", "identity numbers", "salary"})
_EMPLOYER = re.compile(r"\b(?:work(?:s|ing)? (?:at|for)|employe[rd] (?:is|by)|job at) ([A-Z]\w+(?: [A-Z]\w+)*)")


class _Source(NamedTuple):
    record: UUID
    version: int
    length: int
    # The passage is the record's key and value, which cannot be cut.
    structured: bool = False


def fitting(scope: Scope, about: str) -> list[Match]:
    """Find the sentences and clauses of a scope that fit a description, in the order in which they were written.

    It changes nothing. It may embed and judge, so call it outside any lock.
    """
    sources = _passages(scope)
    chosen: dict[Passage, list[Clause]] = defaultdict(list)
    for clause in clauses_fitting(list(sources), about, scope.owner.handle if scope.owner else ""):
        chosen[clause.passage].append(clause)
    entire = {sources[passage].record for passage in chosen if sources[passage].structured}
    matches = [
        Match(source.record, source.version, start, end, None, Basis.MEANING)
        for passage, source in sources.items()
        if passage in chosen
        for start, end in ([(0, source.length)] if source.record in entire else passage.spans(chosen[passage]))
    ]
    return list(dict.fromkeys(matches))


def clauses_fitting(passages: Sequence[Passage], about: str, handle: str) -> set[Clause]:
    cast, vectors = Cast(passages, handle, topics.is_cue), Vectors(passages)
    asked, excepted = (
        {clause for wanted in part for clause in _find(wanted, cast, vectors)} for part in read(about, cast)
    )
    return asked - excepted


def _passages(scope: Scope) -> dict[Passage, _Source]:
    records = scope.records.filter(blanked=False).exclude(status=Status.ERASED).order_by("position")
    model, sources = embedder.model_name(), {}
    latest: dict[str, Passage] = {}
    for row in records.values_list(*_FIELDS, "embedding__model", "embedding__vector"):
        record, version, kind, conversation, text, speaker, key, value, vector_model, vector = row
        passage = Passage(text, speaker, bytes(vector) if vector_model == model else None)
        sources[passage] = _Source(record, version, len(text))
        if kind == Kind.MESSAGE and conversation:
            if previous := latest.get(conversation):
                passage.previous, previous.following = previous, passage
            latest[conversation] = passage
        if value is not None:
            fields = " ".join([re.sub(r"[_./:]", " ", key or ""), *map(str, leaves(value))]).strip()
            sources[Passage(fields)] = _Source(record, version, len(text), structured=True)
    return sources


def _find(wanted: Wanted, cast: Cast, vectors: Vectors) -> set[Clause]:
    if wanted.identifiers:
        return _with_sequels(_holding(wanted.identifiers, cast))
    if not (wanted.names or wanted.relation):
        return _on_aspect(wanted, Aspect(wanted, vectors), cast, None)
    # "My cousin Alex" is one person, and "my sister's move to Leeds" has a person and a place.
    apart = (
        wanted.relation
        and wanted.names
        and wanted.aspect
        and not re.search(r"(?:'s\b|$)", wanted.phrase.partition(wanted.names[0].words[-1])[2][:2] or "x").group()
    )
    name, others = (None, wanted.names) if apart else (next(iter(wanted.names), None), wanted.names[1:])
    whom = cast.mentions(name, wanted.relation)
    for other in others:
        also = cast.mentions(other, None)
        whom = {clause: spans for clause, spans in whom.items() if clause in also}
    if not wanted.aspect:
        is_thing = wanted.thing or "pet" in relations.lineage(wanted.relation or "")
        return _with_sequels(whom) if is_thing else set(whom)
    aspect = Aspect(wanted, vectors)
    if wanted.theirs and not others:
        return _on_aspect(wanted, aspect, cast, whom)
    return _with_sequels(
        clause
        for clause, surely in aspect.not_against(list(whom))
        if wanted.theirs or wanted.relation or (surely and not wanted.mine) or _is_own(clause, whom, cast)
    )


def _is_own(clause: Clause, named: Mentions, cast: Cast) -> bool:
    """Tell whether a clause is about the person, or has the named thing itself as its subject."""
    return cast.is_about(clause, None, None) or cast.is_about(clause, 1, named)


def _on_aspect(wanted: Wanted, aspect: Aspect, cast: Cast, whom: Mentions | None) -> set[Clause]:
    """Find what is said on an aspect: of those mentioned, or else of the person or of anyone, as was asked."""
    if whom == {}:
        return set()
    of_anyone = whom is None and not wanted.mine
    found = aspect.among(aspect.candidates(cast.passages) if whom is None else list(whom))
    # What is said of a partner or a friend is on the person's own love life or friendships.
    of_anyone |= whom is None and aspect.topic in ("partner", "family", "children", "friends", "pets")
    chosen = _with_sequels(clause for clause, at in found.items() if of_anyone or cast.is_about(clause, at, whom))
    if aspect.topic in _WITH_VALUES or (
        aspect.topic is None and re.search(r"number|\bid\b|code|mail|address", wanted.aspect)
    ):
        values = {
            value.written: value for clause in chosen for value in identifiers_in(clause.text) if value.distinctive
        }
        # Someone else may earn the same or share the house, which is a fact about them.
        chosen |= {
            clause
            for clause in _holding(list(values.values()), cast)
            if cast.is_about(clause, found.get(clause), None)
            and (
                whom is None
                or not cast.is_about(clause, 1, None)
                or (aspect.topic != "salary" and not re.match(r"(?:I|My|We)\b", clause.text))
            )
        }
    names = {Name.of(name) for clause in chosen for name in _EMPLOYER.findall(clause.text) if aspect.topic == "work"}
    for name in names if whom is None else ():
        named = cast.mentions(name, None)
        chosen |= {clause for clause in named if _is_own(clause, named, cast)}
    if whom is None and chosen and aspect.topic in (None, "vehicle") and (given := cast.name_of(wanted.aspect)):
        chosen |= set(cast.mentions(given, None))
    return chosen


def _holding(identifiers: Sequence[Identifier], cast: Cast) -> Iterator[Clause]:
    for identifier in identifiers:
        for passage in cast.passages:
            if identifier.pattern.search(passage.text):
                yield from (clause for clause in passage.clauses if identifier.spans(clause.text))


def _with_sequels(clauses: Iterable[Clause]) -> set[Clause]:
    """Add what goes on about the same thing: "It started on Monday", or a bare answer to a question."""
    found = set(clauses)
    for clause in list(found):
        for later in clause.onward():
            if later.passage is clause.passage:
                goes_on = bool(_GOES_ON.match(later.text) or (later.number and re.search(r"\bit\b", later.text)))
            else:
                goes_on = clause.text.endswith("?") and len(later.passage.text.split()) <= _LONGEST_BARE_ANSWER
            if later in found or not goes_on:
                break
            found.add(later)
            clause = later
    return found
