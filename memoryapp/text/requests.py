"""Recognises a person asking, in a chat, that something not be remembered or be forgotten.

It takes the person's own sentences, mends their spelling, and finds the orders in them: a verb with its object.
Recall asks this of every query, so it uses no model.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memoryapp.text import request_wording as words
from memoryapp.text.moods import RELATIVE
from memoryapp.text.request_wording import KEEP, KEPT, MEMORY, ON, THIS, TOLD, either
from memoryapp.text.sentences import sentence_spans
from memoryapp.text.succession import Reading
from memoryapp.text.terms import STOP_WORDS


class Request(NamedTuple):
    """`about` describes what to forget. With none, it is the person's turn before."""

    action: Literal["not_remembered", "forget"]
    about: str | None = None
    whole_chat: bool = False


KEEP_OUT, FORGET_THAT = Request("not_remembered"), Request("forget")


def request_in(text: str) -> Request | None:
    """Return what a person's turn asks of memory, if anything. Pasted and quoted words ask nothing."""
    if not words.HINT.search(text) and words.SPELLINGS.keys().isdisjoint(_WORD.findall(text.lower())):
        return None
    turn = "\n".join(_respelt(sentence) for sentence in _own_sentences(text))
    if found := _KEEP_OUT.search(turn):
        if _THIS_CHAT.search(found[0]):
            return Request("not_remembered", whole_chat=True)
        return FORGET_THAT if _points_back(found) else KEEP_OUT
    asked = (_asked_by(order) for order in _orders_in(turn))
    return next(filter(None, asked), None) or _asked_in_the_passive(turn) or _asked_in_another_language(turn)


def asking_length(text: str) -> int:
    """Return how much of a turn its request takes up: all, unless it goes on as "forget that, I'm 35" does."""
    opening = _TAKEN_BACK.search(text[:_EACH_END])
    if not opening or len(text) > _EACH_END or request_in(text[: opening.end()]) != FORGET_THAT:
        return len(text)
    # Any other words may be about what is to be forgotten.
    rest = text[opening.end() :]
    clauses = Reading(rest).clauses
    gives_values = clauses and len(list(sentence_spans(rest))) == 1 and all(clause.told for clause in clauses)
    return opening.end() if gives_values and not (request_in(rest) or _REGRET.search(_respelt(rest))) else len(text)


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.MULTILINE)


# The person's own words

# Words that are someone else's, or a text to work on: code, a quoted line, a passage in quotation marks.
_PASTED = re.compile(
    r"```.*?(?:```|\Z)|^[ \t]*>.*?$|\"[^\"]{8,}\"|“[^”]{8,}”|(?<!\w)'[^'\n]{12,}'(?!\w)", re.DOTALL | re.MULTILINE
)
_TASK = either("translate|proofread|summari[sz]e|rewrite|rephrase|write|draft|compose")
_TEXT = either("edit|correct|improve|analy[sz]e|e-?mail|message|text|lyrics|letter|note|poem|script|story|pasted?")
_HANDED_OVER = re.compile(
    either(
        rf"\b(?:{_TASK}|{_TEXT}|wrote|writes|said|sent me|below|following|this)\b[^:\n]{{0,60}}:\s*(?:\n|$)",
        rf"^\W*(?:(?:can|could) you |please )?{_TASK}\b[^:\n]{{0,80}}:",
        r"\b(?:says|reads|writes|(?:he|she|they) (?:said|wrote)):",
    ),
    re.IGNORECASE,
)
_LONGEST, _EACH_END = 4000, 400
_WORD = re.compile(r"\w+(?:'\w+)?")


def _own_sentences(text: str) -> list[str]:
    own = _PASTED.sub(" ", text).replace("’", "'")
    if handed := _HANDED_OVER.search(own[:_LONGEST]):
        own = own[: handed.end()]
    # In a long turn, the person's own words are at its start or its end.
    own = own if len(own) <= _LONGEST else f"{own[:_EACH_END]}\n{own[-_EACH_END:]}"
    return [" ".join(own[start:end].split()) for start, end in sentence_spans(own)]


def _respelt(sentence: str) -> str:
    def usual(word: re.Match[str]) -> str:
        return words.SHORTHAND.get(word[0].lower()) or words.SPELLINGS.get(word[0].lower()) or word[0]

    return _WORD.sub(usual, sentence)


# Where an order can begin, and what may lead up to it. "I do not remember this" is no order.
_CLAUSE = r"(?:^|(?<=[,;:(—])|(?<= - )|(?<= but )|(?<= and )|(?<= so )|(?=\bplease\b)) ?"
_LEAD_IN = rf"{_CLAUSE}(?P<lead>(?:(?:{words.FILLER}|{words.ASKING}|{words.ADVERB})\b[ ,.!:-]*){{0,6}})"
_POLITE = _pattern(rf"\b{words.ASKING}\b")


