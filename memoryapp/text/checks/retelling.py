"""Whether a retelling keeps what qualified the statements that it retells."""

import heapq
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain, islice

from memoryapp.text.checks import framing, sensitive, wording
from memoryapp.text.checks.qualifications import Qualifier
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
# A term that is in more clauses than this tells none of them apart, so only the first of them are compared.
_CLAUSES_PER_TERM = 50
_WORDINGS_KEPT = 256


@dataclass(frozen=True, eq=False)
class Original:
    """A text that a model has retold, with the qualifications that its record declares and who said it."""

    text: str
    declared: Sequence[str] = ()
    speaker: str = ""

    @cached_property
    def sentences(self) -> list[str]:
        return sentences(self.text)

    @cached_property
    def statements(self) -> list[str]:
        return _statements(self.sentences)

    @cached_property
    def clauses_by_term(self) -> dict[str, list["Clause"]]:
        index = defaultdict(list)
        for sentence in self.statements:
            at = 0
            for text in _statements(clauses(sentence)):
                at += len(text)
                clause = Clause(text, gist(text), sentence, at, self)
                for term in clause.gist:
                    index[term].append(clause)
        return dict(index)

    @cached_property
    def declared_apart(self) -> dict[str, None]:
        """Return the declared qualifications that none of the sentences contains, as an ordered set."""
        joined = "\0".join(self.sentences)
        return dict.fromkeys(note for note in self.declared if note not in joined)

    @cached_property
    def _sentence_skeletons(self) -> set[tuple[str, ...]]:
        notes = " ".join(self.declared_apart)
        qualified = (f"{sentence} {notes}" for sentence in self.sentences if notes)
        return set(map(wording.skeleton, {*self.sentences, *self.statements, *qualified}))

    @cached_property
    def _clause_skeletons(self) -> set[tuple[str, ...]]:
        return {wording.skeleton(part) for sentence in self.sentences for part in wording.standalone_clauses(sentence)}

    def has_sentence(self, told: str) -> bool:
        """Tell whether a retold sentence is one of these word for word, in the first person or the third."""
        return not self._sentence_skeletons.isdisjoint(wording.skeletons_told(told, self.speaker))

    def has_clause(self, told: str) -> bool:
        return not self._clause_skeletons.isdisjoint(wording.skeletons_told(told, self.speaker))

    def around(self, quote: str, lead: int = 0) -> "Original":
        """Narrow the text to the sentences that contain the quote and `lead` before them. If none does, leave it."""
        squeezed = list(map(_squeeze, self.statements))
        ends = list(accumulate(map(len, squeezed)))
        quoted: set[int] = set()
        for match in re.finditer(re.escape(_squeeze(quote)), "".join(squeezed)):
            quoted.update(range(bisect_right(ends, match.start()) - lead, bisect_left(ends, match.end()) + 1))
        passage = "\n".join(statement for at, statement in enumerate(self.statements) if at in quoted)
        return Original(passage or self.text, self.declared, self.speaker)


@dataclass(frozen=True, eq=False)
class Clause:
    """A clause of an original. `lead_length` is about where it ends in its sentence."""

    text: str
    gist: set[str]
    sentence: str
    lead_length: int
    source: Original


def is_question(clause: str) -> bool:
    return bool(_QUESTION.search(clause)) and not _TELLS.search(clause)


def still_asks(retelling: str) -> bool:
    """Tell whether the retelling of a question or request is still one, or reports it as one."""
    return Qualifier.REQUEST.kept_in(retelling) or is_question(retelling.strip())


def drops_qualification(text: str, declared: Sequence[str], sources: Sequence[Original]) -> bool:
    """Tell whether the text is more certain than the clauses that it retells.

    `declared` are the text's own qualifications, which count as part of each of its sentences.
    """
    notes = "; ".join(declared)
    drawn = drawn_on(text, sources)
    by_sentence: defaultdict[str, list[str]] = defaultdict(list)
    for clause, parts in drawn.items():
        by_sentence[clause.sentence] += parts
    comparison = _Comparison(notes)
    if any(comparison.loses(clause, parts, by_sentence[clause.sentence]) for clause, parts in drawn.items()):
        return True
    # A declared qualification bears on the sentence that contains it, or on all of them if none does.
    owed = {
        _substance(note)
        for clause in drawn
        for note in clause.source.declared
        if note in clause.source.declared_apart or note in clause.sentence
    }
    kept = gist(f"{text} {notes}")
    return not all(_keeps_substance(note, kept) for note in owed)


