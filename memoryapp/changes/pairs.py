"""A claim beside a sentence that may state it, and the signs by which that is decided."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from uuid import UUID

import numpy as np

from memoryapp.changes.claims import Claim
from memoryapp.common.choices import Origin
from memoryapp.text import vocabulary
from memoryapp.text.normalise import leaves
from memoryapp.text.sentences import clause_spans, sentence_spans, sentences
from memoryapp.text.statements import Statement, in_own_words

_FOLLOWS = re.compile(r"\W*so\b", re.IGNORECASE)
_ALLERGIC = re.compile(r"\ballerg", re.IGNORECASE)
_CANNOT_HAVE = re.compile(
    r"\b(?:(?:can'?t|cannot|mustn't|must not) (?:have|eat|drink|touch|go near)|(?:has to|have to|must) avoid)\b",
    re.IGNORECASE,
)
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")
# A sentence with no term of the claim is looked at only in a record at least this like it.
_LEAST_COSINE = 0.3
# How well a claim's best sentence is taken to fit at most, so that an exact copy does not hide looser ones.
_GOOD_FIT = 0.7


@dataclass(eq=False)
class Sentence:
    """A sentence of a passage. With no `span` it comes from the record's value, and stands for the whole record."""

    passage: "Passage"
    text: str
    span: tuple[int, int] | None

    @cached_property
    def statement(self) -> Statement:
        return self.read(self.text)

    @cached_property
    def clauses(self) -> list[tuple[int, int]]:
        return clause_spans(self.text)

    def read(self, text: str) -> Statement:
        by_assistant = self.passage.speaker == Origin.MODEL
        return Statement(in_own_words(text, to_the_person=by_assistant, handle=self.passage.handle))


@dataclass(eq=False)
class Passage:
    """One version of a record's words."""

    record: UUID
    version: int
    text: str
    # The origin of a turn. A memory has none.
    speaker: str | None = None
    value: object = None
    vector: bytes | None = None
    handle: str = ""

    @cached_property
    def sentences(self) -> list[Sentence]:
        found = [Sentence(self, self.text[start:end], (start, end)) for start, end in sentence_spans(self.text)]
        return found + [Sentence(self, text, None) for text in _told_by(self.value)]


def _told_by(value: object) -> list[str]:
    """Return the sentences in a value, such as a tool call. Each text in it is also read with its field's name."""
    texts = [_ESCAPE.sub(lambda code: chr(int(code[1], 16)), str(leaf)) for leaf in leaves(value)]
    texts = [re.sub(r'[_{}\[\]"\ud800-\udfff]|\\n', " ", text) for text in texts]
    told = [sentence for text in texts if " " in text.strip() for sentence in sentences(text)]
    return [*told, " ".join(texts)] if texts else []


@dataclass(eq=False)
class Pair:
    """`focus` is the part of the sentence that bears on the claim: the `clauses` with these numbers."""

    claim: Claim
    sentence: Sentence
    focus: Statement
    clauses: set[int]
    signs: dict[str, float] = field(default_factory=dict)
    # The logarithm of the odds that the focus states the claim.
    odds: float = 0


def cosine(one: bytes | None, other: bytes | None) -> float | None:
    if not one or not other or len(one) != len(other):
        return None
    first, second = (np.frombuffer(vector, np.int8).astype(np.float32) for vector in (one, other))
    return float(first @ second / np.sqrt((first @ first) * (second @ second)))


def pairs_of(passages: Mapping[Passage, Sequence[Claim]], *, whole_scope: bool) -> list[Pair]:
    """Pair each claim with the sentences of its passages that could state it, and note the signs in their words."""
    by_claim: dict[Claim, list[Pair]] = defaultdict(list)
    for passage, claims in passages.items():
        for claim in claims:
            by_claim[claim] += _in_passage(claim, passage)
    for claim, pairs in by_claim.items():
        rivals = by_claim.get(claim.whole or claim, pairs)
        _note_rivals(pairs, rivals, whole_scope)
        # A retelling fits better than the words that it retells, so the person's turns are compared among themselves.
        _note_rivals(_spoken(pairs), _spoken(rivals), whole_scope)
    return [pair for pairs in by_claim.values() for pair in pairs]


def _spoken(pairs: Sequence[Pair]) -> list[Pair]:
    return [pair for pair in pairs if pair.sentence.passage.speaker == Origin.PERSON]