# "Don't remember this"

_AFTERTHOUGHT = either(
    "but|please|though|ok|okay|anywhere|about me|at all|long[- ]term|afterwards|either|thanks|down|lol|haha",
    r"(?<!that )(?:i|my)|because|as|for (?:later|next time|the future|future \w+|an? (?:sec|second|moment|minute))",
    f"(?:to|in|into|on) (?:file|{MEMORY})",
)
# "Don't store this in the fridge" goes on, where a request ends.
_ENDS = rf"(?= ?(?:$|[,.;:!?)(—-]|{_AFTERTHOUGHT}\b))"
_DO_NOT = rf"(?:{words.DO_NOT}|(?<=you )did not)"
_IT_IS = r"(?:(?:this|that|it)(?: one| bit| next bit| part)?(?: is|'s| stays) )?(?:strictly |just |totally )?"
_I_DO_NOT_WANT = either("i do not want|i'?d rather not have")
_WAYS_TO_KEEP_OUT = (
    rf"{_DO_NOT} {KEEP}(?: or {KEEP})? {THIS}{_ENDS}",
    rf"{_DO_NOT} {words.PUT} {THIS} (?:to|in|into) {MEMORY}",
    rf"(?:keep|leave) {THIS} (?:(?:out of|off) {MEMORY}|private|confidential|to yourself){_ENDS}",
    rf"(?:keep {THIS} |(?:this|that|it) (?:is|stays) )(?:just |strictly )?between (?:us|you and me){_ENDS}",
    rf"(?:{_IT_IS}|go(?:ing)? |speaking )(?:off[- ]the[- ]record|not for {MEMORY}|not to be {KEPT}){_ENDS}",
    rf"(?:{_I_DO_NOT_WANT} {THIS}|(?:here'?s |this is )?something {_I_DO_NOT_WANT}) "
    rf"(?:to be )?(?:{KEPT}|(?:in|on) {MEMORY})",
    rf"(?:i'?d (?:prefer|rather) (?:that )?)?{THIS} (?:should |must |is |was |were )?not (?:to )?"
    rf"(?:(?:be |get )?{KEPT}{_ENDS}|go (?:in|into|on) {MEMORY})",
    rf"forget {THIS} (?:after(?:wards)?|once|as soon as|when)\b",
    r"no memory,? please",
)
_KEEP_OUT = _pattern(
    either(
        _LEAD_IN + either(*_WAYS_TO_KEEP_OUT),
        rf"\bthen forget (?:{THIS}|i (?:ever )?asked){_ENDS}",
        rf"(?<![a-z]){words.FOREIGN_KEEP_OUT}",
    )
)
_THIS_CHAT = _pattern(r"\b(?:this|our|the) (?:whole |entire )?(?:conversation|chat)\b")
_BACKWARD = _pattern(r"\b(?:that|it)\b")
_SMALL_TALK = _pattern(
    rf"\b(?:{words.FILLER}|{words.ASKING}|{words.DELETE}|{words.FORGET}|that|it|thank you|anymore|never ?mind)\b"
)
_REGRET = _pattern(
    either(
        r"\b(?:should not have|did not mean to|regret|wish i had ?n[o']t) (?:told|tell|said|say|shar|mention|sen[td])",
        r"\byou did not (?:hear|see)|\btoo (?:much information|personal|private)|\btmi\b|\boversh",
        r"\b(?:do not|never) (?:bring|mention) (?:it|that)\b",
    )
)


def _says_more(text: str) -> bool:
    """Tell whether some words hold more than courtesies."""
    rest = _SMALL_TALK.sub("", text)
    return len(_WORD.findall(rest)) > 1 or any(letter.isalpha() and not letter.isascii() for letter in rest)


def _points_back(found: re.Match[str]) -> bool:
    """Tell whether "don't remember that" has nothing in its own turn to point at."""
    rest = f"{found.string[: found.start()]} {found.string[found.end() :]}"
    return bool(_BACKWARD.search(found[0])) and (not _says_more(rest) or bool(_REGRET.search(rest)))


# "Forget ..."


@dataclass(frozen=True)
class Order:
    """`before` and `after` are the rest of the turn. `of_memory` says that it ends in "from your memory"."""

    # A name from _VERBS, and the verb as it was written.
    verb: str
    opening: str
    target: str
    lead: str
    before: str
    after: str
    of_memory: bool

    @property
    def is_polite(self) -> bool:
        return bool(_POLITE.search(self.lead) or re.match(r"\W*please\b", self.after, re.IGNORECASE))


