"""Finds the days that a query asks about.

dateparser works out what a phrase means. Let loose on a whole query, it is slow and takes "may" and "sat" for dates, so
it is loaded and asked only once the query is seen to hold a word for a time.
"""

import calendar
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache
from importlib import import_module
from typing import Any

from memoryapp.search.languages import Language
from memoryapp.text.terms import fold, is_unspaced, query_terms, terms, words

_MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTHS = [name[:3] for name in _MONTH_NAMES]
_UNITS = ("day", "week", "month", "year")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? ?(?P<year>\d{4}))"
# The most exact form first: each takes its words out of the query.
_CALENDAR_DATES = [
    re.compile(rf"\b{pattern}\b", re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"{_DAY} (?:of )?{_MONTH}{_YEAR}?",
        rf"{_MONTH} {_DAY}{_YEAR}?",
        rf"{_MONTH}{_YEAR}",
        rf"(?:in|during|last) {_MONTH}",
    )
]
_MAY_HOLD_A_DATE = re.compile(rf"\d|day|week|month|year|night|morning|noon|evening|{'|'.join(_MONTHS)}")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_RELATIVE = re.compile(
    r"\b(?:(?:day before )?yesterday|today|last night|(?:this|last) (?:week|month|year)"
    r"|(?:\d{1,3}|a|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve) (?:day|week|month|year)s? ago"
    r"|(?P<rough>(?:a )?(?:few|couple(?: of)?) (?P<unit>day|week|month)s ago|the other day)"
    r"|(?P<today>this (?:morning|afternoon|evening)|tonight)|(?P<weekend>(?:last|at the|over the) weekend)"
    rf"|(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)}))\b(?! of\b)(?: (?:morning|afternoon|evening|night))?",
    re.IGNORECASE,
)
_DAYS_IN = {"day": 1, "week": 7, "month": 30}
# People tell of a day shortly before it, or in the week after.
_BEFORE, _AFTER = timedelta(days=1), timedelta(days=7)

_ASKING = frozenset(
    terms("say said tell told talk discuss mention happen ask write wrote remember remind recall recap summarise")
    + terms("summarize chat conversation speak spoke earlier everything thing last")
)
# How the same words start in other languages, folded.
_ASKING_ELSEWHERE = re.compile(
    r"dij|dich|habl|conte|coment|recuerd|pasad|dit$|dis|parl|racont|rappel|dernier|qu$|gesagt|sagte|erzahl|gesproch"
    r"|besproch|letzt|woruber|erinner|dett|raccont|ricord|scors|cosa$|fal[aeo]|lembr|passad|gezegd|zei|verteld|vorig"
    r"|говор|сказ|расск|обсужд|напомн|прошл|sagd|hvad$|soyle|sana$|τι$|ειπ|ماذا|قلت"
)
_ASKING_UNSPACED = re.compile(
    "说过|說過|告诉|告訴|[说說聊讲講跟过過我你们們私何什么麼了的都些]|[言話][\u3041-\u3096]*|[\u3041-\u3096]|뭐라고|말했\\w*|했\\w*|내가"
)
_LOOKS_BACK = re.compile(r"\b(?:did|was|were|had|last|ago|yesterday)\b", re.IGNORECASE)
# dateparser reads these languages' numbers only as digits.
_NUMBER_WORDS = {
    "es": "uno dos tres cuatro cinco seis siete ocho nueve diez",
    "pt": "um dois|duas três quatro cinco seis sete oito nove dez",
    "it": "uno due tre quattro cinque sei sette otto nove dieci",
    "nl": "één twee drie vier vijf zes zeven acht negen tien",
    "zh": "一 两|兩|二 三 四 五 六 七 八 九 十",
}
# A date is looked for among the first so many characters, as dateparser's search takes time for every run of words.
_SEARCHED = 300
# dateparser's parsers and dictionaries are shared by all threads.
_parsing = threading.Lock()

Days = tuple[date, date]


@dataclass(frozen=True)
class Dates:
    periods: list[tuple[datetime, datetime]]
    # The query has no other subject, as in "What did I say yesterday?".
    alone: bool = False
    # Its words for dates of the calendar. Unlike "yesterday", they mean the same in a record of any day.
    written: str = ""


def named_dates(query: str, language: Language, now: datetime, zone: tzinfo) -> Dates:
    """Return the periods that a query asks about. A date with no year is its latest occurrence."""
    today = now.astimezone(zone).date()
    fixed, written, rest = _calendar_dates(query, today)
    relative = list(_english_phrases(rest, today)) if _MAY_HOLD_A_DATE.search(rest.lower()) else []
    if language.codes and not (fixed or relative):
        rest, relative = _foreign_phrases(rest, language, today)
    if not (fixed or relative):
        return Dates([])
    for phrase, _ in relative:
        rest = rest.replace(phrase, " ")
    subjects = [_is_subject(word, language) for word in words(_ASKING_UNSPACED.sub(" ", rest)) if query_terms(word)]
    subjects = [subject for subject in subjects if subject is not None]
    # "What shall I cook today?" and "Am I free on Friday?" are not about what was said then.
    looks_back = not any(subjects) or not all(subjects) or _LOOKS_BACK.search(query)
    fixed += [
        days for phrase, days in relative if looks_back or (days[1] < today and not _names_a_weekday(phrase, language))
    ]
    periods = [(_midnight(first, zone), _midnight(last + timedelta(days=1), zone)) for first, last in fixed]
    return Dates(list(dict.fromkeys(periods)), bool(periods) and not any(subjects), written)


