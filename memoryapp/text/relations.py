"""Words for the people and animals in someone's life, such as "my ex", and the names that are given for them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from memoryapp.text.names import ALSO_WORDS, Name
from memoryapp.text.passages import VERB
from memoryapp.text.terms import STOP_WORDS, fold

# Each line has a relation, the pronoun for it, the broader relation, and its other words.
_TABLE = """
family - - relative
parent - family folks
mother she parent mum mom mummy mommy mam mama
father he parent dad daddy papa
sibling - family
sister she sibling sis stepsister
brother he sibling stepbrother
child - family children kid baby toddler twin youngest eldest
son he child stepson boy
daughter she child stepdaughter girl
grandparent - family
grandmother she grandparent grandma granny gran nan nana
grandfather he grandparent grandpa grandad granddad
grandchild - family grandchildren grandson granddaughter
in-law - family
mother-in-law she in-law
father-in-law he in-law
sister-in-law she in-law
brother-in-law he in-law
stepmother she family stepmum stepmom
stepfather he family stepdad
aunt she family auntie
uncle he family
cousin - family
niece she family
nephew he family
partner - family spouse other-half significant-other
wife she partner
husband he partner hubby
girlfriend she partner gf fiancee fiancée
boyfriend he partner bf fiance fiancé
ex - - exes ex-partner ex-spouse
ex-wife she ex
ex-husband he ex
ex-girlfriend she ex ex-gf ex-fiancee ex-fiancée
ex-boyfriend he ex ex-bf ex-fiance ex-fiancé
boss - - manager supervisor line-manager team-lead
colleague - - coworker co-worker workmate teammate
business-partner - - cofounder co-founder
friend - - mate buddy pal
best-friend - friend best-mate bestie
flatmate - - roommate housemate
neighbour - - neighbor
landlord - - landlady
client - - customer
doctor - - gp physician
therapist - - counsellor counselor psychologist psychiatrist
dentist - -
lawyer - - solicitor attorney
accountant - -
teacher - -
tutor - -
mentor - -
coach - - trainer
assistant - - secretary
nanny - - babysitter
pet - -
dog - pet puppy pup labrador beagle terrier spaniel poodle retriever collie greyhound dachshund bulldog husky pug corgi
cat - pet kitten tabby
rabbit - pet bunny
hamster - pet
parrot - pet budgie
horse - pet pony
"""
_ROWS = [line.split() for line in _TABLE.strip().splitlines()]
_RELATION = {word: row[0] for row in _ROWS for word in (row[0], *row[3:])}
_PRONOUN = {row[0]: row[1] for row in _ROWS if row[1] != "-"}
_BROADER = {row[0]: row[2] for row in _ROWS if row[2] != "-"}
# One has many of these, so "my friend" need not be the one friend who has a name.
MANY = frozenset({"friend", "colleague", "cousin", "neighbour", "client", "family"})
# What is said of these is mostly about the person whom they look after.
CARERS = frozenset({"doctor", "therapist", "dentist", "lawyer", "accountant"})
_WITH_THE = frozenset({"dog", "cat", "child", "landlord", "boss", "ex", "wife", "family", "in-law"})
_AS_NAMES = frozenset({"mum", "mom", "dad", "grandma", "grandpa", "granny", "grandad"})

_WORDS = "|".join(word.replace("-", "[- ]?") for word in sorted(_RELATION, key=len, reverse=True))
_SPELT = {word.replace("-", ""): relation for word, relation in _RELATION.items()}
_KINDS = (
    r"(?:(?:little|big|baby|older|younger|elder|eldest|oldest|youngest|twin|half|close|good|new|current|late|dear"
    r"|lovely|awful|crazy|toxic|elderly|teenage|own|first|second|golden|rescue|next-door|\w+-year-old)[- ]){0,3}"
)
_PHRASE = re.compile(
    r"(?<![\w-])(?:(?P<owner>my|our|your|his|her|their|the|an?|\w+['\u2019]s"
    r"|(?:have|has|got|own|owns|adopted) (?:an?|one|two|three|four|\d))\s)?"
    rf"{_KINDS}(?P<former>(?:ex|former|old|previous)[- ])?(?P<word>{_WORDS})s?(?![\w-]| (?:hate|peeve|project)\b)",
    re.IGNORECASE,
)
_CAPITAL = r"[A-ZÀ-ÞĀ-ŽΑ-ΩА-Я](?:['\u2019][A-Z])?[^\W\d_]+"
_NAME = rf"(?P<name>(?:(?:Dr|Mrs?|Ms|Prof)\.? )?{_CAPITAL}(?:[- ]{_CAPITAL}){{0,2}})"
_NAME_AFTER = re.compile(rf"(?:[,:]? | ?[(\u2014] ?| - | (?:is|was) (?!{_CAPITAL}['\u2019]s)(?P<loose>))" + _NAME)
_CALLED = re.compile(
    rf"(?:['\u2019]s|,? who(?:se| is)?| is| was|,)? (?:called|named|name is|name was) (?:{_NAME}|(?P<small>[a-z]+)\b)"
)
# Where someone types no capitals, a name is the word between the relation and its verb.
_SMALL_NAME = re.compile(
    rf",? (?!{VERB}|(?:still|never|even|often)\b)(?P<name>[a-z]+)(?<!ly)(?<!ed)(?<!ays),? (?:{VERB}|\w+ed\b)"
)
_OWNS_THINGS = re.compile(r"(?:family|dog|cat|pet|baby|child|horse|client|customer)$")
_NAME_BEFORE = re.compile(rf"{_NAME}(?: is| was|['\u2019]s|,| ?\(|, who is| \u2014| -) ?(?:now |still |the )?$")
_NAME_NEXT = re.compile(
    rf"(?:(?:His|Her|Their|Its|his|her) name(?: is|['\u2019]s| was)|(?:[Hh]e|[Ss]he)(?: is|['\u2019]s) called) {_NAME}"
)
_I = r"\b(?:I|[Uu]ser)(?:['\u2019](?:m|ve)| am| is| have| has)?(?: just| finally| recently)?"
_SOMEONE = rf"(?:(?:a \w+|someone) (?:called|named) )?{_NAME}"
_PARTED = r"(?:broke|broken|split) up with|split from|divorced(?: from)?|separated from|dumped|dated"
_DEEDS = [
    (relation, re.compile(pattern))
    for relation, pattern in (
        (
            "ex",
            rf"{_I} (?:{_PARTED}|used to (?:date|go out with)|(?:was|used to be) (?:married|engaged) to) {_SOMEONE}",
        ),
        ("ex", rf"{_NAME} and I (?:have |just )?(?:broke up|split|separated|(?:got |are )?divorced|used to date)"),
        ("ex", rf"{_NAME} (?:dumped|divorced|broke up with) me"),
        ("partner", rf"{_I} (?:married(?: to)?|engaged to|(?:been )?dating) {_SOMEONE}"),
        ("boss", rf"{_I} reports? to {_SOMEONE}"),
    )
]
DEED_WORDS = re.compile(" up with|broke up|split|divorc|dumped|dat(?:e|ing)|out with|married|separated|engaged|report")
_NOT_NAMES = """
monday tuesday wednesday thursday friday saturday sunday today tomorrow yesterday yes well anyway sadly honestly
actually however sorry thanks hi hello ok okay user unfortunately apparently luckily
"""
_NO_NAME = (STOP_WORDS | frozenset(_NOT_NAMES.split()) | frozenset(_SPELT)) - ALSO_WORDS
# After "my wife is", these endings give a people or a faith.
_ADJECTIVE = re.compile(
    r"\w+(?:ish|ese|ican|alian|sian|dian|rian|nian|tian|ist|olic)|French|German|Dutch|Greek|Muslim|Hindu|Swiss|Thai"
)


@dataclass(frozen=True)
class Related:
    """A phrase such as "my little sister" or "Tom's boss"."""

    start: int
    end: int
    relation: str
    mine: bool


def related_in(text: str, own_names: Collection[str] = ()) -> Iterator[Related]:
    """Yield the phrases that speak of someone by a relation. `own_names` are the person's, folded."""
    for found in _PHRASE.finditer(text):
        word, owner = re.sub("[- ]", "", found["word"].lower()), fold(found["owner"] or "")
        relation = _SPELT.get(word)
        if relation is None:
            continue
        if found["former"] and (
            found["former"].lower()[:3] != "old" or not lineage(relation) & {"family", "pet", "friend"}
        ):
            relation = _SPELT.get(f"ex{word}", f"ex-{relation}")
        if owner in ("", "a", "an") and found.start() and word not in _AS_NAMES:
            continue
        owners_own = owner[:-2] in {"user", *own_names} or (
            owner in ("his", "her", "their") and re.match("(?:The u|U)ser ", text)
        )
        mine = owner in ("", "my", "our", "your") or " " in owner or (owner == "the" and relation in _WITH_THE)
        yield Related(found.start(), found.end(), relation, mine or bool(owners_own))