_VERBS = {
    "forget": rf"{words.FORGET}|(?<=you )forgot",
    "erase": words.ERASE,
    "delete": words.DELETE,
    "unkeep": rf"{_DO_NOT} {KEEP}|i (?:do not|no longer) want you (?:to know|knowing)",
    "ignore": "ignore|never ?mind|i (?:take back|retract)",
    "pretend": "pretend (?:that )?(?:i|you) (?:never|did not) (?:said|say|told you|tell you|mention(?:ed)?|heard?)",
}
_ORDER = _pattern(_LEAD_IN + either(*(f"(?P<{name}>{verb})" for name, verb in _VERBS.items())) + " ")
_OUT_OF_MEMORY = _pattern(rf" (?:from|out of|off|in) {MEMORY}\b")
_REASON = either("please|thanks|thank you|because|as it|since|for good|for me|entirely|completely|any ?more|lol|haha")
_NEXT_ORDER = either("give|tell|show|help|write|just|then|never|do not|let")
# The object ends where a reason, or the next order, begins.
_TARGET_END = _pattern(rf"[,;:!?—)]| - |\.(?: |$)|$| (?:{_REASON}|and {_NEXT_ORDER})\b|{_OUT_OF_MEMORY.pattern}")
_DRAFT = either("draft|essay|text|list|code|file|document|letter|e-?mail|cv|table|slide|summary|paragraph|story|bio")
# These set a subject aside for now, or speak of a task, and ask nothing of memory.
_NOT_OF_MEMORY = _pattern(
    r"\b(?:instead|for (?:now|a (?:moment|minute|second|sec|bit|while)|the moment|today|tonight|this one)"
    rf"|instructions?|prompts?|(?:from|in) (?:the|this|my) (?:\w+ )?{_DRAFT})\b"
)


def _orders_in(turn: str) -> Iterator[Order]:
    for found in _ORDER.finditer(turn):
        before, rest = turn[: found.start()], turn[found.end() :]
        end = _TARGET_END.search(rest)
        if end and not _NOT_OF_MEMORY.search(rest.partition("\n")[0]):
            verb = next(name for name in _VERBS if found[name])
            target, after = rest[: end.start()].strip(), rest[end.start() :]
            yield Order(verb, found[verb], target, found["lead"], before, after, bool(_OUT_OF_MEMORY.match(after)))


_TAKEN_BACK = _pattern(rf"\b(?:{words.FORGET}|{words.ERASE}) {words.THAT}(?:[,.;:!]| [-—])(?= )")
_ANY_TRACE = rf"(?:everything|anything|(?:{words.AMOUNT} )?(?:{words.RECOLLECTION}|{words.TRACE}))"
_WHAT_WAS_SAID = _pattern(
    either(
        rf"(?:(?:what(?:ever)?|all|{_ANY_TRACE}) )?(?:that )?{TOLD}(?: anything)?(?: {words.WHEN})*(?: {ON})?",
        rf"(?:{words.AMOUNT} )?{words.RECOLLECTION} (?:{ON}|that(?= ))",
    )
    + r"(?:\b|$) ?"
)
_TRACES_OF = _pattern(rf"(?:{_ANY_TRACE} (?:{ON}|to)\b|anything$|everything$) ?")
_ABOUT = _pattern(r"(?:all )?about ")
_POINTER = _pattern(rf"{words.THAT}|{words.LAST_TURN}|it|any of that|her|him|them|")
_OF_THE_PERSON = _pattern(r"(?:my|our|me|i|(?:that|where|who|which \w+|how \w+|what) (?:i|my|we|(?-i:[A-Z]\w+)))\b")
# "Can you forget things?" asks what is possible.
_HYPOTHETICAL = _pattern(r"(?:things|stuff|something|information|data|memories)(?:$| (?:if|when|later|at all)\b)")
_NAME = re.compile(r"\b[A-Z][a-z]+\b")
_DETAIL = _pattern(rf"{words.DETAIL}(?: on file| on record| anywhere| at all)?")
_ONESELF = _pattern(rf"(?:me|myself|being|where i (?:live|work))\b|my (?:ex|job|{RELATIVE})\b")
_OF_DATA = _pattern(r"\b(?:sav|stor|retain|record|memori[sz])")
_UNTRUE = _pattern(
    r"\b(?:(?:it|that|i)(?:'s|'m| is| was| am) "
    r"(?:(?:just |only )?(?:a joke|a lie|joking|kidding|lying|made up)|not true)"
    r"|(?:it|that) (?:is|was)n'?t true|i (?:made (?:it|that) up|lied)|just kidding|jk)\b"
)
_THAT_THING = _pattern(r"(?:all )?(?:the|that) (?:whole )?(?P<about>[\w'-]+(?: [\w'-]+){0,2}) (?:thing|stuff)")
_GOES_ON = _pattern(r"\A\W*(?:make|use|give|try|just|do|show|write|go|we|keep)\b")
_ALTERNATIVE = _pattern(r"\b(?:(?:what|how) about|let'?s|focus|rather)\b")