def _is_subject(word: str, language: Language) -> bool | None:
    """Return False for a word that asks what was said, and None for one that tells nothing."""
    if _ASKING.issuperset(terms(word)) or (language.codes and _ASKING_ELSEWHERE.match(word)):
        return False
    return None if Language(language.codes, bool(language.codes)).is_stop_word(word) else True


def _names_a_weekday(phrase: str, language: Language) -> bool:
    return any(_time_words(code, _WEEKDAYS).search(fold(phrase)) for code in ("en", *language.codes))


def _calendar_dates(query: str, today: date) -> tuple[list[Days], str, str]:
    """Return the days around each English or ISO date, the words for those dates, and the rest of the query."""
    found, written = [], []
    for pattern in _CALENDAR_DATES if _MAY_HOLD_A_DATE.search(query.lower()) else ():
        for match in pattern.finditer(query):
            parts = match.groupdict()
            month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"][:3].lower()) + 1
            day = int(parts.get("day") or 1)
            year = int(parts.get("year") or today.year - ((month, day) > (today.month, today.day)))
            try:
                first, last = _whole(date(year, month, day), "day" if parts.get("day") else "month")
                found.append((first - _BEFORE, last + _AFTER))
            except (ValueError, OverflowError):
                continue  # Such as 31 February.
            written.append(match[0])
        query = pattern.sub(" ", query)
    return [days for days in found if days[1] < date.max], " ".join(written), query


def _english_phrases(query: str, today: date) -> Iterator[tuple[str, Days]]:
    for match in _RELATIVE.finditer(query):
        if match["rough"]:
            unit = timedelta(days=_DAYS_IN[(match["unit"] or "day").lower()])
            yield match[0], (today - 5 * unit, today - unit)
        elif match["weekend"]:
            sunday = today - timedelta(days=today.weekday() + 1)
            yield match[0], (sunday - timedelta(days=1), sunday)
        elif match["today"]:
            yield match[0], (today, today)
        else:
            yield from ((match[0], days) for _, days in _parsed(match["weekday"] or match[0], "en", today)[:1])


def _foreign_phrases(query: str, language: Language, today: date) -> tuple[str, list[tuple[str, Days]]]:
    """Return the query with its small numbers as digits, and the phrases of it that name past days."""
    for code in language.codes:
        if not _time_words(code).search(fold(query[:_SEARCHED])):
            continue
        text = query
        for number, spelt in enumerate(_NUMBER_WORDS.get(code, "").split(), 1):
            text = re.sub(rf"(?:{spelt})(?=[天周个個])|\b(?:{spelt})\b", str(number), text)
        found = _parsed(text[:_SEARCHED], code, today)
        if phrases := [(phrase, days) for phrase, days in found if _time_words(code).search(fold(phrase))]:
            return text, phrases
    return query, []


@cache
def _time_words(code: str, names: tuple[str, ...] = (*_MONTH_NAMES, *_WEEKDAYS, *_UNITS)) -> re.Pattern[str]:
    """Match a language's folded words for these months, weekdays and units, but no abbreviation."""
    known: dict[str, Any] = import_module(f"dateparser.data.date_translation_data.{code}").info
    listed = [word for name in names for word in known[name] if len(word) > 3 - (name in _UNITS) or is_unspaced(word)]
    # Such as "yesterday", under the key "1 day ago".
    listed += [word for key, said in known["relative-type"].items() if set(key.split()) & set(names) for word in said]
    return re.compile("|".join(word if is_unspaced(word) else rf"\b{re.escape(fold(word))}\b" for word in listed))


def _parsed(text: str, code: str, today: date) -> list[tuple[str, Days]]:
    from dateparser.search import search_dates

    # dateparser keeps a dictionary for each set of settings, so the base is the same all day.
    options = {"RELATIVE_BASE": datetime.combine(today, time(12)), "PREFER_DATES_FROM": "past"}
    strategy = "split" if code in ("zh", "ja") else "ngram"
    with _parsing:
        found = search_dates(text, languages=[code], settings=options, strategy=strategy, add_period=True) or []
    periods = [(phrase, _whole(moment.date(), unit)) for phrase, moment, unit in found if moment.date() <= today]
    return [(phrase, days) for phrase, days in periods if days[0].year > 1]


def _whole(day: date, unit: str) -> Days:
    """Return the first and last days of the week, month or year that a day is in, or else just the day."""
    match unit:
        case "week":
            return day - timedelta(days=day.weekday()), day + timedelta(days=6 - day.weekday())
        case "month":
            return day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])
        case "year":
            return day.replace(month=1, day=1), day.replace(month=12, day=31)
    return day, day


def _midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)
