"""Finds the conditions, hedges and limits in English text. A heuristic: it goes by the words that introduce them."""

import re

_NUMBER = (
    r"(?:\d|(?:an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fourteen|fifteen|twenty|thirty"
    r"|forty|fifty|sixty|ninety|half)\b)"
)
_CONDITIONS = (
    r"(?:only |even |except )?if|unless|(?:provided|providing) (?:that|i|you|he|she|we|they|it|there)"
    r"|(?<=, )(?:provided|providing|once|when|pending)|(?:as|so) long as|on (?:the )?condition|assuming|subject to"
    r"|depending on|depends on|(?:contingent|conditional) (?:on|upon)|in case|whenever|weather permitting"
)
_LIMITS = (
    r"(?:not )?(?:until|till)|except|excluding|apart from|other than|(?<!not )(?<!the )(?<!my )(?<!an )only"
    r"|at (?:most|least)|no (?:more|less|fewer|later|earlier) than|not (?:before|after|yet)|for now|for the time being"
    rf"|for the moment|temporarily|(?:within|up to)(?= (?:the next )?[$£€]?{_NUMBER})"
    r"|(?:just )?for this (?:case|project|trip|order|ticket|week|month|time)"
)
_HEDGES = (
    r"maybe|perhaps|probably|possibly|presumably|apparently|allegedly|reportedly|supposedly|tentative(?:ly)?"
    r"|provisional(?:ly)?|(?:un)?likely|unconfirmed|might|(?-i:may)(?! \d)(?<!in may)|(?:seem|appear)(?:s|ed)? to"
    r"|i (?:think|believe|guess|suspect|suppose)|not (?:sure|certain)|unsure|as far as i know|approximately|roughly"
    r"|usually|sometimes"
)
_OPENER = re.compile(rf"\b(?:{_CONDITIONS}|{_LIMITS}|{_HEDGES})\b", re.IGNORECASE)
# Punctuation inside a number, a time or an address ends nothing.
_CLAUSE_END = re.compile(r"[.,;:!?](?=[\s\"'\u201d\u2019]|$)|[\n()\u2014。]|\s(?:-|\u2013|but|then)\s")


def find(text: str) -> list[str]:
    """Each qualification, verbatim and once, from the word that opens it to the end of its clause."""
    found = []
    at = 0
    while opener := _OPENER.search(text, at):
        end = _CLAUSE_END.search(text, opener.end())
        at = end.start() if end else len(text)
        found.append(text[opener.start() : at].rstrip())
    return list(dict.fromkeys(found))