def overstated(
    text: str, declared: Sequence[str], sources: Sequence[Original], *, cited: Sequence[Original]
) -> list[Original]:
    """Return the sources whose qualifications an answer drops, of those that it cites or plainly retells.

    An answer shares words with much that it does not retell, such as the question. A source that it cites and does not
    retell still has its conditions, which the answer must state.
    """
    drawn, terms = drawn_on(text, sources), gist(text)
    retold = {
        clause.source
        for clause, parts in drawn.items()
        if not (is_question(clause.text) or _is_denied(clause, parts))
        and (clause.source in cited or _is_retold(clause, terms))
    }
    used = [source for source in sources if source in retold]
    lost = set()
    if drops_qualification(text, declared, used):
        lost = {source for source in used if drops_qualification(text, declared, [source])} or retold
    kept = gist(" ".join([text, *declared]))
    for source in set(cited) - retold:
        conditions = [rest for _, rest in Qualifier.CONDITION.find(source.text)]
        if not all(_keeps_substance(owed, kept) for owed in (*conditions, *map(_substance, source.declared))):
            lost.add(source)
    return [source for source in sources if source in lost]


def _is_denied(clause: Clause, parts: list[str]) -> bool:
    """Tell whether the sentences negate the clause, as "It is not ready" does. That needs none of its conditions."""
    negated = (gist(rest) for part in parts for _, rest in Qualifier.NEGATION.find(part))
    return not Qualifier.NEGATION.stated_in(clause.text) and any(terms & clause.gist for terms in negated)


def _is_retold(clause: Clause, terms: set[str]) -> bool:
    """Tell whether the terms include two of the clause's, or half of those outside its conditions."""
    claim = clause.gist - gist(" ".join(rest for _, rest in Qualifier.CONDITION.find(clause.text)))
    return len(clause.gist & terms) > 1 or 2 * len(claim & terms) >= max(len(claim), 1)


def _substance(note: str) -> str:
    return Qualifier.CONDITION.opener.sub("", Qualifier.HEDGE.opener.sub("", note))


def misstates(sentence: str, sources: Sequence[Original]) -> bool:
    """Tell whether a sentence adds a name or a number, or gives the speaker what was said of someone else."""
    said = " ".join(part for source in sources for part in (source.text, *source.declared))
    if all(wording.adds_detail(sentence, said, speaker) for speaker in {source.speaker for source in sources}):
        return True
    return any(
        (subject := wording.subject_if_another(clause.text))
        and subject.lower() not in sentence.lower()
        and framing.is_about_speaker(sentence, clause.text, clause.source.speaker)
        for clause in islice(drawn_on(sentence, sources), 1)
    )


def drawn_on(text: str, sources: Sequence[Original]) -> dict[Clause, list[str]]:
    """Map each clause of the sources that the text draws on to the sentences of the text that do."""

    @cache
    def holding(term: str) -> list[Clause]:
        return list(
            islice(chain.from_iterable(source.clauses_by_term.get(term, ()) for source in sources), _CLAUSES_PER_TERM)
        )

    drawn = defaultdict(list)
    for statement in _statements(sentences(text)):
        for number, (clause, shared) in enumerate(_covering(gist(statement), holding)):
            # One stray word in common does not show that a further clause was used.
            if number and shared == 1 and len(clause.gist) > 2:
                break
            drawn[clause].append(statement)
    return drawn


def _covering(terms: set[str], holding: Callable[[str], list[Clause]]) -> Iterator[tuple[Clause, int]]:
    """Yield, in turn, the clause that shares most of the terms still uncovered, and how many it shares.

    Ties go to the shortest, then the first. A rank only ever falls, so it is recomputed only at the top of the heap.
    """
    shared: defaultdict[Clause, deque[tuple[str, int]]] = defaultdict(deque)
    for term in sorted(terms):
        for order, clause in enumerate(holding(term)):
            shared[clause].append((term, order))

    def ranked(clause: Clause) -> tuple[int, int, tuple[str, int], Clause]:
        return -len(shared[clause]), len(clause.gist), shared[clause][0], clause

    heap, left = sorted(map(ranked, shared)), set(terms)
    while heap and left:
        count, *_, clause = heapq.heappop(heap)
        shared[clause] = deque((term, order) for term, order in shared[clause] if term in left)
        if len(shared[clause]) == -count:
            yield clause, -count
            left -= clause.gist
        elif shared[clause]:
            heapq.heappush(heap, ranked(clause))


