"""The words in which people ask something of memory, as parts of patterns. `requests.py` puts them together."""

import re


def either(*phrases: str) -> str:
    """Join patterns as alternatives. One phrase may list several, parted by a bar."""
    return f"(?:{'|'.join(phrases)})"


def _slips(word: str) -> set[str]:
    """Spell a word with a letter dropped, doubled or swapped with the next."""
    cuts = [(word[:at], word[at], word[at + 1 :]) for at in range(1, len(word))]
    return {
        slip
        for before, letter, after in cuts
        for slip in (before + after, before + letter * 2 + after, before + after[:1] + letter + after[1:])
    }


SPELLINGS = {slip: word for word in ("forget", "remember", "memory", "delete") for slip in _slips(word) - {"forge"}}
SHORTHAND = {
    "u": "you",
    "ur": "your",
    "pls": "please",
    "plz": "please",
    "abt": "about",
    "wat": "what",
    "wut": "what",
    "dont": "do not",
    "don't": "do not",
    "didnt": "did not",
    "didn't": "did not",
    "im": "I'm",
    "shouldn't": "should not",
    "shouldnt": "should not",
    "mustn't": "must not",
    "needn't": "need not",
}

# Most turns have none of these, and cost one search.
HINT = re.compile(
    r"forg[eo]t|rememb|memor|record|sav|stor|keep|kept|log|note|retain|eras|delet|wip|remov|scra|scrub|strike|purge"
    r"|between|disregard|unlearn|unsay|pretend|take th|take it|drop|clear|get rid|hold on|hang on|write|know|profile"
    r"|ignore|never ?mind|retract|take back"
    r"|olv[ií]d|recuerd|guard|oubli|retien|reten|mémoris|enregistr|vergiss|vergeet|merk|speicher|onthoud|bewaar"
    r"|esque[cç]|lembr|salv|ricord|dimentic|забудь|запомин|忘|记|記|保存",
    re.IGNORECASE,
)

# What leads up to an order.
FILLER = either(
    "oh|ok(?:ay)?|hey|hi|hm+|um+|so|and|but|also|actually|wait|sorry|no|yes|yeah|well|now|btw|fyi|by the way|oops|ugh",
    "lol|haha|again|on second thoughts?|one more thing|anyway|seriously|right|look|listen|just|then|thanks",
)
ASKING = either(
    "(?:can|could|would|will) you(?: mind)?|is it possible (?:for you )?to|i ask (?:that you|you to)",
    "(?:i'?d|i would) (?:really )?(?:like|prefer|love|rather|appreciate)(?: it)?(?: if| that| for)? "
    "you(?:'d| would| could)?(?: to)?",
    "i (?:want|need) you to|you (?:can|may|should|must|need to)|(?:feel free|make sure|be sure|try) to|make sure you",
    "do me a favou?r and|go ahead and|please|kindly",
)
ADVERB = either("just|also|completely|permanently|totally|maybe|now|let'?s|try|time to")

# The verbs.
DO_NOT = either(
    "do not(?: you dare| ever| bother)?|never|not(?: to)?|avoid|without|stop|no longer",
    "(?:there'?s |there is )?no (?:need|reason) to|you (?:do not (?:need|have) to|need not)",
    "i (?:do not|no longer) want you(?: to)?",
)
KEEP = either(
    "(?:keep|keeping|make|making|take) (?:a |any )?(?:record|note)s? of|hold(?:ing)? on ?to|hang on to",
    "(?:remember|memori[sz]|sav|stor|record|log|keep|retain|not|writ)(?:e|ing|ging)?",
)
PUT = either("add|put|commit")
KEPT = either("remembered|memori[sz]ed|saved|stored|recorded|kept|logged|retained")
FORGET = either("forget(?:ting)?|unlearn|unremember|unsay")
# These are seldom said of a draft, as the milder ones are.
ERASE = either("erase|wipe|purge|scrub|strike")
DELETE = either("(?:delet|remov|eras)(?:e|ing)|scratch|scrap|clear|drop|disregard|get rid of|take")

