"""Finds what qualifies a statement in English text. A heuristic: it goes by the words that introduce each."""

import re
from collections.abc import Iterator
from enum import Enum

from memoryapp.text.terms import any_of

_NUMBER = (
    r"(?:\d|(?:an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fourteen|fifteen|twenty|thirty"
    r"|forty|fifty|sixty|ninety|half)\b)"
)
_CONDITIONS = (
    r"(?:only |even |except )?if|unless|(?:provided|providing) (?:that|i|you|he|she|we|they|it|there)"
    r"|(?<=, )(?:provided|providing|once|when|pending)|(?:as|so) long as|on (?:the )?condition|assuming|subject to"
    r"|depending on|depends on|(?:contingent|conditional) (?:on|upon)|in case|whenever|weather permitting"
)
_ENDS = r"(?:not )?(?:until|till)|not (?:before|after|yet)"
_EXCEPTIONS = r"except|excluding|apart from|other than|(?<!not )(?<!the )(?<!my )(?<!an )only"
_MAXIMA = rf"at most|no (?:more|later) than|(?:within|up to)(?= (?:the next )?[$£€]?{_NUMBER})"
_MINIMA = r"at least|no (?:less|fewer|earlier) than"
_OCCASIONS = (
    r"for now|for the time being|for the moment|temporarily"
    r"|(?:just )?for this (?:case|project|trip|order|ticket|week|month|time)"
)
_HEDGES = (
    r"maybe|perhaps|probably|possibly|presumably|apparently|allegedly|reportedly|supposedly|tentative(?:ly)?"
    r"|provisional(?:ly)?|(?:un)?likely|unconfirmed|might|(?-i:may)(?! \d)(?<!in may)|(?:seem|appear)(?:s|ed)? to"
    r"|i (?:think|believe|guess|suspect|suppose)|not (?:sure|certain)|unsure|as far as i know|approximately|roughly"
    r"|usually|sometimes"
)
# Punctuation inside a number, a time or an address ends nothing.
_CLAUSE_END = re.compile(r"[.,;:!?](?=[\s\"'\u201d\u2019]|$)|[\n()\u2014。\uff0c]|\s(?:-|\u2013|but|then)\s")

_REPORTS = (
    r"says?|said|tells?|told|claim(?:s|ed)|reckons|thinks|believes|insist(?:s|ed)|mention(?:s|ed)|reported"
    r"|suggest(?:s|ed)|estimate[sd]|suspects|alleges"
)
_ATTRIBUTIONS = rf"(?<!\bi )(?<!\bwe )(?<!\bto )(?<!'d )(?<!that )(?:{_REPORTS})|according to|heard|rumou?r"
_REQUESTS = (
    r"(?:'d|would) (?:like|love|prefer) to|want(?:s|ed)? to|hop(?:e|es|ed|ing)|ask(?:s|ed|ing)|request(?:s|ed|ing)"
    r"|(?:plan(?:s|ning)?|aim(?:s|ing)?|intend(?:s|ing)?|try|trying) to|thinking (?:of|about)|considering"
    r"|propos(?:e|es|ed)|applied (?:for|to)|wish"
)
_NEGATIONS = r"not(?! only| sure| certain)|no(?![,.!]| more than| later than)|never|cannot|\w{1,6}n't|dont|cant|neither"
# The judge tends to read past these two kinds.
_BYGONES = (
    r"(?<!'m )(?<!am )(?<!is )(?<!are )(?<!get )(?<!got )used to|former(?:ly)?|previously|(?:i|we) (?:was|were) an?"
)
_FICTIONS = (
    r"pretend\w*|imagin(?:e|ing)|(?<!i )suppose|role-?play\w*|hypothetical\w*|translate|joking|kidding|dream(?:t|ed)"
    r"|in (?:my|our|the|this|a) (?:\S+ )?(?:dream|novel|story|game|script)"
    r"|(?:i|we)(?:'d| would)(?! like| love| prefer| rather| say| better)"
)


