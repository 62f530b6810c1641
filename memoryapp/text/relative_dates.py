"""Dating words such as "yesterday" from the day on which they were said."""

import re
from datetime import date, timedelta

# Words with a second common meaning, such as "mañana" and "Morgen", are left out.
_WORDS = {
    -2: "day before yesterday|vorgestern|avant-hier|anteayer|前天|一昨日",
    -1: "yesterday|last night|gestern|hier soir|ayer|ontem|ieri|вчера|昨天|昨晚|昨日",
    0: "today|tonight|this morning|this afternoon|this evening|heute|aujourd'hui|hoy|hoje|oggi|сегодня|今天|今晚|今日",
    1: "tomorrow|demain|amanhã|domani|завтра|明天|明晚|明日",
    2: "day after tomorrow|übermorgen|après-demain|pasado mañana|后天|明後日",
}
_OFFSETS = {word: days for days, words in _WORDS.items() for word in words.split("|")}
_COUNTS = {word: count for count, word in enumerate(["one", "two", "three", "four", "five", "six", "seven"], 1)}
_COUNT = rf"\d{{1,3}}|a|{'|'.join(_COUNTS)}"
_LETTER = "[a-z\u00e0-\u00ff\u0430-\u044f]"
_RELATIVE = re.compile(
    rf"(?<!{_LETTER})(?:(?P<word>{'|'.join(sorted(_OFFSETS, key=len, reverse=True))})(?:'s)?"
    rf"|(?P<back>(?:{_COUNT}) (?:day|week)s?) ago|(?<=\bin )(?P<ahead>(?:{_COUNT}) (?:day|week)s?)(?= from now|'? time)"
    rf")(?!{_LETTER})",
    re.IGNORECASE,
)


def _is_a_name(match: re.Match[str]) -> bool:
    """Tell a title such as "USA Today" or "Tomorrow Never Dies" by a capital inside a sentence, or in the next word."""
    before, after = (
        match.string[max(match.start() - 40, 0) : match.start()],
        match.string[match.end() : match.end() + 12],
    )
    if not match[0][0].isupper() or (match[0].isupper() and before == before.upper()):
        return False
    return bool(re.search(r"[\w&][ \"“'\u2018]+$", before) or re.match(r" (?:Never|Show|Programme|Magazine)\b", after))


def _day(match: re.Match[str], said_on: date) -> date:
    if match["word"]:
        days = _OFFSETS.get(match["word"].casefold(), 0)
    else:
        count, unit = (match["back"] or match["ahead"]).casefold().split()
        days = (int(count) if count.isdigit() else _COUNTS.get(count, 1)) * (7 if unit.startswith("w") else 1)
        days = -days if match["back"] else days
    return said_on + timedelta(days=days)


def days_named(text: str, said_on: date) -> list[date]:
    return sorted({_day(match, said_on) for match in _RELATIVE.finditer(text) if not _is_a_name(match)})


def dated(text: str, said_on: date) -> str:
    """Add the date in brackets after each phrase such as "yesterday" or "in two days' time"."""
    return _RELATIVE.sub(lambda match: match[0] if _is_a_name(match) else f"{match[0]} ({_day(match, said_on)})", text)


def undated(text: str) -> str:
    """Remove the phrases that `dated` would date."""
    return _RELATIVE.sub(lambda match: match[0] if _is_a_name(match) else " ", text)
