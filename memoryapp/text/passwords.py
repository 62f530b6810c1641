"""Finds a password or a PIN where a sentence states one, or an answer gives one. Talk about one is left alone."""

import re
from collections.abc import Iterator

from memoryapp.text.payment_details import Secret
from memoryapp.text.terms import STOP_WORDS, terms
from memoryapp.text.vocabulary import CHATTER

KIND = "password"

_WORD_LABEL = (
    r"pass[ -]?(?:word|phrase|code)|passwords(?= are [a-z]+\d)"
    r"|passwd|pass(?= ?[:=] ?[a-z]+\d)|pwd?|(?:wi-?fi|wpa2?|network|recovery) key|(?:seed|recovery) phrase"
    r"|contrase[nñ]a|[a-z]{0,12}(?:passwort|kennwort|wachtwoord)|mot de passe|senha|has[lł]o|пароль"
)
_DIGIT_LABEL = (
    r"pin(?:[ -](?:code|number))?|geheimzahl|пин(?:-код)?"
    r"|(?:door|alarm|gate|garage|safe|lock ?box|unlock|keypad|entry|access) (?:code|combination)"
)
_LABEL = re.compile(
    rf"(?<![^\W_])(?:{_WORD_LABEL}|(?P<digits>{_DIGIT_LABEL}))(?![^\W_])|密码|密碼|パスワード|비밀번호", re.I
)
_HINT = re.compile(
    r"p(?:ass|w|in|hrase)|key|co(?:de|mbination|ntrase)|woo?rt|woord|senha|has[lł]o|zahl|п[аи][рн]|[密パ비]"
)
# From the label to the value: what it is for, and then a verb or a sign.
_LINK = re.compile(
    r"(?P<purpose> (?:for|to|on|at|of|de|del|para|du|pour|f[uü]r|vom|zum|da|do|voor|от"
    r"|для)(?: [^\s,;!?:=]{1,40}){1,5}?)??"
    r"(?:(?: (?:now|still|has been|was|got))?(?: (?:changed|reset|set) to|['’]s| is| are| was| will be| es"
    r"| ist| lautet| est| é| è| to jest)"
    r"(?!\w)(?:,? (?:now|still|just|simply|currently|actually|set to|ahora|jetzt))*(?: ?[:=])?"
    r"|(?P<sign>[\"'*]{0,3} ?(?:[:=：]>?|[-–—] |是|为|は|[는은])\*{0,2})|(?P<to> to))\s{0,3}",
    re.I,
)
# A looser link, past an aside or a clause. Only what is plainly no word counts after it.
_FAR_LINK = re.compile(
    r"(?:,(?: [\w'’]+){1,4},| (?:that |which )?(?:I|we) (?:use|have|set)(?: \S{1,40}){0,5}?) is:? ", re.I
)
_QUOTED = re.compile(r"[\"“„«「]([^\"“”»」\n]{1,200})[\"“”»」]|['‘]([^'’\n]{1,200})['’](?!\w)|`([^`\n]{1,200})`")
_TOKEN = re.compile(r"[!-~]{1,200}(?![^\s\u3000-\uffff])|[^\s\u3000-\u303f\uff00-\uffef]{1,200}")
_FIGURES = re.compile(r"\d(?:[ -]?\d){2,11}(?!\w)")
_NAMED_AFTER = re.compile(r"(?<!\S)([^\s\]]{4,64}) (?:is|as) (?:my|our|the|his|her)(?: [\w'’-]{1,20}){0,2} $", re.I)
_CHANGED = re.compile(r"\b(?:chang|re?set|set|updat)\w*(?: \S+){0,4} $", re.I)
_IN_GENERAL = re.compile(
    r"\b(?:an?|any|each|every|no|your|this|that|which|whose|if|when|whether|forgot)"
    r"(?: (?!(?:my|our|the|his|her) )[\w-]+){0,2} $",
    re.I,
)
# Source code that names where a password comes from, a type, a mask or a marker of ours.
_STANDS_FOR_ONE = re.compile(
    r"\$\{?[A-Z_]+\}?|[<{\[].*|str(?:ing)?|none|null|true|false"
    r"|[x*•.…]+|https?://.*"
    r"|(?:your|my|db|the|new)?[_-]?(?:pass(?:word)?|pwd|secret)(?:[_-]here)?",
    re.I,
)
# A call or an attribute. After "my password is", the same shape is a password.
_CODE = re.compile(r"[\w.]+[(\[].*|(?:[a-z_]+\.)+[a-z_]+", re.I)
_OWNED = re.compile(r"\b(?:my|our|his|her)(?: [\w'’-]+){0,2} $", re.I)
_MEASURE = re.compile(r"\d{1,2}\+?|\d+-\w+")
_DESCRIPTION_LIST = """
wrong right correct incorrect invalid valid weak strong long short secure insecure safe unsafe simple complex easy hard
new old same different unique random empty blank unknown private mandatory optional necessary fine ok okay good bad
great awful stupid silly annoying obvious important due kept set reset sent held lost gone known shown hidden written
stolen taken given forgotten broken stuck found put made one two three four five six eight ten twelve exactly
always never often still already almost quite rather way somewhere anywhere nowhere inside behind beside near next like
something nothing everything either neither since less longer shorter stronger weaker better worse easier harder
missing working failing expiring changing pending confusing embarrassing frustrating boring
case-sensitive sensitive weird tough tricky ancient temporary default public ready back
muy la el un una en demasiado incorrecta correcta segura larga corta d\xe9bil igual sehr zu nicht
falsch richtig sicher lang
kurz abgelaufen im auf das der die ein tr\xe8s trop dans sur le pas faux expir\xe9 muito errada fraca
"""
_DESCRIPTIONS = frozenset(_DESCRIPTION_LIST.split())
# Participles, adverbs and adjectives, by their endings.
_DESCRIBES = re.compile(r"[a-z-]*(?:[a-z]{2}[^e]ed|[a-z]{3}ing|[a-z]{3}[^f]ly|[ai]ble|ous|ful|less|ive)|used")
_PHRASE_WORDS = 24

