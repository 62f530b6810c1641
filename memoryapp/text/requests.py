"""Recognises a person asking, in a chat, that something not be remembered or be forgotten."""

import re
from typing import Literal, NamedTuple

from memoryapp.text.sentences import sentence_spans


class Request(NamedTuple):
    """`about` describes what to forget. With none, it is the person's turn before."""

    action: Literal["not_remembered", "forget"]
    about: str | None = None


# Most turns have none of these, and cost one search.
_HINT = re.compile(
    r"forg[eo]t|rememb|memor|record|sav|stor|keep|log|note|retain|eras|delet|wip|remov|scra|strike|purge|between|priva"
    r"|confiden|disregard|unlearn|never (?:said|told|mentioned)|didn.?t (?:say|tell|hear|mention)|take (?:that|it) back"
    r"|bring|mention|drop|clear|get rid|hold on|hang on|olvid|recuerd|guard|oubli|retien|enregistr|vergiss|merk"
    r"|speicher"
    r"|esque[cç]|dimentic|забудь|запомин|忘|记|記",
    re.IGNORECASE,
)
# Words that are someone else's, or a text to work on: code, a quoted line, a passage in quotation marks.
_PASTED = re.compile(
    r"```.*?(?:```|\Z)|^[ \t]*>.*?$|\"[^\"]{8,}\"|“[^”]{8,}”|(?<!\w)'[^'\n]{12,}'(?!\w)", re.DOTALL | re.MULTILINE
)
_HANDED_OVER = re.compile(
    r"\b(?:translate|proofread|summari[sz]e|rewrite|rephrase|edit|correct|improve|analy[sz]e|e-?mail|message|text"
    r"|lyrics"
    r"|letter|note|poem|script|story|wrote|writes|says|said|reads|sent me|pasted?|below|following"
    r"|this)\b[^:\n]{0,60}:\s*(?:\n|$)"
    r"|^\W*(?:(?:can|could) you |please )?(?:translate|proofread|summari[sz]e|rewrite|rephrase|write|draft"
    r"|compose)\b[^:\n]{0,80}:",
    re.IGNORECASE,
)
_LONGEST = 4000

