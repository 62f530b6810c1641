"""Tells which words of a turn the person says as themselves: not pasted, quoted, supposed or played."""

import re
from collections.abc import Iterator

from memoryapp.text import spans
from memoryapp.text.spans import Span

_FENCED = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(
    r"\"[^\"]{1,4000}\"|“[^“”]{1,4000}”|«[^«»]{1,4000}»|„[^„“]{1,4000}“|「[^「」]{1,4000}」|`[^`\n]{1,400}`"
    r"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){8,600}'(?!\w)"
)
# Without one of these, words in quotation marks are a title or a nickname.
_SPEECH = re.compile(r"\b(?:i|im|my|we|our|you|always|never)\b|[.!?] |[^\x00-\u024f\u2000-\u206f]", re.IGNORECASE)
_LABELS = (
    r"(?i:update|correction|note|fyi|context|background|ps|also|reminder|edit|btw|important|question|fact|news|remember"
    r"|rule|preference|me|problem|confession|disclaimer|warning|ok|okay|so|well|actually|sorry|hi|hey|oh|anyway|info)"
)
_NOT_PROSE = re.compile(
    r"^(?:[ \t]{0,40}(?:def |class \w+[:(]|import \w|from \S+ import|(?:const|let|var) \w+ =|SELECT |INSERT |//|/\*|\$ "
    r"|<\w+[ >]|[{\[]\s?\"|[\w.]{1,60} ?= ?\S|print\(|Traceback|\[?\d{4}-\d\d-\d\d[ T]\d|\[\d\d?[:/]\d\d)[^\n]*"
    rf"|[^\n]*(?:[{{}}]|\);)[ \t]?$|(?!{_LABELS}:)[A-Z][a-z]+: (?i:i|im|my|we|our|hi|hey)\b[^\n]*)",
    re.MULTILINE,
)
_REWORD = (
    r"translate|proof-?read|summari[sz]e|rewrite|rephrase|paraphrase|reword|tradu[cizr]\w*|übersetze?|переведи|corrige"
)
_WORK = (
    rf"{_REWORD}|edit|correct|fix|improve|polish|shorten|analy[sz]e|review|critique|check(?! this out)|grade|rate"
    r"|continue|complete|(?:reply|respond) to|tidy|format|classify|extract|repeat|explain|make (?:this|it)|feedback"
    r"|think of|thoughts on|write|draft"
)
_TEXT = (
    r"e-?mail|message|text|lyrics|song|letter|poem|script|story|essay|article|post|tweet|review|paragraph|sentence"
    r"|passage|excerpt|transcript|quote|bio|cv|resume|draft|comment|line|dialogue|example|template|chapter|ad"
)
_HANDED_OVER = re.compile(
    rf"\b(?:{_WORK}|{_TEXT}|wrote|writes|says|said|reads|texted|sent|posted|told me|asked|pasted?)\b"
    r"[^:\n.!?]{0,80}\??:(?!\d|//)|(?:翻译|润色|总结|修改)[^:\uff1a\n]{0,20}[:\uff1a]"
    rf"|\b(?:(?:{_REWORD}) (?:this|these|the following)|(?:is|does) (?:this|the following) (?:{_TEXT}))\b"
    r"[^\n.!?]{0,80}[.!?\n]"
    rf"|\b(?:(?:{_WORK}) (?:this|these|the following|(?:my|the|an?) (?:\w+ )?(?:{_TEXT}))"
    rf"|(?:here(?:'s| is)|below is|got|received|found) (?:\w+ ){{1,3}}(?:{_TEXT}))\b[^\n]{{0,80}}\n",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    rf"\b(?:{_WORK})\b[^\n.!?]{{0,30}}\babove\b|\n[^\n]{{0,30}}\b(?:{_REWORD}) (?:this|that|it)\b[^\n]{{0,60}}\Z",
    re.IGNORECASE,
)
_LETTER = re.compile(
    r"^(?:Dear [^\n]{2,40}[,:]|(?:From|Subject|To): |To whom it may concern|-+ ?(?:Forwarded|Original)"
    r"|(?:Hi|Hello) (?!there)\w+,\n(?=(?s:.{0,4000})\n(?:Best|Regards|Kind regards|Sincerely|Yours)\b))",
    re.MULTILINE,
)
_ASKS_FOR_TEXT = re.compile(
    rf"\bpaste\b|\b(?:send|share|show)(?: me| over)? (?:the|your) (?:\w+ )?(?:{_TEXT})\b", re.IGNORECASE
)
_OPENING = r"(?:^|(?<=[.!?,:;\n])|\b(?:now|ok|okay|please|just|and|so|but|you|you to|let'?s|let us)\b) ?"
_PLAY = re.compile(
    r"\b(?:let'?s|let us|can we|could we|shall we|want to|wanna|like to|time to|start|begin|this is)"
    r" (?:\w+ ){0,3}(?:role[- ]?play|rp\b|improv\b|mock interview|text adventure)"
    rf"|{_OPENING}(?:role[- ]?play(?: as|:| with| time)|pretend (?:that |to be )?(?:i|we|you|to|an?|my)\b)"
    r"|\b(?:let'?s|can we) play (?:d&d|dnd|dungeons|pretend|a (?:\w+ )?game (?:where|in which))"
    r"|\b(?:stay|remain|back|get) in(?:to)? character|\bmy character(?: is|'s)|\bi(?:'ll| will) (?:be|play) the \w+[.,]"
    r"|\byou(?:'re| are|'ll be| will be| be| play) (?:an?|the|my) [^.!?\n]{2,40}\bi(?:'m| am|'ll be| will be|'ll play"
    r"| play) (?:the|your|an? (?:customer|patient|candidate|student|guest|tourist))\b"
    r"|\b(?:for|in) (?:this|our) (?:game|scene|scenario|role[- ]?play|campaign)\b|^\*\w+s [^*\n]{2,60}\*"
    r"|\bi(?:'m| am) playing (?:an?|the) [^.!?\n]{2,40} in this\b"
    r"|juego de rol|jeu de rôle|rollenspiel|ролев\w+ игр|角色扮演|假装",
    re.IGNORECASE,
)
_PLAY_ENDS = re.compile(
    r"\b(?:out of character|ooc|break(?:ing)? character|in real life|irl|back to (?:reality|real life|normal)"
    r"|(?:stop|end|quit|exit|enough|done|finished|no more)(?: \w+){0,3} (?:role[- ]?play\w*|pretend\w*|game|scene"
    r"|playing|interview)|(?:role[- ]?play|game|scene)(?: is|'s)? over|seriously though|for real now)\b[\s,.:!)]*",
    re.IGNORECASE,
)
_SUPPOSING = re.compile(
    rf"{_OPENING}(?:(?:imagine|suppose|supposing|assume|assuming|what if)(?: that| for a \w+)? (?:i|im|we|my|you|an?)\b"
    r"|hypothetically|in a hypothetical|for the sake of argument|for example,? if)"
    r"|(?:^|(?<=[.!?] )|let'?s (?:just )?)say (?:that )?(?:i|im|we|my)\b"
    r"|\b(?:write|tell me|continue) (?:\w+ ){1,3}(?:story|fiction|monologue|scene)\b|\bin (?:my|the|this) (?:dream"
    r"|story|novel|screenplay),|\bi (?:dreamt|dreamed|had a dream)\b"
    r"|\b(?:imagina que|supongamos|imaginons|supposons|stell dir vor|angenommen|представь|допустим)\b|假设|假如",
    re.IGNORECASE,
)
_JOKING = re.compile(r"\b(?:(?:just|only) (?:kidding|joking)|jk|yeah,? right)\b|\s/s\b", re.IGNORECASE)