# A user's name and a password together: "login is bob / hunter2".
_LOGIN_HINT = re.compile(r"log[ -]?[io]n|sign[ -]?in|cred|user")
_LOGIN = re.compile(
    r"(?<![^\W_])(?:(?P<both>(?:user(?: ?name)?|login|e-?mail)(?: and | ?[/&+] ?)(?:pass(?:word)?|pwd?))"
    r"|(?:log|sign)(?:ged|ging|ed|ing)?[ -]?[io]n(?: details| info)?|cred(?:ential)?s)(?![^\W_])",
    re.I,
)
_WITH = re.compile(r"(?: with| as| using)? ", re.I)
_USER = re.compile(r"(?P<name>[a-z][\w.+@-]{0,63})(?P<sign> / |[/:]| and |, )", re.I)
_USUAL_USERS = frozenset({"admin", "administrator", "root", "guest"})
# A way to sign in, a file or a host: "login is SAML / OAuth2".
_TECHNICAL = re.compile(
    r"(?:o?auth|saml|fido|ntlm|ldap|sha|md|base|https?|tls|ipv|utf|win(?:dows)?|office|[mo]|x|ed|v)-?v?[\d.]+"
    r"|\d+(?:fa|-\w+|s|x+|[ap]m)|.*\.[a-z]{2,5}|.*[/=].*",
    re.I,
)

