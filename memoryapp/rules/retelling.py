"""Whether a retelling keeps what qualified the statements that it retells."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memoryapp.rules import qualifications as q
from memoryapp.rules import sensitive
from memoryapp.rules.sameness import plain
from memoryapp.rules.sentences import clauses, gist, sentences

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


@dataclass(frozen=True)
class Source:
    sentences: Sequence[str]
    declared: Sequence[str]


@dataclass(frozen=True, eq=False)
class Clause:
    """`lead_length` is about where the clause ends in its sentence."""

    text: str
    gist: set[str]
    sentence: str
    lead_length: int
    source: Source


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


def loses_qualification(text: str, declared: Sequence[str], sources: Sequence[Source]) -> bool:
    """`declared` are the retelling's own qualifications, which count as part of each of its sentences."""
    notes = "; ".join(declared)
    drawn = retold(text, sources)
    by_sentence: defaultdict[str, list[str]] = defaultdict(list)
    for clause, parts in drawn.items():
        by_sentence[clause.sentence] += parts
    if any(_loses(clause, parts, by_sentence[clause.sentence], notes) for clause, parts in drawn.items()):
        return True
    kept = gist(f"{text} {notes}")
    stated = {each for clause in drawn for each in clause.source.declared if _bears_on(each, clause)}
    return any(not _keeps_substance(_without_openers(each), kept) for each in stated)


def retold(text: str, sources: Sequence[Source]) -> dict[Clause, list[str]]:
    """The sources' clauses that the text draws on, each with the sentences of the text that do."""
    index = defaultdict(list)
    for clause in _clauses(sources):
        for term in clause.gist:
            index[term].append(clause)
    drawn = defaultdict(list)
    for statement in _statements(sentences(text)):
        left, first = gist(statement), True
        while shared := Counter(each for term in sorted(left) for each in index[term][:_CLAUSES_PER_TERM]):
            best = max(shared, key=lambda each: (shared[each], -len(each.gist)))
            # One stray word in common does not show that a further clause was used.
            if not first and shared[best] == 1 and len(best.gist) > 2:
                break
            drawn[best].append(statement)
            left, first = left - best.gist, False
    return drawn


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


def _clauses(sources: Sequence[Source]) -> Iterator[Clause]:
    for source in sources:
        for sentence in _statements(source.sentences):
            at = 0
            for text in _statements(clauses(sentence)):
                at += len(text)
                yield Clause(text, gist(text), sentence, at, source)


def _loses(clause: Clause, parts: list[str], sentence_parts: list[str], notes: str) -> bool:
    told = " ".join([*dict.fromkeys(parts), notes])
    if clause.text in told and clause.sentence in told:
        return False
    everything = " ".join([*dict.fromkeys(sentence_parts), notes])
    kept = gist(everything)
    # A condition governs its whole sentence, an attribution what follows it, and the rest their own clause.
    reaches = {q.CONDITION: clause.sentence, q.ATTRIBUTION: clause.sentence[: clause.lead_length]}
    for sort in q.SORTS:
        for opener, rest in q.of_sort(sort, reaches.get(sort, clause.text)):
            if not _keeps(sort, opener, rest, everything if sort in reaches else told, kept):
                return True
    if is_question(clause.text) and not (q.REQUEST.keeps.search(told) or is_question(told.strip())):
        return True
    # Whoever passes judgment gives an opinion, which must stay theirs.
    return sensitive.judges(clause.text) and sensitive.judges(told) and not q.ATTRIBUTION.keeps.search(told)


def _keeps(sort: q.Sort, opener: str, rest: str, told: str, kept: set[str]) -> bool:
    if sort is q.CONDITION and _IDLE_CONDITION.match(f"{opener}{rest}"):
        return True
    marked = bool(sort.keeps.search(told))
    if sort in (q.NEGATION, q.REQUEST, q.HEDGE) and (about := gist(rest)) and about.isdisjoint(kept):
        return True
    if sort in (q.CONDITION, q.END, q.EXCEPTION, q.BOUND):
        return marked and _keeps_substance(rest, kept)
    return marked


def _keeps_substance(words: str, kept: set[str]) -> bool:
    """Every number, and at least half of the rest."""
    needed = gist(words)
    return all(term in kept for term in needed if term.isdigit()) and 2 * len(needed & kept) >= len(needed)


def _without_openers(declared: str) -> str:
    return q.CONDITION.opens.sub("", q.HEDGE.opens.sub("", declared))


def _bears_on(declared: str, clause: Clause) -> bool:
    """A declared qualification bears on the sentence that holds it, or on all of them if none does."""
    return declared in clause.sentence or not any(declared in each for each in clause.source.sentences)
