"""Reads a query: which words to look for, whose words it asks for, and from when."""

import calendar
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from memoryapp.text.terms import STOP_WORDS, query_terms, terms, words

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? ?(?P<year>\d{4}))"
# The most exact form first: each takes its words out of the query.
_DATES = [
    re.compile(rf"\b{pattern}\b", re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"{_DAY} (?:of )?{_MONTH}{_YEAR}?",
        rf"{_MONTH} {_DAY}{_YEAR}?",
        rf"{_MONTH}{_YEAR}",
        rf"(?:in|during|last) {_MONTH}",
        r"(?P<relative>yesterday|last week|last month)",
    )
]
# People tell of a day shortly before it, or in the week after.
_BEFORE, _AFTER = timedelta(days=1), timedelta(days=7)
_ASKING = frozenset(terms("say said tell told talk discuss mention happen ask write wrote remember"))
_NAME_PART = re.compile(r"\w+(?:['\u2019]s\b)?")
_LONGEST_NAME = 3
# What a stemmer cannot join, so that "What did I buy?" finds "I bought a bicycle".
# Forms that are more often another word are left out: bit, ground, lay, left, rose, Sat.
_IRREGULAR = """
arise/arose/arisen awake/awoke/awoken become/became begin/began/begun bend/bent bite/bitten bleed/bled blow/blew/blown
break/broke/broken breed/bred bring/brought build/built burn/burnt buy/bought catch/caught choose/chose/chosen come/came
creep/crept deal/dealt dig/dug draw/drew/drawn dream/dreamt drink/drank/drunk drive/drove/driven eat/ate/eaten
fall/fell/fallen feed/fed feel/felt fight/fought find/found flee/fled fly/flew/flown forbid/forbade/forbidden
forget/forgot/forgotten forgive/forgave/forgiven freeze/froze/frozen get/got/gotten give/gave/given go/went/gone/goes
grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led learn/learnt lend/lent
lose/lost make/made mean/meant meet/met pay/paid ride/rode/ridden ring/rang/rung run/ran say/said see/saw/seen
seek/sought sell/sold send/sent shake/shook/shaken shoot/shot show/shown sing/sang/sung sink/sank/sunk sleep/slept
speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam/swum take/took/taken teach/taught tear/tore/torn
tell/told think/thought throw/threw/thrown understand/understood wake/woke/woken wear/wore/worn win/won
write/wrote/written child/children man/men woman/women foot/feet tooth/teeth mouse/mice wife/wives knife/knives
"""
_FORMS = {term: forms for forms in (tuple(terms(group)) for group in _IRREGULAR.split()) for term in forms}


@dataclass(frozen=True)
class Dates:
    periods: list[tuple[datetime, datetime]]
    # The query has no other subject, as in "What did I say yesterday?".
    alone: bool


def word_forms(query: str) -> list[tuple[str, ...]]:
    """Return, for each distinct word to search for, the terms that count as it."""
    return list(dict.fromkeys(_FORMS.get(term, (term,)) for term in query_terms(query)))


def named_dates(query: str, now: datetime, zone: tzinfo) -> Dates:
    """Return the periods that a query asks about. A date with no year is its latest occurrence."""
    today = now.astimezone(zone).date()
    periods = []
    for pattern in _DATES:
        for match in pattern.finditer(query):
            try:
                first, last = _days(match.groupdict(), today)
                periods.append((_midnight(first, zone), _midnight(last + timedelta(days=1), zone)))
            except (ValueError, OverflowError):
                continue  # Such as 31 February.
        query = pattern.sub(" ", query)
    return Dates(list(dict.fromkeys(periods)), alone=bool(periods) and _ASKING.issuperset(terms(query)))


def possible_names(query: str) -> set[str]:
    """Return each short run of the query's words, folded."""
    return {name for name, _, _ in _phrases(query)}


def without_names(query: str, names: Collection[str]) -> str:
    """Remove speakers' names, which would draw the embedding towards everything that they said."""
    kept, at = [], 0
    for name, start, end in _phrases(query) if names else ():
        if name in names:
            kept.append(query[at:start])
            at = max(at, end)
    rest = " ".join("".join([*kept, query[at:]]).split())
    return rest if terms(rest) else query


def _phrases(query: str) -> Iterator[tuple[str, int, int]]:
    parts = [(" ".join(words(match[0])), *match.span()) for match in _NAME_PART.finditer(query)]
    for first, (_, start, _) in enumerate(parts):
        name = ""
        for word, _, end in parts[first : first + _LONGEST_NAME]:
            name = f"{name} {word}".strip()
            if name not in STOP_WORDS:
                yield name, start, end


def _days(parts: dict[str, str], today: date) -> tuple[date, date]:
    if "relative" in parts:
        return _relative_days(parts["relative"].lower(), today)
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"][:3].lower()) + 1
    day = int(parts.get("day") or 1)
    year = int(parts.get("year") or today.year - ((month, day) > (today.month, today.day)))
    first = date(year, month, day)
    last = first if parts.get("day") else first.replace(day=calendar.monthrange(year, month)[1])
    return first - _BEFORE, last + _AFTER


def _relative_days(phrase: str, today: date) -> tuple[date, date]:
    if phrase == "yesterday":
        return today - timedelta(days=1), today - timedelta(days=1)
    if phrase == "last week":
        return today - timedelta(days=today.weekday() + 7), today - timedelta(days=today.weekday() + 1)
    last = today - timedelta(days=today.day)
    return last.replace(day=1), last


def _midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)
