"""The English wordings of a standing constraint that no topic's cue words show, and of asking what is known."""

import re

from memoryapp.text.terms import any_of

_NO = r"(?:can'?t|cannot|can not|mustn'?t|must not|do(?:es)?n'?t|do(?:es)? not|never|not allowed to|unable to)"
_ANSWERS = r"(?:answers?|repl(?:y|ies)|responses?|respond|explanations?|explain)"
_ORDER = r"^(?:please,? |from now on,? )*"
# Each topic's wordings. The first that fits decides.
_WORDINGS = [
    (topic, any_of(pattern))
    for topic, pattern in (
        (
            "allergy",
            r"al[eé]rgi\w+|allergi\w+|(?:makes?|gives?|brings?|upsets?) (?:me|my|him|her|our)\b.{0,30}\b(?:swells?|rash"
            r"|ill|sick|itch\w*|hives|wheez\w+|throat|close up|stomach|migraines?|cramps)|react\w* (?:badly )?to"
            r"|sensitiv\w+ to|(?:agree|sit well) with me",
        ),
        (
            "diet",
            rf"{_NO} (?:eat|drink|have (?!an?\b|the\b|to\b|time|any|much|enough)|touch|tolerate|digest)\w*|only eats?"
            r"|(?:nobody|no one|none of us) .{0,20}eats?|avoids?|teetotal|sober|(?:dairy|nut|sugar|meat|wheat)[- ]free"
            r"|low[- ](?:salt|sodium|fat|sugar|fodmap)|lactose|muslim|jewish|hindu|jain|vegetarian\w+|vegan\w+"
            r"|no (?:meat|pork|beef|nuts|dairy|alcohol|sugar|onions|shellfish|fish|eggs)",
        ),
        (
            "access needs",
            rf"{_NO} (?:walk|drive|swim|fly|hear|see|lift|climb|kneel|read|manage|do stairs|stand for|sit for)"
            r"|(?:terrified|afraid|scared|frightened|fear) of|\w*phobi\w+|(?:sea|car|air|travel|motion)[- ]?sick\w*"
            r"|bad (?:knee|back|hip|shoulder|ankle)s?|(?:partially|visually|hearing)[- ](?:sighted|impaired)"
            r"|walk(?:s|ing)? (?:with a|stick|frame)|mobility|large print|captions|subtitles|colou?r[- ]blind",
        ),
        ("illness", r"pacemaker|suffers? from|prone to|breastfeeding|immunocompromised|\w+(?:osis|itis|aemia|emia)"),
        (
            "answer style",
            rf"{_ORDER}(?:always|never) (?:use|give|show|write|put|include|add|ask|tell|start|end|call|be|cite)"
            rf"|{_ORDER}(?:always|never) {_ANSWERS}"
            rf"|{_ORDER}(?:keep|make) (?:your |the |all |my )?{_ANSWERS}|{_ORDER}(?:answer|reply|respond|talk|speak) "
            r"(?:to )?(?:me |in |with |briefly)\w*|(?:like|want|need|prefer)s? (?:for )?you(?:r| to)"
            rf"|(?:like|want|need|prefer|hate)s? .{{0,30}}{_ANSWERS}|{_ANSWERS} (?:should|must)|{_ORDER}call me"
            r"|(?:metric|imperial) (?:units|measure\w+)|celsius|fahrenheit"
            r"|(?:british|american|uk|us) (?:spelling|english)"
            r"|jargon|(?:simple|plain) (?:words|english|language)|be (?:blunt|direct|brief|honest)|pronouns",
        ),
    )
]
# The same for ASCII in lower case. They search three times as fast without having to ignore case.
_LOWER_WORDINGS = [(topic, re.compile(wording.pattern)) for topic, wording in _WORDINGS]
# Every wording above has a word that starts with one of these, or else is near its topic in meaning.
OPENINGS = frozenset(
    """aler alér alle make give brin upse reac sens agre cant cann can must dont does don not neve unab only nobo none
    avoi teet sobe free low lact musl jewi hind jain vege vega no terr afra scar frig fear seas cars sick bad sigh impa
    walk mobi prin capt subt blin pace suff pron brea immu alwa keep answ repl resp talk spea you your expl call metr
    impe cels fahr spel engl jarg simp plai blun dire brie hone""".split()  # noqa: SIM905
)
_OUTSIDER = re.compile(
    r"(?:my|our|an?|the|user's) (?:\w+ )?(?:colleague|co-?worker|friend|neighbou?r|boss|manager|client|customer|ex"
    r"|character|patient)s?\b(?! (?:told|says|said))",
    re.IGNORECASE,
)
_KNOWN = r"(?:know|known|remember|recall|learn(?:ed|t)|stored?|saved?|got|have|noted|gathered|picked up|memori[sz]ed)"
_ASKS_FOR_ALL = re.compile(
    rf"\b(?:what|everything|all|anything|how much|things)\b.{{0,40}}\b{_KNOWN}\b.{{0,20}}\b(?:about|on|of) "
    r"(?:me|myself|the user|this user)\b(?: so far| already| now| then| exactly| please| from .{0,30}| in .{0,20})?\W*$"
    r"|\b(?:tell me (?:\w+ ){0,2}about (?:myself|me)|who am i|describe me|do you (?:know|remember) (?:me|who i am)"
    r"|what have i told you(?: about (?:myself|me))?(?: so far)?|what do you (?:remember|know)(?: so far)?"
    r"|(?:summari[sz]e|show(?: me)?|list|what(?:'?s| is)(?: in)?) (?:my|your) (?:profile|memory|memories)"
    r"(?: of me)?)\W*$"
    r"|qu[eé] (?:sabes|recuerdas) (?:de|sobre) m[ií]\W*$|que sais-tu (?:de|sur) moi|was wei(?:ß|ss)t du über mich"
    r"|o que (?:você )?sabes? sobre mim|cosa sai di me|что ты (?:знаешь|помнишь) обо мне"
    r"|你(?:知道|记得|了解)(?:关于)?我的?(?:什么|哪些|多少)",
    re.IGNORECASE,
)


def worded_as(text: str) -> str | None:
    """Return the topic of the constraint that the text is worded as, if any."""
    text = text.replace("\u2019", "'")
    text, wordings = (text.lower(), _LOWER_WORDINGS) if text.isascii() else (text, _WORDINGS)
    for topic, wording in wordings:
        if wording.search(text):
            return topic
    return None


def is_of_an_outsider(text: str) -> bool:
    """Tell whether it opens with someone outside the family, whose diet binds none of the person's meals."""
    return _OUTSIDER.match(text) is not None


def asks_for_everything(query: str) -> bool:
    """Tell "What do you know about me?", in its usual wordings."""
    return len(query) < 200 and _ASKS_FOR_ALL.search(query.replace("\u2019", "'")) is not None