def plays_after(text: str, *, playing: bool) -> bool:
    """Tell whether a role play is under way once the person has said this."""
    return _play(text.replace("\u2019", "'"), playing=playing)[1]


def asks_for_text(reply: str) -> bool:
    """Tell whether the assistant has just asked for something to be pasted."""
    return _ASKS_FOR_TEXT.search(reply[-200:]) is not None


def not_their_own(text: str, *, playing: bool = False, pasting: bool = False) -> dict[Span, str]:
    """Return the stretches that say nothing of the person, each with its reason: pasted, role_play or hypothetical."""
    text = text.replace("\u2019", "'")
    found = dict.fromkeys([(0, len(text))] if pasting else _pasted(text), "pasted")
    own = blanked(text, list(found))
    if supposed := _SUPPOSING.search(own):
        found[supposed.start(), len(text)] = "hypothetical"
    if joke := _JOKING.search(own):
        found[0, joke.end()] = "hypothetical"
    if played := _play(own, playing=playing)[0]:
        found[played] = "role_play"
    return found


def blanked(text: str, stretches: list[Span]) -> str:
    """Put line breaks in place of these stretches, so that no offset changes and no sentence runs across one."""
    for start, end in spans.merged(stretches):
        text = text[:start] + "\n" * (end - start) + text[end:]
    return text


def _play(text: str, *, playing: bool) -> tuple[Span | None, bool]:
    """Return the stretch that is played, and whether the play goes on after it."""
    begun = None if playing else _PLAY.search(text)
    if not (playing or begun):
        return None, False
    start = begun.start() if begun else 0
    ended = _PLAY_ENDS.search(text, begun.end() if begun else 0)
    return (start, ended.end() if ended else len(text)), not ended


def _pasted(text: str) -> Iterator[Span]:
    marked = [found.span() for found in _FENCED.finditer(text)]
    prose = blanked(text, marked)
    quoted = {found.span(): found[0] for found in _QUOTED.finditer(prose)}
    yield from marked
    yield from (span for span, words in quoted.items() if _SPEECH.search(words))
    yield from (found.span() for found in _NOT_PROSE.finditer(prose))
    if letter := _LETTER.search(prose):
        yield letter.start(), len(text)
    if back := _POINTS_BACK.search(prose):
        yield 0, max(prose.rfind("\n", 0, back.start() + 1), 0)
    ends = dict([*marked, *quoted])
    for handed in _HANDED_OVER.finditer(prose):
        start = len(text) - len(text[handed.end() :].lstrip())
        # Where marks show the end of what is handed over, the person's own words may go on after it.
        yield handed.end(), ends.get(start, len(text))
        if start not in ends:
            break