# The assistant asks for the value itself, and not about it: "What's the wifi password?", "Please enter your PIN."
_ASKS_FOR = re.compile(
    r"(?:\b(?:what|which)(?:['’]s| is| was| would you like| do you want| should)?"
    r"|\b(?:(?:tell|give|send) me|i(?:['’]ll)? need|i have|let me know)|(?:^|[.!?]\s+)(?:and)?"
    r"|(?:^|[.!?]\s+|\b(?:please|you|just|now) )(?:enter|type|choose|pick|send|share|provide|paste|confirm))"
    r"(?: ?(?:the|your|their|his|her|its|an?)(?: (?!(?:of|for|with|about|to|in|on|when) )[\w'’-]+){0,3}| new)? ?$",
    re.I,
)
_ASKING_ENDS = re.compile(
    r"\s*(?:$|[?.:,!(]|(?:for|to|on|of|so|and|here|please|again|is|was|do|did|are|have|would|should|you|be)\b)", re.I
)
_BEFORE_ANSWER = re.compile(
    r"\s*(?:(?:sure|ok(?:ay)?|yes|yeah|yep|oh|um+|try|use|just|i think|should be|make it|it(?:['’]?s| is| was)"
    r"|that(?:['’]?s| is)|here(?: you go| it is)?)[,.:!]?\s+){0,4}",
    re.I,
)
_NO_ANSWER = re.compile(
    r"(?:no\w{0,2}|nah|dunno|idk|unsure|forg[eo]t\w*|never ?mind|nvm|skip|cancel|stop|help|wait|hold|hang|why|later"
    r"|done|sorry|guess|huh|hm+|1password|bitwarden|lastpass|keepass\w*|dashlane|keychain|n/a)\b",
    re.I,
)
_ANSWER_CHARS, _QUESTION_CHARS = 200, 300


def find(text: str) -> Iterator[Secret]:
    """Yield the kind, start and end of each."""
    lower = text.lower()
    if _LOGIN_HINT.search(lower):
        yield from ((KIND, *span) for label in _LOGIN.finditer(text) if (span := _after_user(text, label)))
    if not _HINT.search(lower):
        return
    for label in _LABEL.finditer(text):
        before = text[max(0, label.start() - 100) : label.start()]
        if span := _after(text, label, before):
            yield KIND, *span
        elif (named := _NAMED_AFTER.search(before)) and _is_no_word(named[1]):
            offset = label.start() - len(before)
            yield KIND, offset + named.start(1), offset + named.end(1)


def bare_value(answer: str) -> str | None:
    """Return what would be the password, if a short text were the answer to a question for one."""
    lead = _BEFORE_ANSWER.match(answer) if len(answer) <= _ANSWER_CHARS else None
    rest = answer[lead.end() :].strip() if lead else ""
    if quoted := _QUOTED.match(rest):
        return None if _STANDS_FOR_ONE.fullmatch(quoted[0][1:-1]) else quoted[0][1:-1]
    if (figures := _FIGURES.match(rest)) and _token(rest, 0).replace("-", "").isdigit():
        return figures[0] if len(figures[0]) > 3 else None
    first = _token(rest, 0)
    if not first or _NO_ANSWER.fullmatch(first) or _STANDS_FOR_ONE.fullmatch(first) or _MEASURE.fullmatch(first):
        return None
    if _is_no_word(first):
        return first
    # Plain words count only where they are the whole answer. Two are more often a remark, such as "router sticker".
    whole = rest.rstrip(".")
    if whole.count(" ") == 1 or _NO_ANSWER.match(whole) or _phrase(whole, 0) != (0, len(whole)):
        return None
    return None if len(whole) < 4 or CHATTER.issuperset(terms(whole)) else whole


def is_asked_for(reply: str) -> bool:
    """Tell whether a reply ends by asking for a password or a PIN."""
    end = reply[-_QUESTION_CHARS:].replace("*", "")
    return any(
        _ASKS_FOR.search(end[: label.start()])
        and _ASKING_ENDS.match(end, label.end())
        # After a further question, the answer is to that one.
        and "?" not in re.sub(r"^[^.?!]*[.?!]*", "", end[label.end() :])
        for label in _LABEL.finditer(end)
    )