def lineage(relation: str) -> set[str]:
    """Return a relation and all that are broader."""
    return {relation, *(lineage(_BROADER[relation]) if relation in _BROADER else ())}


def stands_for(said: str, wanted: str) -> bool:
    """Tell whether one relation speaks of another: "my son" of "my kids", and "my ex" of "my ex-wife"."""
    return wanted in lineage(said) or (said in ("ex", "partner") and said in lineage(wanted))


def words_for(wanted: str) -> re.Pattern[str]:
    """Compile a quick test of whether a folded text may speak of a relation."""
    related = [
        word for word, relation in _RELATION.items() if stands_for(relation, wanted) or wanted == f"ex-{relation}"
    ]
    related += ["former", "previous", "old"] if "ex" in lineage(wanted) else []
    return re.compile(rf"\b(?:{'|'.join(fold(word).replace('-', '[- ]?') for word in related)})s?\b")


def pronoun_of(relation: str | None) -> str | None:
    return _PRONOUN.get(relation or "")


def name_given(text: str, start: int, end: int, next_sentence: str = "") -> Name | None:
    """Return the name that goes with a phrase, as in "my ex, Dan" or "Dan is my ex"."""
    called, after = _CALLED.match(text, end), _NAME_AFTER.match(text, end)
    if after and after["loose"] is not None and _ADJECTIVE.fullmatch(after["name"]):
        after = None
    # "Dan is my ex's brother" names the brother, and "I told Dan, my ex called" names nobody.
    before = None if text[end : end + 1] in ("'", "\u2019") else _NAME_BEFORE.search(text[max(0, start - 80) : start])
    if before and "," in before[0] and re.match(r" (?!who|and|from|at|of|since|for|in)\w", text[end:]):
        before = None
    in_small = _SMALL_NAME.match(text, end) if text.islower() and not _OWNS_THINGS.search(text[start:end]) else None
    for found in (called, after, before, in_small, _NAME_NEXT.match(next_sentence)):
        if found and (name := _name(found["name"] or found["small"])):
            return name
    return None


def named_by_deeds(text: str) -> Iterator[tuple[str, Name]]:
    """Yield the relations that follow from what someone did, as in "I broke up with Dan"."""
    for relation, deed in _DEEDS:
        for found in deed.finditer(text):
            if name := _name(found["name"]):
                yield relation, name


def other_name(text: str, start: int, end: int) -> Name | None:
    """Return another name that is given for the name at these offsets, as in "Robert, who goes by Bob"."""
    link = (
        r"(?:,? \(?(?:who |also )?(?:goes by|(?:is )?known as|aka|a\.k\.a\.|(?:prefers|likes) to be called)"
        r"|['\u2019]s nickname is) \"?"
    )
    found = re.match(link + _NAME, text[end:]) or re.search(f"{_NAME}{link}$", text[max(0, start - 80) : start])
    return _name(found["name"]) if found else None


def _name(written: str) -> Name | None:
    kept = [word for word in written.split() if fold(word) not in _NO_NAME]
    return Name.of(" ".join(kept)) if kept else None
