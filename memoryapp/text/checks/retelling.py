"""Whether a retelling keeps what qualified the statements that it retells."""

import heapq
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain, islice

from memoryapp.text.checks import qualifications, sensitive
from memoryapp.text.normalise import plain
from memoryapp.text.sentences import clauses, gist, sentences

# "Friday works. But only if the van is back." is one statement.
_AFTERTHOUGHT = re.compile(
    r"\W*(?:(?:but|and|well|that's|that is),? )?(?:only|unless|except|provided|assuming|as long as|subject to|until"
    r"|not (?:until|before)|at least for|for now|if [^,]*$|(?:probably|maybe|i think)\W*$)",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"[?\uff1f]\W{0,3}$|吗\W{0,3}$"
    r"|^(?:(?:can|could|would|should|shall|do|did|am|is|are) (?:i|we|you|it|there)|what if)\b",
    re.IGNORECASE,
)
_TELLS = re.compile(r"\b(?:remember|note|know|mention|tell you) (?:that|i|my|we)\b|, right\?", re.IGNORECASE)
_IDLE_CONDITION = re.compile(
    r"if (?:that|it) (?:helps|matters|makes sense)|if you (?:must know|ask me|were wondering|don't mind)"
    r"|in case (?:you|it|that) (?:were wondering|helps|matters)",
    re.IGNORECASE,
)
# A term that stands in more clauses than this tells none of them apart, so only the first of them are compared.
_CLAUSES_PER_TERM = 50
_WORDINGS_KEPT = 256


@dataclass(frozen=True)
class Original:
    sentences: Sequence[str]
    declared: Sequence[str]

    @cached_property
    def index(self) -> dict[str, list["Clause"]]:
        """Its clauses, by their terms."""
        index = defaultdict(list)
        for sentence in _statements(self.sentences):
            at = 0
            for text in _statements(clauses(sentence)):
                at += len(text)
                clause = Clause(text, gist(text), sentence, at, self)
                for term in clause.gist:
                    index[term].append(clause)
        return dict(index)

    @cached_property
    def declared_apart(self) -> set[str]:
        """The declared qualifications that none of its sentences holds."""
        whole = "\0".join(self.sentences)
        return {each for each in self.declared if each not in whole}


@dataclass(frozen=True, eq=False)
class Clause:
    """`lead_length` is about where the clause ends in its sentence."""

    text: str
    gist: set[str]
    sentence: str
    lead_length: int
    source: Original


def around(quote: str, message: str) -> list[str]:
    """The sentences of the message in which the quote stands."""
    statements = _statements(sentences(message))
    squeezed = [_squeeze(each) for each in statements]
    whole, wanted = "".join(squeezed), _squeeze(quote)
    spans = (match.span() for match in re.finditer(re.escape(wanted), whole))
    found, at, span = [], 0, next(spans, None)
    for statement, each in zip(statements, squeezed, strict=True):
        while span and span[1] <= at:
            span = next(spans, None)
        at += len(each)
        if span and span[0] < at:
            found.append(statement)
    return found or statements


def is_question(clause: str) -> bool:
    return bool(_QUESTION.search(clause)) and not _TELLS.search(clause)


def loses_qualification(text: str, declared: Sequence[str], sources: Sequence[Original]) -> bool:
    """`declared` are the retelling's own qualifications, which count as part of each of its sentences."""
    notes = "; ".join(declared)
    drawn = retold(text, sources)
    by_sentence: defaultdict[str, list[str]] = defaultdict(list)
    for clause, parts in drawn.items():
        by_sentence[clause.sentence] += parts
    comparison = _Comparison(notes)
    if any(comparison.loses(clause, parts, by_sentence[clause.sentence]) for clause, parts in drawn.items()):
        return True
    kept = gist(f"{text} {notes}")
    stated = {each for clause in drawn for each in clause.source.declared if _bears_on(each, clause)}
    return any(not _keeps_substance(_without_openers(each), kept) for each in stated)


def retold(text: str, sources: Sequence[Original]) -> dict[Clause, list[str]]:
    """The sources' clauses that the text draws on, each with the sentences of the text that do."""

    @cache
    def holding(term: str) -> list[Clause]:
        return list(islice(chain.from_iterable(each.index.get(term, ()) for each in sources), _CLAUSES_PER_TERM))

    drawn = defaultdict(list)
    for statement in _statements(sentences(text)):
        for number, (clause, shared) in enumerate(_covering(gist(statement), holding)):
            # One stray word in common does not show that a further clause was used.
            if number and shared == 1 and len(clause.gist) > 2:
                break
            drawn[clause].append(statement)
    return drawn


