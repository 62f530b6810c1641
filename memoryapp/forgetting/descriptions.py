"""Finding what fits a description, such as "my ex" or "anything about my health"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

from memoryapp.changes.matches import Basis, Match
from memoryapp.common.choices import Kind, Origin, Status
from memoryapp.models import Scope
from memoryapp.search import embedder, topics
from memoryapp.search.aspects import Aspect, Vectors
from memoryapp.text import relations
from memoryapp.text.cast import Cast, Mentions
from memoryapp.text.identifiers import Identifier, identifiers_in
from memoryapp.text.names import Name
from memoryapp.text.normalise import leaves
from memoryapp.text.passages import Clause, Passage
from memoryapp.text.terms import terms
from memoryapp.text.wanted import Wanted, read

_FIELDS = ("id", "version", "kind", "conversation", "embedding__model", "embedding__vector")
_HEAD_FIELDS = ("head__text", "head__origin", "head__speaker", "head__key", "head__value")
_GOES_ON = re.compile(
    r"(?:(?:it|its|they)\b|(?:that|this)(?=['\u2019]s| is| was))"
    r"(?!(?:['\u2019]s| is| was) (?:\w+ )?(?:rain|snow|sunn|cold|hot|warm|late|time|pour|all\b))",
    re.IGNORECASE,
)
_LONGEST_BARE_ANSWER = 6
# Topics whose values say as much without the words around them: a number, an address, an employer.
_WITH_VALUES = frozenset({"phone", "email", "contact details", "home", "bank details", "identity numbers", "salary"})
_ASKS_A_VALUE = re.compile(r"number|\bid\b|code|mail|address")
# What is said of these relations is on the person's own topic.
_RELATIONS = {"partner": ("partner", "ex"), "family": ("family",), "children": ("child",), "pets": ("pet",)}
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
    for row in records.values_list(*_FIELDS, *_HEAD_FIELDS):
        record, version, kind, conversation, vector_model, vector, text, origin, speaker, key, value = row
        own_turn = kind == Kind.MESSAGE and origin == Origin.PERSON
        passage = Passage(text, speaker, bytes(vector) if vector_model == model else None, own_turn)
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
        holding = _holding(wanted.identifiers, cast)
        return _with_sequels(clause for clause in holding if not wanted.statement or cast.is_about(clause, None, None))
    if not (wanted.name or wanted.relation):
        return _on_aspect(wanted, Aspect(wanted, vectors), cast, None)
    whom = cast.mentions(wanted.name, wanted.relation)
    for name in wanted.beside:
        also = cast.mentions(name, None)
        whom = {clause: spans for clause, spans in whom.items() if clause in also}
    if not wanted.aspect:
        is_thing = wanted.thing or "pet" in relations.lineage(wanted.relation or "")
        return _with_sequels(whom) if is_thing else set(whom)
    if wanted.theirs and wanted.aspect == "name":
        return {
            clause for clause, spans in whom.items() if any(_is_a_name(clause.text[slice(*span)]) for span in spans)
        }
    if wanted.theirs and not wanted.beside:
        return _on_aspect(wanted, Aspect(wanted, vectors), cast, whom)
    return _involving(wanted, Aspect(wanted, vectors), cast, whom)


def _is_a_name(mention: str) -> bool:
    return mention.istitle() and bool(terms(mention)) and not any(relations.related_in(mention))


def _involving(wanted: Wanted, aspect: Aspect, cast: Cast, named: Mentions) -> set[Clause]:
    """Find what has a name and is on an aspect, as for "the Lisbon trip"."""
    chosen = {
        clause
        for clause, surely in aspect.not_against(list(named))
        if (cast.is_about(clause, None, named) if wanted.theirs else wanted.relation)
        or (not wanted.theirs and ((surely and not wanted.mine) or _is_own(clause, named, cast)))
    }
    # A reply that takes up the name is on the same subject.
    asked = {clause.passage for clause in chosen}
    return _with_sequels(
        chosen | {clause for clause in named if clause.passage.previous in asked and not wanted.statement}
    )


def _is_own(clause: Clause, named: Mentions, cast: Cast) -> bool:
    """Tell whether a clause is about the person, or has the named thing itself as its subject."""
    return cast.is_about(clause, None, None) or cast.is_about(clause, 1, named)


def _on_aspect(wanted: Wanted, aspect: Aspect, cast: Cast, whom: Mentions | None) -> set[Clause]:
    """Find what is said on an aspect: of those mentioned, or else of the person or of anyone, as was asked."""
    found = aspect.among(aspect.candidates(cast.passages) if whom is None else list(whom), whom)
    of_anyone = whom is None and (not wanted.mine or aspect.topic in _RELATIONS)
    chosen = _with_sequels(clause for clause, at in found.items() if of_anyone or cast.is_about(clause, at, whom))
    if aspect.topic in _WITH_VALUES or (aspect.topic is None and _ASKS_A_VALUE.search(wanted.aspect)):
        chosen |= _with_same_values(chosen, aspect, cast, whom)
    return chosen if whom is not None else chosen | _by_names_given(chosen, wanted, aspect, cast)


def _with_same_values(stating: set[Clause], aspect: Aspect, cast: Cast, whom: Mentions | None) -> set[Clause]:
    """Find a number or an address elsewhere. Spare someone else who earns the same, or shares the house."""
    values = {value.written: value for clause in stating for value in identifiers_in(clause.text) if value.distinctive}
    may_be_own = whom is not None and aspect.topic in ("home", "salary")
    return {
        clause
        for clause in _holding(list(values.values()), cast)
        if cast.is_about(clause, None, whom)
        or (cast.is_about(clause, None, None) and not (may_be_own and re.match(r"(?:I|My|We|User)\b", clause.text)))
    }


def _by_names_given(stating: set[Clause], wanted: Wanted, aspect: Aspect, cast: Cast) -> set[Clause]:
    """Follow the person's own aspect to the names that they gave: their partner's, their employer's, their boat's."""
    found = {clause for relation in _RELATIONS.get(aspect.topic or "", ()) for clause in cast.mentions(None, relation)}
    if aspect.topic == "work":
        for employer in {name for clause in stating for name in _EMPLOYER.findall(clause.text)}:
            named = cast.mentions(Name.of(employer), None)
            found |= {clause for clause in named if _is_own(clause, named, cast)}
    if stating and aspect.topic in (None, "vehicle") and (name := cast.name_of(wanted.aspect)):
        found |= set(cast.mentions(name, None))
    return found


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