def _squeeze(text: str) -> str:
    return plain(text).replace(" ", "").replace("\u2019", "'").translate({ord("."): None, ord("。"): None})


def _statements(parts: Sequence[str]) -> list[str]:
    """Join each afterthought to the sentence or clause before it."""
    joined: list[list[str]] = []
    for sentence in parts:
        if joined and _AFTERTHOUGHT.match(sentence):
            joined[-1].append(sentence)
        else:
            joined.append([sentence])
    return list(map(" ".join, joined))


class _Comparison:
    """Compares clauses with their retelling. Thousands can be retold in one sentence, so what it learns is cached."""

    def __init__(self, notes: str) -> None:
        cached = lru_cache(_WORDINGS_KEPT)
        self._joined = cached(lambda parts: " ".join([*parts, notes]))
        self._gist, self._judges = cached(gist), cached(sensitive.judges)
        self._stated, self._kept = cached(Qualifier.stated_in), cached(Qualifier.kept_in)
        self._asks, self._drops = cached(still_asks), cached(self._drops_one)

    def loses(self, clause: Clause, parts: list[str], sentence_parts: list[str]) -> bool:
        """`parts` are the sentences that retell the clause, and `sentence_parts` those that retell its sentence."""
        told, everything = (self._joined(tuple(dict.fromkeys(some))) for some in (parts, sentence_parts))
        if clause.text in told and clause.sentence in told:
            return False
        # A condition governs its sentence, an attribution what follows it, and the rest their own clause.
        compared = dict.fromkeys(Qualifier, (clause.text, told))
        compared[Qualifier.CONDITION] = clause.sentence, everything
        attributed = self._stated(Qualifier.ATTRIBUTION, clause.sentence)
        in_doubt = attributed and not self._kept(Qualifier.ATTRIBUTION, everything)
        compared[Qualifier.ATTRIBUTION] = clause.sentence[: clause.lead_length] if in_doubt else "", everything
        if any(self._drops(qualifier, *wordings, everything) for qualifier, wordings in compared.items()):
            return True
        if is_question(clause.text) and not self._asks(told):
            return True
        # Whoever passes judgment gives an opinion, which must stay theirs.
        return self._judges(clause.text) and self._judges(told) and not self._kept(Qualifier.ATTRIBUTION, told)

    def _drops_one(self, qualifier: Qualifier, said: str, told: str, everything: str) -> bool:
        return not all(
            _keeps(qualifier, opener, rest, self._gist(everything), marked=self._kept(qualifier, told))
            for opener, rest in qualifier.find(said)
        )


def _keeps(qualifier: Qualifier, opener: str, rest: str, kept: set[str], *, marked: bool) -> bool:
    """Tell whether a retelling with the terms `kept` keeps one qualification. `marked`: it has a word of that kind."""
    if qualifier is Qualifier.CONDITION and _IDLE_CONDITION.match(f"{opener}{rest}"):
        return True
    if qualifier in (Qualifier.CONDITION, Qualifier.END, Qualifier.EXCEPTION, Qualifier.MAXIMUM, Qualifier.MINIMUM):
        return marked and _keeps_substance(rest, kept)
    may_be_left_out = qualifier in (
        Qualifier.NEGATION,
        Qualifier.REQUEST,
        Qualifier.HEDGE,
        Qualifier.PAST,
        Qualifier.UNREAL,
    )
    return marked or (may_be_left_out and bool(about := gist(rest)) and about.isdisjoint(kept))


def _keeps_substance(words: str, kept: set[str]) -> bool:
    """Tell whether `kept` has every number in the words, and at least half of their terms."""
    needed = gist(words)
    return all(term in kept for term in needed if term.isdigit()) and 2 * len(needed & kept) >= len(needed)