_FILLER = (
    r"(?:(?:oh|ok(?:ay)?|hey|hi|hmm+|um+|so|and|but|also|actually|wait|sorry|no|yes|well|now|btw|by the way|oops"
    r"|ugh|again"
    r"|on second thoughts?|one more thing|anyway|seriously|right|look|listen|please|pls|plz|kindly|just"
    r"|then)\b[\s,.!:-]*)*"
)
_POLITE = (
    r"(?:(?:can|could|would|will) (?:you|u)(?: mind)? |(?:i'?d|i would) (?:really )?(?:like|prefer|love|rather"
    r"|appreciate it)(?: it)?(?: if| that| for)? you(?:'d| would| could)? (?:to )?"
    r"|i (?:want|need) you to |you (?:can|should|must|need to) |(?:feel free|make sure|be sure|time) to "
    r"|make sure you |do me a favou?r and |go ahead and |let'?s )?"
    r"(?:(?:please|pls|just|kindly|also|completely|permanently|totally|maybe) )*"
)
_ASKING = rf"(?:^|(?<=[,;:(—])|(?<= - )|(?<= but )|(?<= and )|(?<= so )|(?=\bplease\b))\s*{_FILLER}{_POLITE}"
_MEMORY = r"(?:your |the |my |long[- ]term )*(?:memory|memories|records?|notes|history|profile|database|logs?)"
_THIS = (
    r"(?:any of |all of |all )?(?:(?:this|that)(?: (?:next |last )?(?:one|bit|part|message|detail|info"
    r"|information|fact|question|conversation|chat))?"
    r"|it|these details|the following|what follows|what i(?:'m| am) (?:about|going) to (?:say|tell you|share)"
    r"|anything (?:i say )?(?:here|in this message))"
)
_ENDS = (
    r"(?=\s*(?:$|[,.;:!?)(—-]|(?:but|please|pls|though|ok|okay|anywhere|about me|at all|for (?:later|next time"
    r"|the future|future \w+)|long[- ]term|afterwards|either|thanks|down|i|my|because|as)\b|(?:to|in|into|on) "
    r"(?:file|MEMORY)))"
)
_ENDS = _ENDS.replace("MEMORY", _MEMORY)
_DONT = (
    r"(?:do not|don'?t|never|not|didn'?t|no need to|there'?s no need to|you (?:don'?t|do not) (?:need|have) to|i "
    r"(?:don'?t|do not) want you (?:to )?|you (?:mustn'?t|shouldn'?t|needn'?t)|avoid)"
)
_KEEP = (
    r"(?:remember|memori[sz]|sav|stor|record|log|keep|retain|note|hold on ?to|hang on to|make a note of|keep a "
    r"(?:record|note) of|write)(?:e|ing|ging)?"
)
_NOT_REMEMBERED = re.compile(
    rf"{_ASKING}(?:{_DONT} ?(?:ever |need to )?(?:{_KEEP}(?: or {_KEEP})? {_THIS}{_ENDS}|(?:add|put"
    rf"|commit) {_THIS} (?:to|in|into) {_MEMORY})"
    rf"|(?:keep|leave) {_THIS} (?:(?:out of|off) {_MEMORY}|(?:just |strictly )?between (?:us|you and me)|private"
    rf"|confidential|to yourself){_ENDS}"
    rf"|(?:(?:this|that|it)(?: one| bit| next bit| part)?(?: is|'s| stays) )?(?:strictly |just |totally )?"
    rf"(?:off[- ]the[- ]record|not for {_MEMORY}|not to be (?:remembered|saved|stored|recorded|kept)){_ENDS}"
    rf"|(?:i (?:don'?t|do not) want|i'?d rather not have) {_THIS} (?:to be )?(?:remembered|saved|stored|recorded"
    rf"|kept|logged|(?:in|on) {_MEMORY})"
    rf"|{_THIS} (?:shouldn'?t|should not|mustn'?t|must not) (?:be (?:remembered|saved|stored|recorded|kept|logged)"
    rf"|go (?:in|into|on) {_MEMORY})"
    rf"|forget {_THIS} (?:after(?:wards)?|once|as soon as|when)\b"
    rf"|(?:do not|don'?t) (?:remember|save|store|record) (?:that|the fact that) (?:i|my|we)\b"
    r"|no (?:lo )?(?:recuerdes|guardes)(?: esto)?|ne (?:retiens|retenez|m[ée]morise|enregistre)z? pas|n'enregistre pas"
    r"|(?:merke? dir|speichere?) (?:das|dies) nicht|не запоминай)|(?:不要|别|別)(?:记住|記住|保存|记录)",
    re.IGNORECASE,
)
_TOLD = (
    r"(?:i(?:'ve| have)? (?:just |ever |already )?(?:said|told you|mentioned|wrote|shared|typed|asked)|we"
    r"(?:'ve)? (?:just )?(?:discussed|talked|said)|you(?:'ve| have)? ?(?:know|remember|saved|stored|learn(?:ed|t)"
    r"|got|have))"
)
_WHEN = (
    r"(?: (?:to you|with you|earlier|before|yesterday|today|last \w+|just now|a (?:moment|minute|second) ago"
    r"|there|so far))*"
)
_ON = r"(?:about|regarding|concerning|on|of|re|related to|to do with)"
_WHAT_WAS_SAID = (
    rf"(?:about )?(?:(?:what(?:ever)?|everything|anything|all|the (?:things?|stuff|bit|part))"
    rf"(?: that)? {_TOLD}{_WHEN}|(?:that )?{_TOLD}(?: anything)?{_WHEN})"
)
_ANY_TRACE = (
    rf"(?:everything|anything|(?:all|any|every|the|that|your|all your)(?: the)? (?:memory|memories|mentions?"
    rf"|references?|records?|traces?|details?|info(?:rmation)?|notes?|stuff|bit|part|thing)) (?:{_ON}|to)"
)
_OUT_OF_MEMORY = rf" (?:from|out of|off) {_MEMORY}\b.*"
_FORGET = r"(?:forget(?:ting)?|unlearn|stop remembering|no longer remember)"
_DELETE = r"(?:erase|delete|wipe|remove|purge|scrub|strike|scratch|scrap|clear|drop|disregard|get rid of|take)"
_THAT = (
    r"(?:about )?(?:all (?:of )?)?(?:that|this|(?:that|the|my) (?:last|previous) (?:bit|part|thing|message|one"
    r"|remark|comment)|that (?:bit|part))"
)
_DONE = (
    r"(?=\W*(?:$|please|pls|thanks|thank you|ok(?:ay)?\b|will you|would you|for me|for good|entirely|completely"
    r"|actually|it (?:was|is)n?\b|it's|i (?:shouldn't|didn't|was|don't)|that was))"
)
_FORGET_THAT = re.compile(
    rf"{_ASKING}(?:(?:{_FORGET}|{_DELETE}) {_WHAT_WAS_SAID}(?: (?:that|this|it|anything|any of that))?{_DONE}"
    rf"|(?:{_FORGET}|erase|strike|unsay) {_THAT}{_DONE}|{_DELETE} (?:{_THAT}|it){_OUT_OF_MEMORY}"
    rf"|pretend (?:that )?(?:i (?:never|didn'?t) (?:said|say|told you|tell you|mentioned|mention)|you (?:never"
    rf"|didn'?t) hear(?:d)?) (?:that|this|it|anything){_DONE}"
    r"|(?:olv[ií]da(?:te de)? eso|olvida lo que (?:te )?dije|oublie (?:[çc]a|ce que j'ai dit)|vergiss das"
    r"|забудь это)\W*$)|(?:忘掉|忘记)(?:刚才|这个|那个)",
    re.IGNORECASE,
)
_ABOUT = r"(?P<about>\S.*)"
_FORGET_ABOUT = [
    re.compile(_ASKING + pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:{_FORGET}|{_DELETE}) {_WHAT_WAS_SAID}(?: {_ON})? {_ABOUT}",
        rf"(?:{_FORGET}|{_DELETE}) (?P<about>\S.*?){_OUT_OF_MEMORY}",
        rf"(?:{_FORGET}|erase|wipe|purge) {_ANY_TRACE} {_ABOUT}",
        (
            rf"{_DELETE} (?:everything|anything|(?:all|any|the|your|all your) (?:memory"
            rf"|memories)) {_ON} (?P<about>(?:my|me|(?-i:[A-Z]))\w*.*)"
        ),
        (
            rf"{_FORGET} (?:about )?(?:the fact )?(?:(?P<about>(?:that|where|who|how old) (?:i|i'm|i've|my|we"
            rf"|(?-i:[A-Z]\w+))\b.*))"
        ),
        rf"{_FORGET} (?:all )?(?:about )?(?P<about>(?:my|our|i|i'm|(?-i:[A-Z][a-z]+))\b.*)",
        (
            rf"pretend (?:that )?i (?:never|didn'?t) (?:said|say|told you|tell you|mentioned|mention)"
            rf"(?: anything)?(?: {_ON})? {_ABOUT}"
        ),
        (
            rf"(?:i (?:don'?t|do not|no longer) want you (?:to (?:remember|know|keep|store)|remembering|knowing"
            rf"|keeping|storing)|(?:do not|don'?t|didn'?t|not) remember) (?:anything )?(?:{_ON} )?(?P<about>(?:my"
            rf"|that|what|where|(?-i:[A-Z]))\w*.*)"
        ),
        (
            rf"i (?:want|would like|'d like) (?P<about>\S.*?) (?:forgotten|(?:erased|deleted|removed"
            rf"|wiped){_OUT_OF_MEMORY})"
        ),
        (
            rf"(?:olvida (?:lo que (?:te )?dije|todo) (?:sobre|de)|oublie (?:ce que j[e'].{{1,8}} dit|tout) sur"
            rf"|vergiss,? (?:was ich|alles) über|забудь,? (?:что я \w+|вс[её]) (?:о|об|про)) {_ABOUT}"
        ),
    )
]
# The request ends where its reason, or the next request, begins.
_TAIL = re.compile(
    (
        rf"(?:[,;:!?—]| - |\.(?:\s|$)| (?:please|pls|thanks|thank you|because|as it|since|for good|for me|entirely"
        rf"|completely|any ?more|earlier|yesterday|and (?:give|tell|show|help|write|just|then|never|don't|let))\b"
        rf"|{_OUT_OF_MEMORY}).*"
    ),
    re.IGNORECASE | re.DOTALL,
)
# These set a subject aside for now, or speak of a task, and ask nothing of memory.
_NOT_OF_MEMORY = re.compile(
    r"\b(?:instead|for (?:now|a (?:moment|minute|second|sec|bit|while))|for (?:the moment|today|tonight|this one)"
    r"|instructions?|prompts?"
    r"|(?:from|in) (?:the|this|my) (?:draft|essay|text|list|code|file|document|letter|e-?mail|cv|table|slide"
    r"|summary|paragraph|story))\b",
    re.IGNORECASE,
)
_ONLY_POINTS = re.compile(rf"(?:{_THIS}|{_THAT}|anything|everything)\W*", re.IGNORECASE)


