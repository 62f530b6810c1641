"""Who is who: where someone is spoken of, by name, relation or pronoun, and whom a clause is about."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from memoryapp.text import relations
from memoryapp.text.names import ALSO_WORDS, WORD, Likeness, Name, Occurrence
from memoryapp.text.passages import VERB, Clause, Passage, Span
from memoryapp.text.sentences import gist
from memoryapp.text.terms import STOP_WORDS, fold, terms

# The clauses that speak of someone, each with the places where it does.
Mentions = dict[Clause, list[Span]]

# How many clauses a pronoun, and a first name, reaches back over.
_PRONOUN_REACH, _NAME_REACH = 3, 8
_SELF = re.compile(r"\b(?:i|im|ive|me|my|mine|we|our|us|you|your|user)\b", re.IGNORECASE)
_YOUR = re.compile(r"your\b", re.IGNORECASE)
# What a film is about is not about whoever watched it.
_TOLD_OF = re.compile(r"\b(?:documentary|film|movie|book|article|podcast|programme|show|essay) (?:about|on)\b")
_FIRST_PERSON = re.compile(r"\b(?:i|me|my)\b", re.IGNORECASE)
_PRONOUN = re.compile(r"\b(?:(?P<he>he|him|his)|(?P<she>she|her|hers))\b", re.IGNORECASE)
_ACTING = re.compile(
    rf"\b(?P<name>[A-ZÀ-Þ][^\W\d_A-Z]+)(?:['\u2019]s\b|(?= (?:also |still |just |now )?(?:{VERB}|(?<!ly )\w+ed\b)))"
)
_BEFORE_A_PLACE = r"\b(?:(?<!interested )(?<!believe )in|(?:fly|flew|flying|mov\w+|trip|going) to) "
_OWN_NAME = re.compile(r"\b(?:[Mm]y name is|[Cc]all me|[Uu]ser['\u2019]s name is) ([A-Z]\w+)")
_ABSTRACT = re.compile(
    r"\w{3,}(?:ing|tion|ment|ness|ity|ery|ance|ence)|\w+day|today|tomorrow|let|user|life|everything|nothing"
)


@dataclass(frozen=True)
class Party:
    """Someone whom a clause speaks of."""

    start: int
    end: int
    is_self: bool = False
    pronoun: str | None = None


class Cast:
    def __init__(self, passages: Sequence[Passage], handle: str, is_common: Callable[[str], bool]) -> None:
        """`handle` is the person's own, and `is_common` knows words that are no names."""
        self.passages, self._handle, self._is_common = passages, handle, is_common
        self._persons: dict[str, bool] = {}

    @cached_property
    def _all_text(self) -> str:
        return "\n".join(passage.text for passage in self.passages)

    @cached_property
    def _words(self) -> set[str]:
        return {
            word.strip(".,;:!?()\"'").removesuffix("'s").removesuffix("\u2019s") for word in set(self._all_text.split())
        }

    @cached_property
    def _small_terms(self) -> set[str]:
        return set(terms(" ".join(word for word in self._words if word.islower())))

    @cached_property
    def own_names(self) -> set[str]:
        given = _OWN_NAME.findall(self._all_text) if re.search("name is|all me", self._all_text) else []
        return {fold(name) for name in [*WORD.findall(self._handle)[:1], *given]}

    @cached_property
    def _places(self) -> set[str]:
        return set(re.findall(rf"{_BEFORE_A_PLACE}([A-Z]\w+)\b(?!['\u2019]s)", self._all_text))

    def _is_person(self, word: str) -> bool:
        if word not in self._persons:
            self._persons[word] = self.is_name(word, capital=True) and word not in self._places
        return self._persons[word]

    def is_name(self, word: str, *, capital: bool) -> bool:
        """Tell whether a word is a name, where its own case does not settle it."""
        folded = fold(word)
        if self._is_common(word) or _ABSTRACT.fullmatch(folded) or (folded in STOP_WORDS and folded not in ALSO_WORDS):
            return False
        if capital and (folded in ALSO_WORDS or self._small_terms.isdisjoint(terms(word))):
            return True
        written = [found for found in self._words if found[:1].isupper() and fold(found) == folded]
        if not written or self._small_terms.isdisjoint(terms(word)):
            return bool(written) and folded not in STOP_WORDS
        return re.search(
            rf"[a-z,] {re.escape(written[0])}\b|\b{re.escape(written[0])}(?:'s| {VERB})", self._all_text
        ) is not None and (capital or self._all_text.count(written[0]) > self._all_text.count(folded))

    def mentions(self, name: Name | None, relation: str | None) -> Mentions:
        """Find where someone is spoken of, given their name, their relation to the person, or both."""
        found: Mentions = defaultdict(list)
        if name:
            self._add_named(found, name, relation)
            ties = {relation} if relation else self._relations_of(found)
            for tie in ties - relations.MANY:
                self._add_related(found, tie, only=name)
            relation = relation or min(ties, default=None)
        elif relation:
            for tie, given in self._add_related(found, relation):
                self._add_named(found, given, tie)
        self._add_pronouns(
            found, relations.pronoun_of(relation) or {"mr": "he", "ms": "she"}.get((name and name.title) or "")
        )
        return dict(found)

    def name_of(self, phrase: str) -> Name | None:
        """Return the name that is given for a phrase that is no known relation, such as "my tattoo artist"."""
        pattern = re.compile(
            rf"\b(?:my|user['\u2019]s) {re.escape(phrase)}\b(?! (?:is|was) (?!called|named))", re.IGNORECASE
        )
        folded = fold(phrase)
        for clause in (clause for passage in self.passages if folded in passage.folded for clause in passage.clauses):
            if (found := pattern.search(clause.text)) and (name := relations.name_given(clause.text, *found.span())):
                return name
        return None

    def is_about(self, clause: Clause, at: int | None, whom: Mentions | None) -> bool:
        """Tell whether what a clause says at an offset is said of someone. None stands for the person themselves."""
        spans = whom.get(clause, []) if whom else []
        parties = sorted(
            {*self._parties(clause), *(Party(*span) for span in spans)}, key=lambda party: (party.end, -party.start)
        )
        holder = _holder(clause.text, parties, at)
        if clause.shares_subject and (holder is None or (at is not None and holder.start >= at)):
            first = clause.passage.clauses[clause.place - clause.number]
            return self.is_about(first, 1, whom)
        if whom is None:
            return holder is None or holder.is_self
        return holder is not None and any(start < holder.end <= end + 2 for start, end in spans)

    def _parties(self, clause: Clause) -> list[Party]:
        text, found = clause.text, []
        related = list(relations.related_in(text, self.own_names))
        for phrase in related:
            acts = not phrase.start or re.match(rf"['\u2019]s|,? [A-Z]| {VERB}| \w+ed\b", text[phrase.end :])
            looked_after = relations.lineage(phrase.relation) & {"pet", "child"} or text[: phrase.start].endswith(
                "for "
            )
            if phrase.mine and (phrase.relation in relations.CARERS):
                found.append(Party(phrase.start, phrase.end, is_self=True))
            elif acts or looked_after:
                found.append(Party(phrase.start, phrase.end, pronoun=relations.pronoun_of(phrase.relation)))
        others = [Party(*word.span(), is_self=True) for word in _SELF.finditer(text)]
        if clause.passage.own_turn:
            others = [party for party in others if fold(text[party.start : party.end]) not in ("you", "your")]
        others += [Party(*words.span()) for words in _TOLD_OF.finditer(text)]
        if not re.match(r"(?:The u|U)ser\b", text):
            others += [Party(*word.span(), pronoun=word.lastgroup) for word in _PRONOUN.finditer(text)]
        for word in _ACTING.finditer(text):
            if fold(word["name"]) in self.own_names or re.search(r"\bDr\.? $", text[: word.start()]):
                others.append(Party(*word.span(), is_self=True))
            elif self._is_person(word["name"]) and not re.search(
                r"\b(?:in|at|to|from|the) $", text[: word.start()], re.I
            ):
                others.append(Party(*word.span()))
        return found + [
            party for party in others if not any(phrase.start <= party.start < phrase.end for phrase in related)
        ]

    def _add_named(self, found: Mentions, name: Name, relation: str | None, *, aliases: bool = True) -> None:
        seen = [
            (clause, self._beside_relations(clause, occurrence, relation))
            for passage in self.passages
            if name.may_be_in(passage.text, passage.folded)
            for clause in passage.clauses
            for occurrence in name.occurrences(clause.text)
        ]
        settled = {
            clause: place.likeness is Likeness.SURE for clause, place in seen if place.likeness is not Likeness.PARTLY
        }
        shared = {place.shared for _, place in seen if place.likeness is Likeness.NAMESAKE}
        own, others = (
            set().union(*(gist(clause.text) for clause in settled if shared and settled[clause] is sure))
            for sure in (True, False)
        )
        other_names: set[Name | None] = set()
        for clause, place in seen:
            fits = place.likeness is not Likeness.NAMESAKE
            if place.likeness is Likeness.PARTLY and place.shared in shared:
                nearest = [
                    settled[near] for near in (clause, *islice(clause.backward(), _NAME_REACH)) if near in settled
                ]
                said = gist(clause.text) - gist(" ".join(name.words))
                fits = nearest[0] if nearest else len(said & own) > len(said & others)
            if fits:
                found[clause].append((place.start, place.end))
                other_names.add(relations.other_name(clause.text, place.start, place.end) if aliases else None)
        for alias in filter(None, other_names):
            self._add_named(found, alias, None, aliases=False)
        speakers = {passage.speaker for passage in self.passages if passage.speaker}
        theirs = {
            speaker
            for speaker in speakers
            if any(place.likeness is Likeness.SURE for place in name.occurrences(speaker))
        }
        for clause in (clause for passage in self.passages if passage.speaker in theirs for clause in passage.clauses):
            for word in _FIRST_PERSON.finditer(clause.text):
                found[clause].append(word.span())

    def _beside_relations(self, clause: Clause, place: Occurrence, relation: str | None) -> Occurrence:
        """Tell "my cousin Alex" from "my dentist Alex"."""
        if relation is None or place.likeness is Likeness.NAMESAKE:
            return place
        if re.search(f"{_BEFORE_A_PLACE}$", clause.text[: place.start]) and clause.text[
            place.end : place.end + 1
        ] not in ("'", "\u2019"):
            return Occurrence(place.start, place.end, Likeness.NAMESAKE, shared=-1)
        ties = self._ties(clause, (place.start, place.end))
        if ties:
            fits = any(relation in relations.lineage(tie) or tie in relations.lineage(relation) for tie in ties)
            likeness = Likeness.SURE if fits else Likeness.NAMESAKE
        else:
            likeness = place.likeness if " " in clause.text[place.start : place.end] else Likeness.PARTLY
        return Occurrence(place.start, place.end, likeness, place.shared)

    def _ties(self, clause: Clause, span: Span) -> set[str]:
        """Return the relations that a clause gives for the name at a span."""
        written = set(WORD.findall(clause.text[slice(*span)]))
        given = [(phrase.relation, name) for phrase, name in self._phrases(clause)] + [
            *relations.named_by_deeds(clause.text)
        ]
        return {relation for relation, name in given if name and written & set(name.words)}

    def _relations_of(self, found: Mentions) -> set[str]:
        ties = set()
        for clause, spans in found.items():
            ties |= {tie for span in spans for tie in self._ties(clause, span)}
            if " name" in clause.text or "called" in clause.text:
                for earlier in islice(clause.backward(), 1):
                    ties |= {
                        phrase.relation
                        for phrase, name in self._phrases(earlier)
                        if name and name.words[0] in clause.text[slice(*spans[0])]
                    }
        return ties

    def _phrases(self, clause: Clause) -> Iterator[tuple[relations.Related, Name | None]]:
        """Yield the person's relations that a clause speaks of, each with the name that it gives them."""
        for phrase in relations.related_in(clause.text, self.own_names):
            if phrase.mine and not (clause.passage.own_turn and _YOUR.match(clause.text, phrase.start)):
                after = next(clause.onward(), None)
                yield phrase, relations.name_given(clause.text, phrase.start, phrase.end, after.text if after else "")

    def _add_related(self, found: Mentions, relation: str, only: Name | None = None) -> set[tuple[str, Name]]:
        """Add the phrases for a relation, and return the names given. With `only`, leave out all but that one."""
        words = relations.words_for(relation)
        by_deeds = any(relations.stands_for(tie, relation) for tie in ("ex", "partner", "boss"))
        phrases, names = [], set()
        for passage in self.passages:
            if words.search(passage.folded):
                said = [(clause, *phrase) for clause in passage.clauses for phrase in self._phrases(clause)]
                phrases += [
                    (clause, phrase, name)
                    for clause, phrase, name in said
                    if relations.stands_for(phrase.relation, relation)
                ]
            if by_deeds and relations.DEED_WORDS.search(passage.folded):
                names |= {
                    (tie, name)
                    for tie, name in relations.named_by_deeds(passage.text)
                    if relations.stands_for(tie, relation)
                }
        names |= {(phrase.relation, name) for _, phrase, name in phrases if name}
        others = {name for _, name in names if only and not any(only.occurrences(" ".join(name.words).title()))}
        for clause, phrase, name in phrases:
            if name not in others and (name or not others):
                found[clause].append((phrase.start, phrase.end))
        return names

    def _add_pronouns(self, found: Mentions, known: str | None) -> None:
        for clause, spans in list(found.items()):
            first = min(spans)[0]
            rivals = [party for party in self._people(clause) if not _overlaps(party, spans)]
            # A pronoun goes to the first who could be meant, and to someone whom it is known to fit before a stranger.
            taken = {party.pronoun for party in rivals if party.start < first or (party.pronoun and not known)}
            pronoun, missed = known, 0
            for later in clause.onward():
                if later in found or missed == _PRONOUN_REACH:
                    break
                people = self._people(later)
                word = _PRONOUN.search(later.text)
                taken |= {party.pronoun for party in people if word is None or party.start < word.start()}
                if later.shares_subject and not missed and self.is_about(later, 1, found):
                    found[later] = [(0, 0)]
                elif word and pronoun in (None, word.lastgroup) and taken.isdisjoint({None, word.lastgroup}):
                    pronoun, missed = word.lastgroup, 0
                    found[later] = [same.span() for same in _PRONOUN.finditer(later.text) if same.lastgroup == pronoun]
                else:
                    missed += 1

    def _people(self, clause: Clause) -> list[Party]:
        """Return those whom a later pronoun could stand for."""
        related = [
            Party(phrase.start, phrase.end, pronoun=relations.pronoun_of(phrase.relation))
            for phrase in relations.related_in(clause.text)
        ]
        return related + [
            Party(*word.span()) for word in _ACTING.finditer(clause.text) if self._is_person(word["name"])
        ]


def _overlaps(party: Party, spans: Collection[Span]) -> bool:
    """Tell whether a party is, or stands right beside, one of the spans."""
    return any(party.start <= end + 2 and start <= party.end + 2 for start, end in spans)


def _holder(text: str, parties: Sequence[Party], at: int | None) -> Party | None:
    """Choose whom the words that end at an offset are said of: mostly the last to be spoken of before them."""
    if not parties:
        return None
    if at is None:
        return next((party for party in parties if party.is_self and party.start), parties[0])
    before, after = [party for party in parties if party.start < at], [party for party in parties if party.start >= at]
    if after and not after[0].is_self and re.fullmatch(r"(?: \w+)? (?:for|of) ", text[at : after[0].start]):
        return after[0]
    return before[-1] if before else after[0]