def _note_rivals(pairs: Sequence[Pair], of_sentence: Sequence[Pair], whole_scope: bool) -> None:
    """Note how far each pair's record falls behind the one that best fits the claim's whole sentence.

    A long claim shares some words with many records, and is seldom stated by one that fits much worse than another.
    """
    length = max((pair.signs["long"] for pair in (*of_sentence, *pairs)), default=0)
    for name, sign in (("behind", "record_cover"), ("behind_cosine", "record_cosine")):
        fits = {pair.sentence.passage: pair.signs.get(sign, 0) for pair in of_sentence}
        best = min(_GOOD_FIT, max(fits.values(), default=0)) if whole_scope else _GOOD_FIT
        for pair in pairs:
            pair.signs[name] = length * min(0.4, max(0, best - fits.get(pair.sentence.passage, 0)))
    fits = {pair.sentence.passage: pair.signs["record_cover"] for pair in of_sentence}
    ranked = sorted(fits, key=fits.__getitem__, reverse=True)
    lead = min(0.4, fits[ranked[0]] - fits[ranked[1]]) if len(ranked) > 1 and whole_scope else 0
    for pair in pairs:
        leads = pair.signs["leads"] = length * (pair.signs["behind"] == 0)
        pair.signs["leads_best"] = leads * (pair.signs["outdone"] == 0)
        pair.signs["leads_alone"] = length * lead * (pair.sentence.passage in ranked[:1])
        pair.signs["of_long"] = length * pair.claim.partial


def _in_passage(claim: Claim, passage: Passage) -> list[Pair]:
    found = [claim.wording.found_in(sentence.statement) for sentence in passage.sentences]
    covers = list(map(claim.cover, found))
    in_record = {term: max(held[term] for held in found if term in held) for term in set().union(*found)}
    likeness = cosine(claim.vector, passage.vector)
    unworded = (likeness or 0) >= _LEAST_COSINE and max(covers, default=0) < 0.3
    pairs = []
    for sentence, cover in zip(passage.sentences, covers, strict=True):
        if (cover >= 0.05 or unworded) and not sentence.statement.trivial:
            pair = _focused(claim, sentence)
            pair.focus = _as_an_allergy(pair.focus) if _ALLERGIC.search(claim.statement.text) else pair.focus
            if not _agrees_with_correction(claim, pair.focus):
                pair.signs = dict(_signs(claim, pair.focus))
                if pair.signs["other_number"] and _but_for_numbers(claim.statement) == _but_for_numbers(pair.focus):
                    # "Crate 5 holds pears" is no way of saying "Crate 4 holds pears".
                    continue
                pair.signs |= {"record_cover": claim.cover(in_record), "outdone": max(covers) - cover}
                if likeness is not None and sentence.span:
                    pair.signs["record_cosine"] = likeness
                pairs.append(pair)
    most = max((pair.signs["same_words"] for pair in pairs), default=0)
    for pair in pairs:
        pair.signs["fewer_words"] = most - pair.signs["same_words"]
    return pairs


def _but_for_numbers(statement: Statement) -> set[str]:
    return statement.terms.keys() - statement.numbers


def _focused(claim: Claim, sentence: Sentence) -> Pair:
    spans = sentence.clauses
    whole = Pair(claim, sentence, sentence.statement, set(range(len(spans))))
    if len(spans) == 1:
        return whole
    clauses = [sentence.read(sentence.text[start:end]) for start, end in spans]
    found = [claim.wording.found_in(clause) for clause in clauses]
    best = max(range(len(spans)), key=lambda at: claim.cover(found[at]))
    if claim.cover(found[best]) < 0.3:
        return whole
    telling = [held.keys() - vocabulary.LIGHT for held in found]
    chosen = {best} | {at for at, held in enumerate(telling) if held - found[best].keys()}
    focus = sentence.read(sentence.text[spans[min(chosen)][0] : spans[max(chosen)][1]])
    if min(chosen) and clauses[0].words[:1] == ["i"] and not (focus.personal or focus.people or focus.asks):
        focus = Statement(f"I {focus.text}")
    # A clause that has the same value goes too, and so does one that follows from it.
    chosen |= {at for at, held in enumerate(telling) if held and not clauses[at].people}
    for at in range(1, len(spans)):
        if at - 1 in chosen and _FOLLOWS.match(sentence.text, spans[at - 1][1]) and not clauses[at].asks:
            chosen.add(at)
    return Pair(claim, sentence, focus, chosen)


def _as_an_allergy(focus: Statement) -> Statement:
    """Read "can't have peanuts" as "is allergic to peanuts", so that it is not taken for a denial."""
    text, count = _CANNOT_HAVE.subn("is allergic to", focus.text)
    return Statement(text.replace("I is ", "I am ")) if count else focus


def _agrees_with_correction(claim: Claim, focus: Statement) -> bool:
    """Tell whether the words can stand beside the corrected text, whatever they share with the old."""
    if claim.successor is None:
        return False
    old, new = claim.statement, claim.successor
    found = claim.wording.found_in(focus)
    if focus.ended and not old.ended:
        return True
    if not claim.dropped and claim.wording.is_reversed_in(new.statement):
        return claim.wording.is_reversed_in(focus)
    if old.negated and not (new.statement.negated or focus.negated) and focus.terms.keys() <= new.forms.keys():
        return True
    exact = claim.dropped & (old.names | old.numbers)
    if exact and exact.isdisjoint(found):
        return True
    added = claim.added - vocabulary.LIGHT or claim.added
    has_new = bool(added) and 2 * len(added - new.missing_from(focus)) >= len(added)
    has_old = bool(claim.dropped - claim.wording.missing_from(focus))
    if not has_old and focus.negated and not new.statement.negated:
        # "I don't eat meat" has the words of "I eat meat now", and denies them.
        return has_new and bool(added & new.missing_from(focus))
    return has_new and (focus.tells_of_change or not has_old)