def _asked_by(order: Order) -> Request | None:
    """Decide by the object. The less surely the verb speaks of memory, the more surely its object must."""
    target = _without(_ABOUT, order.target)
    subject = _without(_WHAT_WAS_SAID, target)
    surely = order.of_memory or order.verb == "pretend" or subject != target
    traces = bool(_TRACES_OF.match(subject))
    subject = _without(_ABOUT, _without(_TRACES_OF, subject))
    if _HYPOTHETICAL.match(subject):
        return None
    if order.verb == "ignore":
        return _withdrawn(order, subject, surely=surely)
    if _THIS_CHAT.fullmatch(subject) and order.verb in ("forget", "erase", "unkeep"):
        return Request("forget", whole_chat=True)
    if _POINTER.fullmatch(subject):
        return _pointed_at(order, subject, surely=surely or (traces and order.verb == "forget"))
    if not (surely or _is_remembered(order, subject, traces=traces)):
        return None
    # No earlier turn has the "thing" of "the therapist thing".
    return Request("forget", f"the {thing['about']}" if (thing := _THAT_THING.fullmatch(subject)) else subject)


def _without(opening: re.Pattern[str], text: str) -> str:
    found = opening.match(text)
    return text[found.end() :] if found else text


def _is_remembered(order: Order, subject: str, *, traces: bool) -> bool:
    """Tell whether a subject is one of memory, where the order does not say so. `traces` is for "all about ..."."""
    personal, named = bool(_OF_THE_PERSON.match(subject)), bool(_NAME.match(subject))
    if _DETAIL.fullmatch(subject) and _is_against_keeping(order):
        return True
    match order.verb:
        case "forget" if traces or personal:
            return True
        case "forget" if not _ALTERNATIVE.search(order.after):
            alone = not _says_more(order.after) and bool(_ABOUT.match(order.target))
            # "Forget the table thing, give me a list" only changes an order.
            told = bool(_THAT_THING.fullmatch(subject)) and not re.match(r" ?(?:[,;:—-]|and\b)", order.after)
            return named or order.is_polite or alone or (told and not _GOES_ON.search(order.after))
        case "erase":
            return traces
        case "delete":
            return traces and (personal or named) and not re.match(r"(?:the|that) ", order.target, re.IGNORECASE)
        case "unkeep":
            # "Don't remember my password" may be a confession, and "don't keep my place" is not about memory.
            return (traces and (personal or named)) or (personal and _is_insistent(order))
    return False


def _withdrawn(order: Order, subject: str, *, surely: bool) -> Request | None:
    """Tell taking back a fact about oneself from steering a task, as "ignore what I said about the font" does."""
    if _POINTER.fullmatch(subject):
        return FORGET_THAT if _is_disowned(order) else None
    personal = surely and (_DETAIL.fullmatch(subject) or _ONESELF.match(subject))
    return Request("forget", subject) if personal and _stands_alone(order) else None


def _is_disowned(order: Order) -> bool:
    return bool(_UNTRUE.search(f"{order.before} {order.after}")) and _stands_alone(order)


def _stands_alone(order: Order) -> bool:
    """Tell whether the turn gives no new value, which would be withheld with the request."""
    rest = _UNTRUE.sub("", f"{order.before} {order.after}")
    return not _WORD.search(_SMALL_TALK.sub("", rest))


def _is_against_keeping(order: Order) -> bool:
    """Tell whether the verb is one for stored data. "Remove my address" and "don't write my name" edit a draft."""
    if order.verb == "unkeep":
        opening = order.opening.lower()
        return bool(_OF_DATA.search(opening)) or ("keep" in opening and (order.is_polite or "want you" in opening))
    return order.verb == "erase"


def _is_insistent(order: Order) -> bool:
    said = f"{order.lead} {order.opening} {order.after}"
    of_remembering = re.search("rememb|know", order.opening, re.IGNORECASE) or order.target.lower().startswith("that ")
    return bool(of_remembering) and (order.is_polite or bool(_INSISTS.search(f"{said} {order.target[:5]}")))