def _covering(terms: set[str], holding: Callable[[str], list[Clause]]) -> Iterator[tuple[Clause, int]]:
    """In turn, the clause that shares most of the terms still left, and how many. Of equals, the shortest and first.

    A clause's rank only ever falls, so it is worked out again only when the clause comes to the top.
    """
    shared: defaultdict[Clause, deque[tuple[str, int]]] = defaultdict(deque)
    for term in sorted(terms):
        for place, clause in enumerate(holding(term)):
            shared[clause].append((term, place))

    def ranked(clause: Clause) -> tuple[int, int, tuple[str, int], Clause]:
        return -len(shared[clause]), len(clause.gist), shared[clause][0], clause

    heap, left = sorted(map(ranked, shared)), set(terms)
    while heap and left:
        count, *_, clause = heapq.heappop(heap)
        shared[clause] = deque(each for each in shared[clause] if each[0] in left)
        if len(shared[clause]) == -count:
            yield clause, -count
            left -= clause.gist
        elif shared[clause]:
            heapq.heappush(heap, ranked(clause))


def _squeeze(text: str) -> str:
    return plain(text).replace(" ", "").replace("\u2019", "'").translate({ord("."): None, ord("。"): None})


def _statements(parts: Sequence[str]) -> list[str]:
    joined: list[list[str]] = []
    for sentence in parts:
        if joined and _AFTERTHOUGHT.match(sentence):
            joined[-1].append(sentence)
        else:
            joined.append([sentence])
    return [" ".join(each) for each in joined]


class _Comparison:
    """Thousands of clauses can be retold in one sentence, so what is learnt about a wording is kept for the next."""

    def __init__(self, notes: str) -> None:
        kept = lru_cache(_WORDINGS_KEPT)
        self._joined = kept(lambda parts: " ".join([*parts, notes]))
        self._gist = kept(gist)
        self._marks = kept(lambda sort, told: bool(sort.keeps.search(told)))
        self._judges = kept(sensitive.judges)
        self._is_question = kept(lambda told: is_question(told.strip()))
        self._opens = kept(lambda sort, sentence: bool(sort.opens.search(sentence)))
        self._drops = kept(self._drops_one)

    def loses(self, clause: Clause, parts: list[str], sentence_parts: list[str]) -> bool:
        told, everything = (self._joined(tuple(dict.fromkeys(each))) for each in (parts, sentence_parts))
        if clause.text in told and clause.sentence in told:
            return False
        # A condition governs its whole sentence, an attribution what follows it, and the rest their own clause.
        reaches = {qualifications.CONDITION: clause.sentence}
        if self._opens(qualifications.ATTRIBUTION, clause.sentence) and not self._marks(
            qualifications.ATTRIBUTION, everything
        ):
            reaches[qualifications.ATTRIBUTION] = clause.sentence[: clause.lead_length]
        if any(self._drops(sort, said, everything, everything) for sort, said in reaches.items()):
            return True
        own = (
            sort for sort in qualifications.SORTS if sort not in (qualifications.CONDITION, qualifications.ATTRIBUTION)
        )
        if any(self._drops(sort, clause.text, told, everything) for sort in own):
            return True
        if is_question(clause.text) and not (self._marks(qualifications.REQUEST, told) or self._is_question(told)):
            return True
        # Whoever passes judgment gives an opinion, which must stay theirs.
        return self._judges(clause.text) and self._judges(told) and not self._marks(qualifications.ATTRIBUTION, told)

    def _drops_one(self, sort: qualifications.Sort, said: str, told: str, everything: str) -> bool:
        return not all(
            _keeps(sort, opener, rest, self._gist(everything), marked=self._marks(sort, told))
            for opener, rest in qualifications.of_sort(sort, said)
        )


def _keeps(sort: qualifications.Sort, opener: str, rest: str, kept: set[str], *, marked: bool) -> bool:
    """`marked` is whether the retelling has a word of this sort."""
    if sort is qualifications.CONDITION and _IDLE_CONDITION.match(f"{opener}{rest}"):
        return True
    if (
        sort in (qualifications.NEGATION, qualifications.REQUEST, qualifications.HEDGE)
        and (about := gist(rest))
        and about.isdisjoint(kept)
    ):
        return True
    if sort in (qualifications.CONDITION, qualifications.END, qualifications.EXCEPTION, qualifications.BOUND):
        return marked and _keeps_substance(rest, kept)
    return marked


def _keeps_substance(words: str, kept: set[str]) -> bool:
    """Every number, and at least half of the rest."""
    needed = gist(words)
    return all(term in kept for term in needed if term.isdigit()) and 2 * len(needed & kept) >= len(needed)


def _without_openers(declared: str) -> str:
    return qualifications.CONDITION.opens.sub("", qualifications.HEDGE.opens.sub("", declared))


def _bears_on(declared: str, clause: Clause) -> bool:
    """A declared qualification bears on the sentence that holds it, or on all of them if none does."""
    return declared in clause.source.declared_apart or declared in clause.sentence
