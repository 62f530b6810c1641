"""The claims in a fact: its sentences and clauses, less those that a correction leaves standing."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from memoryapp.changes.matches import Fact
from memoryapp.search.cues import word_forms
from memoryapp.text import vocabulary
from memoryapp.text.identifiers import identifiers_in
from memoryapp.text.normalise import plain
from memoryapp.text.sentences import clause_spans, sentences
from memoryapp.text.statements import Statement, in_own_words
from memoryapp.text.terms import is_unspaced, terms

# How rare a group of terms is in a scope, from 0 to 1.
Rarity = Callable[[Collection[str]], float]

_NEAR, _MISSPELT = 0.6, 0.8
_COMPARES = frozenset({"to", "over", "than", "before", "after", "not"})
_SUBJECT = re.compile(r"(?:i|we|my|our|he|she|they|it|the|there)\b", re.IGNORECASE)


class Wording:
    """A statement's terms, each with the terms that may stand for it and how fully they do."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self.forms = {term: _forms(term, statement) for term in statement.terms}
        dialled = list(filter(_is_long_number, statement.terms))
        # A telephone number is the same with or without its country's code.
        self._numbers = {
            term: number
            for number in (identifiers_in(statement.text) if dialled else ())
            for term in dialled
            if term in re.sub(r"\D", "", number.written)
        }

    def found_in(self, other: Statement) -> dict[str, tuple[float, str]]:
        """Return, for each of these terms that the other statement has in some form, the credit and that form."""
        found = {}
        for term, forms in self.forms.items():
            if held := forms.keys() & other.terms.keys():
                found[term] = max((forms[form], form) for form in held)
            elif term in self._numbers:
                spellings = (Statement(other.text[start:end]) for start, end in self._numbers[term].spans(other.text))
                if held := {form for spelling in spellings for form in spelling.terms} & other.terms.keys():
                    found[term] = (1.0, max(held, key=lambda form: (len(form), form)))
            elif len(term) > 4 and (form := next((form for form in other.terms if _spelt_alike(term, form)), None)):
                found[term] = (_MISSPELT, form)
        return found

    def missing_from(self, other: Statement) -> set[str]:
        return self.forms.keys() - {term for term, (credit, _) in self.found_in(other).items() if credit == 1}

    def is_reversed_in(self, other: Statement) -> bool:
        """Tell "tea over coffee" from "coffee over tea"."""
        if _COMPARES.isdisjoint(self.statement.words) or _COMPARES.isdisjoint(other.words):
            return False
        found = self.found_in(other)
        places = [other.terms[found[term][1]] for term in self.forms if term in found and term not in vocabulary.LIGHT]
        return places != sorted(places)


@dataclass(eq=False)
class Claim:
    fact: Fact
    wording: Wording
    # It is a clause of a longer sentence, which may be a claim too.
    partial: bool = False
    whole: "Claim | None" = None
    # Its sentence as the fact has it, in plain form. A clause has none.
    verbatim: str | None = None
    # For a correction: what is said in its place, the terms that went, and those that came.
    successor: Wording | None = None
    dropped: set[str] = field(default_factory=set)
    added: set[str] = field(default_factory=set)
    vector: bytes | None = None
    # Each term's share of the claim. They add up to 1.
    weights: dict[str, float] = field(default_factory=dict)

    @property
    def statement(self) -> Statement:
        return self.wording.statement

    @property
    def values(self) -> set[str]:
        """Return the terms that set it apart from its look-alikes: what was corrected, or its names and numbers."""
        return self.dropped - vocabulary.LIGHT or self.statement.names - vocabulary.CALENDAR | self.statement.numbers

    @property
    def size(self) -> float:
        """Return how many telling words it has. Without spaces, a word makes about four terms."""
        return sum(0.25 if is_unspaced(term) else 1 for term in self.statement.terms.keys() - vocabulary.LIGHT)

    @property
    def telling(self) -> set[str]:
        """Return the terms that give the claim away by themselves, as "sertraline" does in "my sertraline"."""
        if self.successor or self.values:
            return self.values
        heavy = self.weights.keys() - vocabulary.LIGHT - vocabulary.PEOPLE
        return {term for term in heavy if self.weights[term] >= 0.85 * max(map(self.weights.__getitem__, heavy))}

    def weigh(self, rarity: Rarity) -> None:
        values = self.values
        for term, forms in self.wording.forms.items():
            kind = 1.5 if term in values else 0.45 if term in vocabulary.LIGHT else min(1.4, 0.7 + len(term) / 16)
            kind *= 2 if _is_long_number(term) else 1
            self.weights[term] = kind * (0.25 + rarity([form for form, credit in forms.items() if credit == 1]))
        total = sum(self.weights.values())
        self.weights = {term: weight / total for term, weight in self.weights.items()}

    def cover(self, found: dict[str, tuple[float, str]]) -> float:
        return sum(self.weights[term] * credit for term, (credit, _) in found.items())

    def look_ups(self, term: str) -> dict[str, float]:
        """Return a term's forms as the index has them, which keeps "14th" whole and cuts "48,000" in two."""
        forms = self.wording.forms[term]
        if not term.isdigit():
            return forms
        spellings = [term + ending for ending in ("st", "nd", "rd", "th", "am", "pm", "kg", "mg", "km", "cm")]
        if len(term) > 3:
            pieces = [piece for piece in terms(self.fact.text) if len(piece) > 2 and piece in term and piece != "000"]
            spellings += [term[:-3], f"{term[:-3]}k", term[-4:], term[-6:], *pieces]
        return dict.fromkeys(spellings, 1.0) | forms


