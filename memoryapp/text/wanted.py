"""Reads a description of what to forget: whom or what it names, and what about them."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from memoryapp.text import relations
from memoryapp.text.cast import Cast
from memoryapp.text.identifiers import Identifier, identifiers_in, labelled
from memoryapp.text.names import ALSO_WORDS, TITLES, WORD, Name
from memoryapp.text.normalise import one_line
from memoryapp.text.passages import VERB
from memoryapp.text.sentences import gist
from memoryapp.text.terms import STOP_WORDS, fold, is_unspaced, terms

_ABOUT = (
    r"(?:about|on|of|to|regarding|concerning|involving|mentioning|(?:related|relating|connected) to|to do with|for)"
)
_TOLD = (
    r"(?:(?:that )?(?:i|we|you)(?:'ve| have)? (?:ever |just )?"
    r"(?:said|told you|mentioned|shared|wrote|know|remember|have|stored|saved|discussed|talked))"
)
_ALL = (
    r"(?:anything|everything|whatever|what|all|(?:(?:all|any|every|the|our) )*(?:things?|stuff|mentions?|references?"
    r"|memor(?:y|ies)|details|info|information|data|records|notes|facts?|conversations?|chats?|discussions?))"
)
_LEAD_IN = re.compile(
    r"(?:(?:please|can you|could you|i want you to)[ ,]+)*(?:(?:forget|delete|erase|remove|purge|wipe)(?: about)? )?"
    rf"(?:{_ALL}(?: {_TOLD})?(?: that(?:'s| is))? (?:{_ABOUT}|that mentions) )?"
    r"(?:about |all (?:of )?(?=my )|(?:the fact )?that (?:i (?:ever )?(?:said|mentioned|told you)(?: that)? )?)?",
    re.IGNORECASE,
)
_EXCEPT = re.compile(r",? \(?(?:except(?: for)?|but not|but keep|apart from|other than)\b|, not\b", re.IGNORECASE)
_AND = re.compile(r",? (?:and|or) |, (?=(?:my|the) .* (?:and|or) )|, (?=\w+(?:,| and | or ))|; ", re.IGNORECASE)
_PERSONAL = re.compile(r"^(?:my )?(?:personal|identifying) (?:details|info|information|data)$", re.IGNORECASE)
_SELF = re.compile(r"\b(?:i|im|me|my|our|we|(?:the )?user)\b(?:'(?:s|m|ve)\b)?", re.IGNORECASE)
_STATES = re.compile(r"(?:i|we|(?:the )?user(?!'s))\b", re.IGNORECASE)
_ASKS = re.compile(r"(?:where|what|how|when|who|which)\b", re.IGNORECASE)
# Nouns that only say what sort of thing a name belongs to.
_SORTS = frozenset(terms("project company team client customer product app place person guy woman man called named"))
_ANYTHING = frozenset(terms("stuff thing situation data info information details records everything"))


@dataclass
class Wanted:
    """One thing to forget. "Tom's address" has a name, is `theirs`, and has the aspect "address"."""

    phrase: str
    identifiers: list[Identifier] = field(default_factory=list)
    # Both are of one person, as in "my cousin Alex". `beside` has other names, as in "my cousin's move to Perth".
    name: Name | None = None
    relation: str | None = None
    beside: list[Name] = field(default_factory=list)
    aspect: str = ""
    # The aspect belongs to the one who is named, and does not merely involve them.
    theirs: bool = False
    # The name is a thing's, so that "it" may stand for it.
    thing: bool = False
    mine: bool = False
    statement: bool = False


def read(description: str, cast: Cast) -> tuple[list[Wanted], list[Wanted]]:
    """Return the things that a description asks for, and those that it excepts."""
    asked, *excepted = _EXCEPT.split(one_line(description).replace("\u2019", "'"), maxsplit=1)
    return _listed(asked, cast), _listed(excepted[0], cast) if excepted else []


def _listed(text: str, cast: Cast) -> list[Wanted]:
    text = text.strip(' .!?"\u201c\u201d').removesuffix(" please").rstrip(",")
    rest = _LEAD_IN.sub("", text, count=1)
    rest = _PERSONAL.sub("my name and contact details and address and age and identity numbers", rest)
    parts = _AND.split(rest)
    # "Tom and Mia's wedding" is one thing, and so is what a statement says.
    if _STATES.match(rest) or re.match(r"[^\W\d]+ and \w+'s ", rest) or " between " in rest:
        parts = [rest]
    found = [
        _one(_LEAD_IN.sub("", part, count=1), cast, opens=rest == text and not at) for at, part in enumerate(parts)
    ]
    for earlier, later in pairwise(found):
        if not (later.identifiers or later.name or later.relation or later.mine):
            # "Tom's address and phone number" are both Tom's.
            later.mine = earlier.mine
            if earlier.theirs:
                later.name, later.relation, later.theirs = earlier.name, earlier.relation, True
    return [wanted for wanted in found if wanted.identifiers or wanted.name or wanted.relation or wanted.aspect]


def _one(phrase: str, cast: Cast, *, opens: bool) -> Wanted:
    """Read one thing. If it `opens` the description, its first capital tells nothing."""
    wanted = Wanted(phrase, statement=bool(_STATES.match(phrase)))
    wanted.identifiers = _identifiers(wanted)
    if wanted.identifiers:
        return wanted
    spans, rest = _read_people(wanted, cast, opens=opens), phrase
    for start, end in reversed(spans):
        rest = rest[:start] + re.sub(r"^'s?", " ", rest[end:])
    if wanted.name or wanted.relation:
        start, end = spans[0]
        acts = re.match(rf"(?: [A-Z]\w+)* (?:{VERB}|\w+ed\b)", phrase[end:]) and (not start or _ASKS.match(phrase))
        wanted.theirs = bool(acts or re.match(r"(?: [A-Z]\w+)*'s? ", phrase[end:]) or phrase[:start].endswith(" of "))
        wanted.statement |= bool(acts) and not start
        wanted.thing = not wanted.relation and "project" in terms(rest)
        empty = _ANYTHING if wanted.theirs else _ANYTHING | _SORTS
        rest = " ".join(word for word in rest.split() if empty.isdisjoint(terms(word)))
    wanted.mine = not wanted.theirs and (wanted.mine or bool(_SELF.search(rest)))
    rest = one_line(_SELF.sub("", rest))
    wanted.aspect = rest if gist(rest) - _ANYTHING else ""
    return wanted


def _identifiers(wanted: Wanted) -> list[Identifier]:
    """Return the identifiers that say all that is asked for. A short number does so only alone, or with its label."""
    numbers = list(identifiers_in(wanted.phrase))
    if distinctive := [number for number in numbers if number.distinctive]:
        return distinctive
    for number in numbers:
        shape = rf"(?:the |my |project )?(\w+)(?: number| no\.?)? #?{re.escape(number.written)}"
        label = re.fullmatch(shape, wanted.phrase, re.IGNORECASE)
        if label and terms(label[1]) and not wanted.statement:
            return [labelled(label[1], number)]
        if not terms(wanted.phrase.replace(number.written, "")):
            return [number]
    return []


def _read_people(wanted: Wanted, cast: Cast, *, opens: bool) -> list[tuple[int, int]]:
    """Fill in the relation and the names, and return where they stand."""
    phrase, spans = wanted.phrase, []
    for related in relations.related_in(phrase, cast.own_names):
        # "My cat allergy" and "my doctor's appointment" are not about a cat or a doctor.
        noun = re.match(rf" (?!{VERB}|\w+ed\b|(?:and|from|at)\b)([a-z]+)", phrase[related.end :])
        visit = related.relation in relations.CARERS and re.match(r"'s (?:appoint|visit)", phrase[related.end :])
        if related.mine and not visit and not (noun and not cast.is_name(noun[1], capital=False)):
            wanted.relation, spans = related.relation, [(related.start, related.end)]
            break
    for start, end in _name_spans(phrase, cast, opens=opens):
        if wanted.relation and spans[0][0] <= start < spans[0][1]:
            continue
        gap = phrase[spans[0][1] : start] + phrase[end : spans[0][0]] if wanted.relation else ""
        if fold(phrase[start:end]) in cast.own_names and phrase[end:].strip():
            wanted.mine = True
        elif wanted.name is None and gap.strip(" ,(") in ("", "called", "named"):
            wanted.name = Name.of(phrase[start:end])
        else:
            wanted.beside.append(Name.of(phrase[start:end]))
        spans.append((start, end))
    return sorted(spans)


def _name_spans(phrase: str, cast: Cast, *, opens: bool) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    words = list(WORD.finditer(phrase))
    # Where all is in capitals or in none, case tells nothing.
    shouted = phrase.isupper() or (phrase.istitle() and len(words) > 2)
    for at, word in enumerate(words):
        folded, following = fold(word[0]), words[at + 1][0] if at + 1 < len(words) else ""
        joins = bool(spans) and phrase[spans[-1][1] : word.start()] in (" ", "-", ". ", ".", ".-")
        if phrase[word.start() - 1 : word.start()] == "'" or (not _SORTS.isdisjoint(terms(folded)) and not joins):
            continue
        if folded in TITLES and following and not phrase[word.end() :].startswith("'"):
            is_name = folded not in ("doctor", "miss") or following.istitle()
        elif is_unspaced(folded) or word[0].lower() == word[0].upper():
            is_name = len(words) <= 2 and len(word[0]) <= (4 if is_unspaced(folded) else 12)
        elif joins and (fold(phrase[slice(*spans[-1])]) in TITLES or phrase[word.start() - 1] == "-"):
            is_name = True
        elif folded in STOP_WORDS and folded not in ALSO_WORDS:
            is_name = len(folded) == 1 and phrase[word.end() :].startswith(".")
        elif word[0][0].isupper() and not shouted:
            trusted = at or not opens or following[:1].isupper() or phrase[word.end() :].startswith("'s")
            is_name = folded != "user" and bool(trusted or cast.is_name(word[0], capital=True))
        else:
            possessed = at and fold(words[at - 1][0]) in ("my", "our", "i", "a", "an", "s")
            is_name = not possessed and cast.is_name(word[0], capital=shouted and len(words) <= 2)
        if is_name:
            spans.append((spans.pop()[0] if joins else word.start(), word.end()))
    return spans