_INSISTS = _pattern(r"\b(?:want you|stop|no longer|any ?more|that)\b")
_SUBJECT_TOLD = _pattern(
    r"\b(?:(?:told|telling|tell) you|said|mentioned|thing|stuff|bit)(?: earlier| before)? about "
    r"(?P<about>[^.,;?!\n]+?)(?= (?:earlier|before|yesterday|last \w+|was|is|wasn't|isn't)\b|[.,;?!\n]|$)"
)
_SUBJECT_BARRED = _pattern(
    r"\b(?:not|never|stop) (?:ever )?(?:bring(?:ing)? up|mention(?:ing)?|talk(?:ing)? about) (?!(?:it|that|this)\b)"
    r"(?P<about>[^.,;?!\n]{1,80}?)(?= (?:again|any ?more|ever|please)\b|[.,;?!\n]|$)"
)
_SUBJECT_OVER = _pattern(
    r"^(?P<about>(?:the|my|our) [^.,;?!\n]+?) (?:(?:is|was|got|has been) (?:off|over|cancell?ed)|fell through)\b"
)
_SECOND_THOUGHTS = _pattern(r"\b(?:actually|wait|oops|no|second thoughts?)\b")
_DISCLOSURE = _pattern(r"^(?:i|my|we)\b(?!.*\b(?:that|this|it|wrong|mistake)\b)(?:\S* ){3,}\S+\.$")


def _pointed_at(order: Order, pointer: str, *, surely: bool) -> Request | None:
    """Find what "that" or "it" stands for: a subject named in this turn, this turn itself, or the one before."""
    if order.verb == "unkeep" and not surely:
        return None
    named = (_SUBJECT_TOLD, _SUBJECT_OVER, _SUBJECT_BARRED) if order.verb == "forget" else (_SUBJECT_TOLD,)
    if found := next(filter(None, (pattern.search(order.before) for pattern in named)), None):
        return Request("forget", found["about"])
    if pointer.lower() in ("her", "him", "them"):
        names = [name for name in _NAME.findall(order.before) if name.lower() not in STOP_WORDS]
        return Request("forget", names[-1]) if names and (surely or order.verb == "forget") else None
    if not (surely or _takes_back(order, pointer.lower())):
        return None
    return KEEP_OUT if _SECOND_THOUGHTS.search(order.lead) and _DISCLOSURE.search(order.before) else FORGET_THAT


def _takes_back(order: Order, pointer: str) -> bool:
    """Tell "forget that" from "forget it", which gives up, and from "delete that", which edits a draft."""
    if _REGRET.search(f"{order.before} {order.after}") or pointer.endswith("message") or _is_disowned(order):
        return True
    if pointer == "it":
        return order.verb == "forget" and order.is_polite
    # "Forget that, make it three" changes an order.
    goes_on = re.match(r", (?:make|use|give|try|let|just|do|show|write)\b", order.after, re.IGNORECASE)
    return bool(pointer) and order.verb in ("forget", "erase") and not goes_on


_GONE = rf"(?:forgotten|(?:erased|deleted|removed|wiped){_OUT_OF_MEMORY.pattern})"
_PASSIVES = (
    _pattern(rf"{_LEAD_IN}i(?: want| would like|'d like) (?P<about>\S.{{0,200}}?) (?:to be )?{_GONE}"),
    _pattern(rf"^(?P<about>(?:everything|anything|what i|my)\b.{{0,200}}?) (?:should|must|needs to) be {_GONE}"),
    _pattern(rf"{_LEAD_IN}{_I_DO_NOT_WANT} (?P<about>{words.DETAIL}) (?:to be )?(?:{KEPT}|(?:in|on) {MEMORY}){_ENDS}"),
)


def _asked_in_the_passive(turn: str) -> Request | None:
    found = next(filter(None, (passive.search(turn) for passive in _PASSIVES)), None)
    return found and _asked_by(Order("forget", "", found["about"], "", "", "", of_memory=True))


_FOREIGN = _pattern(
    rf"{_CLAUSE}(?:{words.FOREIGN_PLEASE},? ?)?"
    rf"(?:{words.FOREIGN_FORGET_THAT}|{words.FOREIGN_WHAT_I_SAID}(?: {words.FOREIGN_ON} (?P<about>[^.,!?\n]+?))?)"
    rf"(?: {words.FOREIGN_VERB_LAST})?(?:,? {words.FOREIGN_PLEASE})?[.!?]*$"
)


def _asked_in_another_language(turn: str) -> Request | None:
    found = _FOREIGN.search(turn)
    return found and Request("forget", found["about"])