def claims_of(fact: Fact, *, spoken: bool = False, handle: str = "") -> list[Claim]:
    """Return what a change takes back. Of a `spoken` fact, which is a turn, requests are left out too."""
    standing = [Wording(statement) for statement, _ in _statements(fact.corrected or "", handle)]
    unchanged = {plain(wording.statement.text) for wording in standing}
    claims: list[Claim] = []
    whole = None
    for statement, verbatim in _statements(fact.text, handle):
        partial = verbatim is None
        whole = whole if partial else None
        if _asserts(statement, spoken) and plain(statement.text) not in unchanged:
            claim = Claim(fact, Wording(statement), partial, whole, verbatim)
            if not standing or _is_taken_back(claim, standing):
                claim.vector = fact.vector if not partial and len(sentences(fact.text)) == 1 else None
                claims.append(claim)
                whole = whole if partial else claim
    return claims


def _asserts(statement: Statement, spoken: bool) -> bool:
    return not statement.trivial and not statement.asks and not (spoken and statement.requests)


def _statements(text: str, handle: str) -> Iterator[tuple[Statement, str | None]]:
    """Yield each sentence with its plain form, and then each of its clauses."""
    for sentence in sentences(text):
        whole = in_own_words(sentence, handle=handle)
        yield Statement(whole), plain(sentence)
        spans = clause_spans(whole)
        for start, end in spans if len(spans) > 1 else ():
            shares_subject = start and whole.startswith("I ") and not _SUBJECT.match(whole, start)
            clause = Statement(whole[start:end])
            yield Statement(f"I {clause.text}") if shares_subject and not clause.asks else clause, None


def _is_taken_back(claim: Claim, standing: list[Wording]) -> bool:
    """Compare a claim with the nearest statement of the corrected text, and note on it how they differ."""
    old = claim.wording
    new = min(standing, key=lambda wording: (len(old.missing_from(wording.statement)), len(wording.forms)))
    claim.successor = new
    claim.dropped, claim.added = old.missing_from(new.statement), new.missing_from(old.statement)
    before, after = old.statement, new.statement
    if claim.dropped:
        # Where only one clause of a sentence changed, that clause is the claim.
        return claim.partial or len(clause_spans(before.text)) == 1
    turned = (before.negated, before.ended) != (after.negated, after.ended)
    moved = bool(claim.added) and after.tells_of_change and not before.tells_of_change
    return turned or moved or old.is_reversed_in(after)


def _forms(term: str, statement: Statement) -> dict[str, float]:
    same = vocabulary.SAME.get(term, frozenset({term}))
    near = () if term in statement.names else [form for alike in same for form in vocabulary.NEAR.get(alike, ())]
    irregular = [form for forms in word_forms(term) if term in forms for form in forms]
    return dict.fromkeys(near, _NEAR) | dict.fromkeys([*same, *irregular], 1.0)


def _is_long_number(term: str) -> bool:
    """Tell whether a term has so many digits that it is nobody else's, as a telephone number has."""
    return term.isdigit() and len(term.rstrip("0")) > 6 and len(term) > 8


def _spelt_alike(one: str, other: str) -> bool:
    """Tell whether two terms differ by one slip, or only in their endings."""
    if one[0] != other[0] or len(other) < 4 or not one.isalpha():
        return False
    same = next((at for at, letter in enumerate(one) if other[at : at + 1] != letter), len(one))
    if same >= 5 and same >= min(len(one), len(other)) - 1:
        return True
    rest, others = one[same:], other[same:]
    swapped = rest[:2] == others[1::-1] and rest[2:] == others[2:]
    return swapped or rest[1:] == others or rest == others[1:] or (len(one) > 6 and rest[1:] == others[1:])