def _signs(claim: Claim, focus: Statement) -> Iterator[tuple[str, float]]:
    """Yield what speaks for and against the focus stating the claim."""
    old, values = claim.statement, claim.values
    found = claim.wording.found_in(focus)
    forms = {form for _, form in found.values()}
    heaviest = max(found, key=lambda term: claim.weights[term], default=None)
    place = focus.terms[found[heaviest][1]] if heaviest else len(focus.words)
    first = min((focus.terms[form] for form in forms), default=place)
    missing = [weight for term, weight in claim.weights.items() if term not in found]
    kin = {form for term in old.people for form in claim.wording.forms[term]}
    denied = focus.negates(place) or focus.negates(first) if found else focus.negated
    yield "cover", claim.cover(found)
    yield "long", min(1, max(0, (claim.size - 2.5) / 3.5))
    yield "same_words", len({*old.words} & {*focus.words}) / len({*old.words})
    yield "follows_self", bool(found) and (focus.follows_self(first) or focus.follows_self(place))
    yield "is_subject", old.words[0] == "i" and focus.opens_with(first)
    yield "partial", claim.partial
    yield "one_term", len(claim.weights) == 1 and bool(found)
    yield "several_terms", min(len(found), 4) / 4
    yield "other_number", bool(old.numbers - found.keys() and focus.numbers - forms)
    of_another = bool(found) and (focus.is_of_another(place, old, forms | kin) or _is_their_own(old, focus, found))
    yield "of_another", of_another
    yield "of_another_cover", of_another * claim.cover(found)
    yield "words", min(len(focus.words), 20) / 20
    yield "plain_question", focus.asks and not focus.owns(place) and not focus.personal
    yield "question", focus.asks and not focus.owns(place)
    yield "foreign_cover", (not old.english) * claim.cover(found)
    yield "denied_outright", not old.negated and claim.cover(found) > 0.7 and focus.denies(first)
    heavy = [term for term in claim.weights if term not in vocabulary.LIGHT] or list(claim.weights)
    yield "first_missing", next(iter(claim.weights)) not in found
    yield "last_missing", heavy[-1] not in found
    yield "only_near", bool(found) and all(credit < 0.7 for credit, _ in found.values())
    yield "owned_telling", any(term in found and focus.owns(focus.terms[found[term][1]]) for term in claim.telling)
    yield "replaced", _has_replaced(claim, focus, found)
    yield "opposite", _feeling(old) * _feeling(focus) < 0
    yield "all_terms", not missing
    yield "heaviest_missing", max(missing, default=0)
    yield "light_missing", any(term in vocabulary.LIGHT for term in claim.weights.keys() - found.keys())
    yield "precision", len(forms) / max(1, len(focus.terms))
    yield "values", len(values & found.keys()) / len(values) if values else 0
    yield "no_value", bool(values) and values.isdisjoint(found)
    yield "other_name", bool(old.names - found.keys() and focus.names - forms)
    yield "impersonal", old.personal and old.english and not focus.personal
    yield "person_missing", bool(old.people) and old.people.isdisjoint(found)
    yield "strangers", bool(focus.people - forms - kin)
    yield "denied", denied and not old.negated
    yield "affirmed", old.negated and not focus.negated
    yield "ended", focus.ended and not old.ended
    yield "unreal", focus.unreal and not old.unreal
    yield "passing", focus.passing and not old.passing


def _is_their_own(old: Statement, focus: Statement, found: Mapping[str, object]) -> bool:
    """Tell whether "my daughter is allergic to nuts" has become "I am allergic to nuts"."""
    subject = {term for term, place in old.terms.items() if place == 1 or (place == 2 and term in old.names)}
    if old.words[0] != "my" or old.people.isdisjoint(subject) or focus.words[0] not in ("i", "im"):
        return False
    said_of_them = old.terms.keys() - subject
    # "My landlord is Mr Ito" only names someone, as "I rent from Mr Ito" does.
    says_the_same = len(said_of_them) > 1 and said_of_them <= found.keys() and not said_of_them <= old.names
    return says_the_same and subject.isdisjoint(found) and not focus.people


def _has_replaced(claim: Claim, focus: Statement, found: dict[str, tuple[float, str]]) -> bool:
    """Tell whether a term is missing and another stands in its place: "allergic to cats" for "allergic to nuts"."""
    theirs, forms = list(focus.terms), {form for _, form in found.values()}
    for before, term in pairwise(claim.weights):
        if term not in found and term not in vocabulary.LIGHT and before in found:
            at = theirs.index(found[before][1])
            gap = claim.statement.terms[term] - claim.statement.terms[before]
            if any(
                focus.terms[other] - focus.terms[theirs[at]] == gap for other in set(theirs[at + 1 : at + 2]) - forms
            ):
                return True
    return False


def _feeling(statement: Statement) -> int:
    likes, hates = (not vocabulary.SAME[term].isdisjoint(statement.terms) for term in ("like", "hate"))
    return (likes - hates) * (-1 if statement.negated and likes else 1)