class Qualifier(Enum):
    """A kind of qualification: the words that state it, further words with which a retelling keeps it, and Chinese."""

    CONDITION = (
        _CONDITIONS,
        r"provided|providing|when|once|pending|after|should|requires?|needs?|depend\w*|conditional\w*"
        r"|whether|only|except",
        "如果|除非|只要|假如|要是|前提",
    )
    END = (_ENDS, r"through|before|after|by|from|up to|end\w*|expir\w+|yet|pending|awaiting|not", "直到|为止")
    EXCEPTION = (_EXCEPTIONS, r"but|not|just|solely|exclu\w+|besides|aside|save|limited|restricted|unless", "除了|仅")
    MAXIMUM = (
        _MAXIMA,
        r"max\w*|cap\w*|limit\w*|under|or (?:less|fewer)|by|in|for|inside|expir\w+|window|deadline",
        "以内|之内|天内|最多",
    )
    MINIMUM = (_MINIMA, r"min(?:imum)?|over|or more|more than|from|needs?|requires?", "至少")
    OCCASION = (
        _OCCASIONS + r"|this (?:time|once)",
        r"temporar\w+|currently|at present|at the moment|this|one-off|only",
        "暂时",
    )
    HEDGE = (
        _HEDGES,
        r"thinks?|believes?|suspects?|guess\w*|expect\w*|could|possib\w+|uncertain|seems?|appears?|consider\w+|about"
        r"|around|often|generally|typically|normally|mostly|tends?|occasionally|estimat\w+|(?<!\w )may(?= [a-z])",
        "可能|也许|大概|或许|好像",
    )
    NEGATION = (
        _NEGATIONS,
        r"without|none|nor|nobody|nothing|avoid\w*|dislikes?|hates?|stopped|quit|gave up|refus\w+|declin\w+|lacks?|free"
        r"|un(?!til|less|der|i)\w{4,}|fail\w*|rules? out|ruled out|former\w*|used to|left|rejected|denied|yet to",
        "不(?![错过])|没",
    )
    ATTRIBUTION = (
        _ATTRIBUTIONS,
        r"per|reports?|reportedly|allegedly|apparently|feels?|felt|stat(?:es|ed)|view|opinion|complain\w+|describe[sd]"
        r"|considers|finds|accus\w+|advi[sc]\w+|claim|estimate",
        "听说|据说|认为|觉得|说",
    )
    REQUEST = (
        _REQUESTS,
        r"wants?|ask|request|prefer\w*|wish\w+|plan\w*|intend\w*|aims?|goal|interested|wonder\w*|whether|suggest\w*"
        r"|seek\w*|considers|may|might|would like|needs?|looking|application|proposal",
        "想|希望|打算|请求|问",
    )
    PAST = (_BYGONES, r"was|were|had|did|once|ex|old|past|previous|before|ago|no longer|\w{2,}ed|\w+ght", "以前|曾经")
    UNREAL = (
        _FICTIONS,
        r"would|could|if|dream\w*|fiction\w*|novel|story|game|character|jok\w+|ask\w*|want\w*",
        "假装|翻译",
    )

    def __init__(self, openers: str, paraphrases: str, chinese: str) -> None:
        self.opener = any_of(openers, chinese)
        self._keeper = any_of(f"{openers}|{paraphrases}", chinese)

    def stated_in(self, text: str) -> bool:
        return bool(self.opener.search(text))

    def kept_in(self, retelling: str) -> bool:
        return bool(self._keeper.search(retelling))

    def find(self, text: str) -> Iterator[tuple[str, str]]:
        """Yield each qualification of this kind, as the words that open it and the rest of its clause."""
        at = 0
        while opener := self.opener.search(text, at):
            end = _CLAUSE_END.search(text, opener.end())
            at = end.start() if end else len(text)
            yield opener[0], text[opener.end() : at]