def request_in(text: str) -> Request | None:
    """Return what a person's turn asks of memory, if anything. Pasted and quoted words ask nothing."""
    if not _HINT.search(text):
        return None
    own = _PASTED.sub(" ", text).replace("’", "'")
    if handed := _HANDED_OVER.search(own[:_LONGEST]):
        own = own[: handed.end()]
    # In a long turn, the person's own words are at its start or its end.
    own = own if len(own) <= _LONGEST else f"{own[:400]}\n{own[-400:]}"
    said = [" ".join(own[start:end].split())[:500] for start, end in sentence_spans(own)]
    for sentence in said:
        if found := _NOT_REMEMBERED.search(sentence):
            # With nothing else in the turn, "don't remember that" can only point back.
            rest = " ".join(said).replace(sentence, sentence[: found.start()] + sentence[found.end() :])
            return Request(
                "forget"
                if len(rest.split()) < 3 and rest.isascii() and "that" in found[0].lower()
                else "not_remembered"
            )
    for sentence in (sentence for sentence in said if not _NOT_OF_MEMORY.search(sentence)):
        if _FORGET_THAT.search(sentence):
            return Request("forget")
        for found in filter(None, (pattern.search(sentence) for pattern in _FORGET_ABOUT)):
            if about := _TAIL.sub("", found["about"]).strip():
                return Request("forget", None if _ONLY_POINTS.fullmatch(about) else about)
    return None