# Their objects.
MEMORY = either("(?:your |the |my |long[- ]term )*(?:memory|memories|records?|notes|history|profile|database|logs?)")
_PIECE = either("one|bit|part|thing|stuff|message|details?|info|information|fact|question|remark|comment")
THIS = "(?:any of |all of |all )?" + either(
    f"(?:this|that|these|the next|my next)(?: next| last)?(?: {_PIECE}| conversation| chat)?|it|the following",
    "what follows|what i(?:'m| am) (?:about|going) to (?:say|tell you|share)",
    "(?:what|anything) i say(?: here| next| now)?|anything (?:here|in this message)|that i asked(?: this| that)?",
)
THAT = "(?:all (?:of )?)?" + either(f"that(?: {_PIECE})?|this")
LAST_TURN = f"(?:that|the|my) (?:last|previous) {_PIECE}(?: i (?:said|sent|wrote))?"
TOLD = either(
    "i(?:'ve| have)? (?:just |ever |already )?(?:said|told you|mentioned|wrote|shared|typed|asked)",
    "we(?:'ve)? (?:just )?(?:discussed|talked|said)",
    "you(?:'ve| have)? ?(?:know|remember|saved|stored|learn(?:ed|t)|got|have|hold)",
)
WHEN = either(r"to you|with you|earlier|before|yesterday|today|last \w+|just now|an? \w+ ago|there|so far")
ON = either("about|regarding|concerning|on|of|re|related to|relating to|to do with|that says")
AMOUNT = either("all(?: of)?(?: the| that| your)?|any|every|the|that|your|our")
# These are the assistant's, where a "part" or a "mention" may be a draft's.
RECOLLECTION = either("memory|memories|conversations?|chats?|facts?")
TRACE = either("mentions?|references?|records?|traces?|details?|info|information|data|notes?|stuff|bit|part|things?")

# What is known of a person, where "my changes" or "my seat" is a thing in a task.
DETAIL = "(?:my|our) (?:[\\w'-]+ ){0,2}?" + either(
    "salary|income|earnings|wages?|pay|debts?|savings|finances|credit score|address|location|post ?code|whereabouts",
    "(?:phone|mobile|passport|account) number|(?:sur)?name|age|birthday|date of birth|weight|height",
    "diagnosis|condition|illness|medications?|meds|prescriptions?|health|pregnancy",
    "(?:medical|criminal) (?:history|record)",
    "religion|politics|sexuality|orientation|gender|ethnicity|nationality|(?:immigration|relationship|marital) status",
    "employer|workplace|(?:personal|medical|health|financial|contact) (?:details|info|information|data)",
)

# Whole requests in other languages: Spanish, Portuguese, French, Italian, German, Dutch, Russian and Chinese.
FOREIGN_KEEP_OUT = either(
    "no (?:lo (?:recuerdes|guardes)|(?:recuerdes|guardes|memorices) es[t]?o)",
    "não (?:guarde|salve|memorize|(?:se )?lembre) d?is[st]o",
    "(?:ne (?:retiens|retenez|m[ée]morisez?)|n'enregistrez?) pas",
    "non (?:memorizzare|salvare|ricordare) (?:questo|ciò)",
    "(?:merke? dir|speichere?) (?:das|dies) (?:bitte )?nicht",
    "(?:onthoud|bewaar) (?:dit|dat) niet",
    "не запоминай",
    "(?:不要|别|別)(?:记住|記住|保存|记录)",
)
FOREIGN_WHAT_I_SAID = either(
    "olvida lo que (?:te )?(?:dije|he dicho|conté|acabo de decir(?:te)?)",
    "esque[cç][ae] o que (?:eu )?(?:te )?(?:disse|falei|acabei de dizer)",
    "oubliez? ce que (?:j'ai dit|je (?:t'|vous )ai dit|je viens de (?:te )?dire)",
    "dimentica (?:quello|ciò) che (?:ti )?ho (?:appena )?detto",
    "vergiss,? was ich(?: dir)?(?: gerade| eben)?",
    "vergeet wat ik(?: net)?",
    r"забудь,? что я \w+",
    "olvida todo|esque[cç][ae] tudo|oubliez? tout|dimentica tutto|vergiss alles|vergeet alles|забудь вс[её]",
)
FOREIGN_ON = either("sobre(?: [oa])?|de|sur|à propos de|su|di|über|over|об?|про")
FOREIGN_VERB_LAST = either("(?:gesagt|erzählt) habe|zei|(?:heb )?gezegd(?: heb)?")
FOREIGN_FORGET_THAT = either(
    "olv[ií]da(?:te de)? eso|esque[cç][ae] isso|oubliez? [çc]a|dimentica questo|vergiss das(?: bitte| wieder)*",
    "vergeet dat|забудь это|(?:忘掉|忘记)(?:刚才|这个|那个).*",
)
FOREIGN_PLEASE = either("por favor|s'il te pla[iî]t|per favore|bitte|alsjeblieft|пожалуйста|请")
