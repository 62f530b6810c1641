"""Quick signs, from its words alone, that an English text is worth comparing with others. They err towards yes."""

import re

from memoryapp.text.attributes import TRADES

CHANGE, DENIAL = "change", "denial"
_ENDING = """
not never longer anymore dont doesnt isnt arent cant stopped quit gave given sold cancelled canceled died passed rehomed
left lost split broke divorced rid dropped closed finished scrapped traded replaced swapped switched outgrown
"""
_CHANGING = """
now nowadays new instead again finally actually sorry correction meant update change changed moved relocated migrated
settled started starting begun began became become turned gone went back got bought picked adopted joined took taken
upgraded downgraded upped raised increased lowered reduced doubled halved cut pushed postponed rescheduled delayed
promoted retired resigned fired laid redundant graduated married engaged divorce separated dumped ended over off out
born healed recovered cleared cured these lately recently since just already first accepted handed signed transferred
renamed shifted ditched down done put stolen expired renewed extended grew grown turns no anymore today yesterday last
ahora ya mudado mudé maintenant déménagé jetzt umgezogen agora mudei adesso
"""
# The words of the attributes that `attributes` reads. Two texts can tell of the same one only if they share a group.
_GROUPS = {
    "home": "live lives living based reside settled moved relocated emigrated home address postcode",
    "work": f"work works working employed employer job role occupation retired unemployed resigned laid fired {TRADES}",
    "partner": "married engaged dating relationship single split broke broken separated divorced wife husband boyfriend"
    " girlfriend partner fiance fiancee fiancé fiancée spouse",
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
_WORDS = {
    mark: frozenset(listed.split())
    for mark, listed in {**_GROUPS, CHANGE: _ENDING + _CHANGING, DENIAL: _ENDING}.items()
}
_ANY = frozenset().union(*_WORDS.values())
_WORD = re.compile(r"[^\W\d]+")
_PAST = r"(?:\w+(?<!e)ed|lost|sold|went|saw|met|ate|won|ran|wrote|gave|made|spent|sent|told|found|had an?)"
# What these did still holds.
_LASTS = (
    r"(?:moved|relocated|started|adopted|joined|switched|changed|signed|enrolled|married|turned|retired|stopped|named"
    r"|called|based|diagnosed|prescribed|developed|decided|accepted|settled|promoted|upped|gave up|went (?:vegan|veg\w+)"
    r"|told (?:me|us)|advised|had an? (?:stroke|heart|\w+ (?:transplant|replacement|fitted)))\b"
)
_EPISODE = re.compile(rf"(?:i|we|(?:my|our|the|an?) \w+) (?!{_LASTS}){_PAST} [^.!?;]*[.!]?$", re.IGNORECASE)


def marks_of(text: str) -> frozenset[str]:
    found = _ANY.intersection(_WORD.findall(text.lower().replace("'t", "t").replace("\u2019t", "t")))
    return frozenset(mark for mark, listed in _WORDS.items() if not listed.isdisjoint(found)) if found else found


def is_episode(text: str) -> bool:
    """Tell whether a text only reports something that happened, which nothing later can make untrue."""
    return _EPISODE.match(text) is not None
