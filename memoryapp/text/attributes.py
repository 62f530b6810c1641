"""Reads what an English clause says of an attribute that has one value at a time, such as a home or an employer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memoryapp.text.sentences import gist

SELF = "self"
TRADES = """
nurse teacher doctor engineer developer programmer designer manager accountant lawyer solicitor barrister chef barista
waiter waitress plumber electrician carpenter builder mechanic pilot pharmacist dentist vet midwife paramedic therapist
physiotherapist architect analyst consultant scientist researcher professor lecturer librarian journalist editor
translator receptionist cashier firefighter officer farmer surgeon assistant recruiter director technician bartender
hairdresser florist salesman saleswoman postman student intern freelancer administrator
"""
_TRADE = "|".join([*TRADES.split(), "(?:bus|taxi|lorry|truck|train|delivery) driver", "(?:social|care) worker"])
_DIET = "vegan|vegetarian|veggie|pescatarian|pescetarian|keto|paleo|omnivore|carnivore"
_PARTNER = "wife|husband|boyfriend|girlfriend|partner|fiancee?|fiancée?|spouse"
_PARTED = "split(?: up)?|broken? up|separated|divorced"
_AMOUNT = r"\d[\d.,]* ?(?:mg|mcg|ml|units|milligrams|micrograms)"
_V = r"(?P<value>.+)"
_NAME = r"(?P<value>(?-i:[A-Z])\w+)"
_I = r"(?:i|we) (?:(?:have|am|are|do|not|never|no longer|just|now|finally|recently|actually|currently|officially|all"
_I += r"|still|been|got|also) )*"

# What follows "I" or "we": the attribute, the words, and whether they tell of a state, its start or its end.
_OF_SELF = (
    ("home", rf"(?:live|living|based|reside|settled) (?:in|at|on|near) {_V}", "is"),
    ("home", rf"(?:moved|relocated|emigrated)(?: house| home| back| over| out| up| down| from .+?)* to {_V}", "starts"),
    ("home", rf"moved (?:out of|away from) {_V}", "ends"),
    ("job", rf"(?:work|working|employed) as {_V}", "is"),
    ("job", rf"an? (?P<value>(?:[\w-]+ ){{0,2}}(?:{_TRADE}))\b(?!')", "is"),
    ("job", rf"(?:(?:started|start) (?:work(?:ing)? |a new job |my new job )?|a new job |retrained )as {_V}", "starts"),
    ("job", rf"(?:became|become|promoted to) (?:an? )?(?P<value>(?:[\w-]+ ){{0,2}}(?:{_TRADE}))\b", "starts"),
    (
        "job",
        r"(?:retired|unemployed|(?:quit|lost|left) my job)\b(?P<value>)(?: (?:last|this|in|on|now|today|y).*)?$",
        "ends",
    ),
    ("employer", rf"(?:(?:work|working|employed)(?: as .+?)?|an? [\w -]*(?:{_TRADE})) (?:at|for|by) {_V}", "is"),
    ("employer", rf"(?:started work(?:ing)?|(?:started )?(?:a|my) new (?:job|role)) (?:at|for|with) {_V}", "starts"),
    (
        "employer",
        rf"(?:(?:quit|left|lost) my job at|resigned from|(?:was )?(?:laid off|fired) (?:from|by)) {_V}",
        "ends",
    ),
    ("partner", rf"(?:married to|engaged to|dating|going out with|in a relationship with) {_V}", "is"),
    ("partner", r"(?P<value>single)(?: again| now)*$", "is"),
    ("partner", rf"(?:{_PARTED})(?: with| from)? {_NAME}", "ends"),
    (
        "partner",
        rf"(?:broken? up|split up|divorced)(?: with my (?:{_PARTNER}))?(?P<value>)(?: last \w+| now)?$",
        "ends",
    ),
    ("car", rf"(?:drive|driving) an? {_V}", "is"),
    ("diet", rf"(?:an? |fully |strictly )?(?P<value>{_DIET})\b(?! \w+(?:er|ist)\b| chef| cook)", "is"),
    ("diet", rf"(?:gone|went|turned|became|become) (?:an? |fully )?(?P<value>{_DIET})\b", "starts"),
    ("age", r"(?P<value>\d\d)(?: years old)?(?: now)?$", "is"),
    ("age", r"turned (?P<value>\d\d)\b(?! ?%| percent)", "starts"),
    ("salary", r"(?:earn|make) (?P<value>\W?\d[\d,.]*k?)(?: (?:a|per) year| now|$)", "is"),
    ("name", rf"go by {_NAME}", "is"),
    ("dose", rf"(?:take|taking|on) (?P<of>[a-z]+),? (?P<value>{_AMOUNT})", "is"),
    ("dose", rf"(?:take|taking|on) (?P<value>{_AMOUNT}) (?:of )?(?P<of>[a-z]+)", "is"),
)
_OTHERWISE = (
    ("employer", rf"(?:(?:it|today) (?:is|was) )?(?:my )?first (?:day|week) (?:working )?at {_NAME}", "hints"),
    ("employer", rf"{_I}(?:joined|started at|start at|(?:accepted |took )?(?:a|the) job (?:at|with)) {_NAME}", "hints"),
    (
        "home",
        rf"{_I}(?:bought|renting|rent|settled into) (?:an?|our|my) [\w ]*(?:house|flat|home|place) in {_V}",
        "hints",
    ),
    # Chat leaves out the subject, which may be someone else.
    ("home", rf"(?:all |finally )?(?:settled|based|live) in {_NAME}", "hints"),
    ("employer", rf"work (?:at|for) {_NAME}", "hints"),
    ("partner", rf"{_NAME} and i (?:have |are |just |got |finally )*(?:{_PARTED})(?! (?:the|a|our|to|into)\b)", "ends"),
    ("partner", rf"my (?:{_PARTNER}) and i (?:have |are |just |got )*(?:{_PARTED})(?P<value>)(?: last \w+)?$", "ends"),
    ("partner", rf"{_NAME} is my (?:new )?(?:{_PARTNER})$", "is"),
    ("partner", rf"i have an? (?:new )?(?:{_PARTNER}),? (?:called |named )?{_NAME}", "is"),
    ("partner", rf"my (?:new )?(?:{_PARTNER})(?:'s name)? is (?:called |named )?{_NAME}$", "is"),
    ("name", rf"(?:please )?call me {_NAME}", "is"),
    (
        "dose",
        r"(?:(?:my|the) )?\w+ (?:has |have )?(?:upped|increased|raised|lowered|reduced|cut|doubled|changed)"
        rf" my (?P<of>[a-z]+)(?: dose)?(?: from .+?)? to (?P<value>{_AMOUNT})",
        "starts",
    ),
)
_PATTERNS = [
    (attribute, re.compile(pattern, re.IGNORECASE), tells)
    for attribute, pattern, tells in (*((name, _I + rest, tells) for name, rest, tells in _OF_SELF), *_OTHERWISE)
]
_MY = re.compile(
    r"(?:(?:my|our) (?P<what>(?:[\w'-]+ ){1,4}?)(?:is|are|(?P<moved>(?:has |have )?(?:changed|moved|gone up|went up"
    r"|gone down|went down) to))|i (?:have )?(?P<set>changed) my (?P<changed>(?:[\w'-]+ ){1,3}?)to) (?P<value>.+)",
    re.IGNORECASE,
)
# What "my ... is" may name, where one value rules out another.
_NAMED = [
    (attribute, re.compile(pattern))
    for attribute, pattern in (
        ("phone", r"(?:(?:phone|mobile|cell|telephone|contact) )*(?:number|mobile)"),
        ("email", r"e-?mail(?: address)?"),
        ("address", r"(?:home )?address"),
        ("home", r"home(?: city)?"),
        ("job", r"job(?: title)?|occupation|role"),
        ("boss", r"boss|(?:line )?manager|supervisor"),
        ("doctor", r"doctor|gp"),
        (None, r"car|employer|salary|rent|(?:sur|last )?name|dentist|landlord|therapist|time ?zone|post ?code|phone"),
        (None, r"favou?rite .+|.+ (?:number|address|email|size|dose|budget|deadline|appointment|birthday)|birthday"),
    )
]
_A_PERSON = ("boss", "doctor", "dentist", "landlord", "therapist", "phone", "car", "job", "home", "employer")
_A_NUMBER = re.compile(r"phone|rent|salary|.*(?:number|dose|budget)")
_WHEN = re.compile(
    r"\b(?:now(?:adays)?|these days|today|yesterday|recently|any ?more|instead|(?:last|this) \w+|from now on|called)\b"
    r"|\b(?:a few|a couple of|\w+) (?:days?|weeks?|months?) ago\b|\bon \w+day\b",
    re.IGNORECASE,
)
_VALUE_ENDS = re.compile(r"(?<=\w)(?: (?:with|since|because|for|after|as|so|and|but|from|not|which|where)\b|, not)")
_DENIED = re.compile(r"\b(?:not|never|no longer)\b", re.IGNORECASE)
_THEIRS = re.compile(
    r"(?P<who>(?:my|our) (?:(?:little|big|older|younger|best) )?\w+|(?-i:[A-Z][a-z]+))(?: (?-i:[A-Z][a-z]+))?"
    r" (?P<verb>is|has|lives|works|drives|takes|moved|started|turned|just|now|got|went)\b",
    re.IGNORECASE,
)
_ASKED = [
    (attribute, group, re.compile(rf"\b(?:{wording})\b", re.IGNORECASE))
    for attribute, group, wording in (
        ("home", "home", r"(?:i|we|user) (?:\w+ )?(?:lives?|living|based)|near me|my (?:address|home|city|town|area)"),
        ("job", "work", r"my (?:job|occupation|profession|role|career)|for (?:work|a living)|i work"),
        ("employer", "work", r"my (?:employer|company|job|workplace)|i work"),
        ("partner", "partner", rf"my (?:{_PARTNER}|relationship)|i (?:single|married|dating|seeing)"),
        ("car", "car", r"my car|i drive"),
        ("age", "age", r"my age|old am i"),
    )
]
_AS_I = {"is": "am", "has": "have", "lives": "live", "works": "work", "drives": "drive", "takes": "take"}


class Told(NamedTuple):
    """What a clause says of one attribute of one person."""

    who: str
    attribute: str
    # As written, less any words of time. It is empty where something ends without being named.
    value: str
    holds: bool
    # The wording itself tells of a change, as "moved to" does.
    starts: bool
    # The wording has other senses: one may join a gym, or buy a second house.
    doubtful: bool = False

    @property
    def terms(self) -> set[str]:
        if self.attribute in ("phone", "email"):
            return {re.sub(r"[\s()-]", "", self.value.lower())}
        return gist(re.sub(r"(?<=\d)(?=[a-z])", " ", self.value))


def told_in(clause: str) -> list[Told]:
    """Read a clause that opens with its subject and has its contractions written out."""
    if own := list(_told(clause, SELF)):
        return own
    if theirs := _THEIRS.match(clause):
        as_own = f"I {_AS_I.get(theirs['verb'], theirs['verb'])}{clause[theirs.end() :]}"
        return list(_told(as_own, theirs["who"].lower()))
    return []


def asked_for(question: str) -> list[tuple[str, str]]:
    """Return the person's own attributes that a question turns on, each with its group of words in `marks`."""
    return [(attribute, group) for attribute, group, wording in _ASKED if wording.search(question)]