def _after_user(text: str, label: re.Match[str]) -> tuple[int, int] | None:
    link = _LINK.match(text, label.end()) or _WITH.match(text, label.end())
    user = link and _USER.match(text, link.end())
    if not user or (name := user["name"].lower()) in STOP_WORDS or name in _DESCRIPTIONS:
        return None
    value = _token(text, user.end())
    if len(value) < 4 or _STANDS_FOR_ONE.fullmatch(value) or _TECHNICAL.fullmatch(value):
        return None
    paired = user["sign"].strip() in ("/", ":")
    if any(map(str.isalpha, value)) and re.search(r"[\d@#$%&*^]|!.", value):
        found = paired or bool(label["both"])
    else:
        # Plain words or figures are as often two ways to sign in, or a port.
        found = paired and (bool(label["both"]) or (name in _USUAL_USERS and user["sign"] == " / "))
    return (user.end(), user.end() + len(value)) if found else None


def _after(text: str, label: re.Match[str], before: str) -> tuple[int, int] | None:
    link = _LINK.match(text, label.end())
    if link and link["to"] and not _CHANGED.search(before):
        link = None
    if link is None and (far := _FAR_LINK.match(text, label.end())):
        value = _token(text, far.end())
        found = _is_no_word(value) and not (_STANDS_FOR_ONE.fullmatch(value) or _MEASURE.fullmatch(value))
        return (far.end(), far.end() + len(value)) if found else None
    if link is None and text[label.end() : label.end() + 1] != " ":
        return None
    start = link.end() if link else label.end() + 1
    quoted = _QUOTED.match(text, start)
    if label["digits"]:
        figures = _FIGURES.match(text, start + bool(quoted))
        # In India a PIN code is a postcode, and on a circuit board a pin has a small number.
        postal = figures and label[0].lower() == "pin code" and len(figures[0]) == 6
        short = figures and len(figures[0]) < 4
        return figures.span() if figures and not (postal or short) else None
    if quoted:
        return None if _STANDS_FOR_ONE.fullmatch(quoted[0][1:-1]) else (start + 1, quoted.end() - 1)
    if not (first := _token(text, start)) or _STANDS_FOR_ONE.fullmatch(first) or _MEASURE.fullmatch(first):
        return None
    if _CODE.fullmatch(first) and not (link and not link["sign"] and _OWNED.search(before)):
        return None
    if _is_no_word(first):
        spelt = link or any(map(str.isdigit, first))
        return (start, start + len(first)) if spelt else None
    phrase = _phrase(text, start) if link and not _IN_GENERAL.search(before) else None
    # "Set the password to expire after a month" goes on where a password would end.
    return None if phrase and link and link["to"] and text[phrase[1] : phrase[1] + 1] == " " else phrase


def _token(text: str, start: int) -> str:
    """Return the characters up to the next space, less the sentence's own punctuation."""
    token = _TOKEN.match(text, start)
    return token[0].rstrip(".,;:)}]\"'?") if token else ""


def _is_no_word(token: str) -> bool:
    letters = re.sub(r"[-'’/]|!+$", "", token)
    mixed = letters[1:] != letters[1:].lower() and not letters.isupper()
    return len(token) > 3 and any(map(str.isalnum, token)) and (mixed or not letters.isalpha())


def _phrase(text: str, start: int) -> tuple[int, int] | None:
    """Take the plain words up to the end of the clause, unless they say what the password is like, or where it is."""
    words: list[str] = []
    at = end = start
    while len(words) < _PHRASE_WORDS and (word := _token(text, at)):
        if re.sub(r"['’]", "", word.lower()) in STOP_WORDS or not word[0].isalnum():
            break
        words.append(word.lower().rstrip("!"))
        end = at + len(word)
        if text[end : end + 1] != " ":
            break
        at = end + 1
    describing = [word in _DESCRIPTIONS or bool(_DESCRIBES.fullmatch(word)) for word in words]
    if len(words) == 1 and words[0].endswith("ing") and text[end : end + 1] != " ":
        # As the last word, it is as likely a noun, such as "darling".
        describing = [words[0] in _DESCRIPTIONS]
    if not words or (describing[0] and describing.count(False) < 3) or not words[0].isascii():
        return None
    return start, end
