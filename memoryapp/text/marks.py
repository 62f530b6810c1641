"""Quick signs, from its words alone, that an English text is worth comparing with others. They err towards yes."""

import re

from memoryapp.text.attributes import TRADES

CHANGE, PLAIN_CHANGE, DENIAL = "change", "plain change", "denial"
_ENDED = """
longer anymore stopped quit sold cancelled canceled died passed rehomed divorced dropped closed scrapped traded replaced
swapped switched outgrown
"""
_DENIED = "not never dont doesnt isnt arent cant gave given left lost split broke rid finished"
_CHANGED = """
now nowadays new instead again finally actually sorry correction meant update change changed moved relocated migrated
settled started starting begun began became become turned bought adopted joined upgraded downgraded upped raised
increased lowered reduced doubled halved pushed postponed rescheduled delayed promoted retired resigned fired redundant
graduated married engaged divorce separated dumped ended healed recovered cleared cured lately recently accepted handed
signed transferred renamed shifted ditched stolen expired renewed extended ahora ya mudado mudé maintenant déménagé
jetzt umgezogen agora mudei adesso
"""
# These are as common where nothing has changed.
_PERHAPS = """
gone went back got picked took taken cut laid over off out born these since just already first down done put grew grown
turns no more today yesterday last week month
"""
# The words of the attributes that `attributes` reads. Two texts can tell of the same one only if they share a group.
_GROUPS = {
    "home": "live lives living based reside settled moved relocated emigrated home address postcode house flat place",
    "work": "work works working employed employer job role occupation retired unemployed resigned laid fired driver"
    " joined first started start"
    f" worker {TRADES}",
    "partner": "married engaged dating relationship single split broke broken separated divorced wife husband boyfriend"
    " girlfriend partner fiance fiancee fiancé fiancée spouse divorce dumped wedding",
    "car": "drive drives driving car",
    "diet": "vegan vegetarian veggie pescatarian pescetarian keto paleo omnivore carnivore",
    "age": "turned old birthday",
    "money": "earn salary rent budget",
    "name": "name surname call",
    "dose": "mg mcg ml units milligrams micrograms dose",
    "contact": "number mobile phone email",
    "helper": "boss manager supervisor doctor gp dentist landlord therapist",
    "other": "favourite favorite size deadline appointment timezone zone",
}
GROUPS = frozenset(_GROUPS)
_OF_CHANGE = {
    CHANGE: f"{_ENDED} {_DENIED} {_CHANGED} {_PERHAPS}",
    PLAIN_CHANGE: f"{_ENDED} {_CHANGED}",
    DENIAL: f"{_ENDED} {_DENIED}",
}
_WORDS = {mark: frozenset(listed.split()) for mark, listed in (_GROUPS | _OF_CHANGE).items()}
ALL = tuple(_WORDS)
_ANY = frozenset().union(*_WORDS.values())
_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*")
_PAST = r"(?:\w+(?<!e)ed|lost|sold|went|saw|met|ate|won|ran|wrote|gave|made|spent|sent|told|found|had an?)"
# What these did still holds.
_LASTS = (
    r"(?:moved|relocated|started|adopted|joined|switched|changed|signed|enrolled|married|turned|retired|stopped|named"
    r"|called|based|diagnosed|prescribed|developed|decided|accepted|settled|promoted|upped|gave up|went veg\w+"
    r"|told (?:me|us)|advised|had an? (?:stroke|heart|\w+ (?:transplant|replacement|fitted)))\b"
)
_EPISODE = re.compile(rf"(?:i|we|(?:my|our|the|an?) \w+) (?!{_LASTS}){_PAST} [^.!?;]*[.!]?$", re.IGNORECASE)


def marks_of(text: str) -> frozenset[str]:
    found = _ANY.intersection(_WORD.findall(text.lower().replace("'t", "t").replace("\u2019t", "t")))
    return frozenset(mark for mark, listed in _WORDS.items() if not listed.isdisjoint(found)) if found else found


def is_episode(text: str) -> bool:
    """Tell whether a text only reports something that happened, which nothing later can make untrue."""
    return _EPISODE.match(text) is not None