def _told(clause: str, who: str) -> Iterator[Told]:
    for attribute, pattern, tells in _PATTERNS:
        if found := pattern.match(clause):
            denied = bool(_DENIED.search(clause, 0, found.start("value")))
            # "I have not moved to York" and "we have not split up" leave things as they were.
            if not denied or tells == "is":
                name = f"{found['of'].lower()} dose" if attribute == "dose" else attribute
                yield Told(
                    who, name, _bare(found["value"]), tells != "ends" and not denied, tells != "is", tells == "hints"
                )
    if found := _MY.match(clause):
        what = re.sub(r"\b(?:new|current) ", "", (found["what"] or found["changed"]).lower()).strip()
        value, starts = _bare(_DENIED.sub("", found["value"], count=1)), bool(found["moved"] or found["set"])
        for known, pattern in _NAMED:
            if pattern.fullmatch(what):
                name = "phone" if what == "phone" else known or what.replace("favorite", "favourite")
                name = "handset" if what == "phone" and not re.search(r"\d{3}", value) else name
                if _is_a_value(name, value):
                    yield Told(who, name, value, not _DENIED.match(found["value"]), starts)
                return


def _is_a_value(attribute: str, value: str) -> bool:
    """Tell "my car is a Golf" from "my car is in the garage"."""
    if _A_NUMBER.fullmatch(attribute) or attribute.endswith("address"):
        return any(map(str.isdigit, value))
    if attribute.endswith("email"):
        return "@" in value
    if attribute in (*_A_PERSON, "handset"):
        return bool(re.match(r"(?:an? )?i?[A-Z]", value))
    return bool(value)


def _bare(value: str) -> str:
    return " ".join(_VALUE_ENDS.split(_WHEN.sub("", value).strip())[0].split()).strip(" ,")
