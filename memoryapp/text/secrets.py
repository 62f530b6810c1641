"""Finds credentials: keys by the patterns of detect-secrets, payment details and stated passwords. Nothing is sent."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from detect_secrets.plugins import (
    artifactory,
    aws,
    azure_storage_key,
    basic_auth,
    discord,
    github_token,
    gitlab_token,
    jwt,
    mailchimp,
    openai,
    private_key,
    pypi_token,
    sendgrid,
    slack,
    square_oauth,
    stripe,
    telegram_token,
    twilio,
)
from detect_secrets.plugins.base import RegexBasedDetector

from accounts.errors import Unprocessable
from memoryapp.text import passwords, payment_details, spans
from memoryapp.text.payment_details import Secret

MARKER = "[credential removed]"
T = TypeVar("T")

_PRIVATE_KEY = private_key.PrivateKeyDetector().secret_type
_WEB_TOKEN = jwt.JwtTokenDetector().secret_type
_URL_PASSWORD = basic_auth.BasicAuthDetector().secret_type
_WORD_START = "(?<![A-Za-z0-9])"
# An open-ended pattern is tried once per run of its own characters, which keeps the search linear.
_RUN_START = "(?<![A-Za-z0-9_-])"
_REST_OF_TOKEN = re.compile(r"(?:\.?[A-Za-z0-9_+/=-])*+")
_END_OF_KEY = re.compile(r"END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?(?: ?-+)?|Private-MAC: \w+")
_CLAUSE_END = re.compile(r"[.,;!?\n。，]|\b(?:and|but)\b")
_PLACEHOLDER = re.compile(r"(?:your|my|db)?[_-]?(?:pass(?:word)?|pwd|secret|token)|x+|\.+|<.*>|\{.*\}", re.IGNORECASE)


@dataclass(frozen=True)
class _Shape:
    """One pattern of credential. Every match contains `hint` in some case, so a text without it is not searched."""

    kind: str
    hint: str
    pattern: re.Pattern[str]


def _library(detector: RegexBasedDetector, hint: str, *, start: str = _WORD_START, only: str = "") -> list[_Shape]:
    return [
        _Shape(detector.secret_type, hint, re.compile(f"{start}(?:{regex.pattern})", regex.flags))
        for regex in detector.denylist
        if only in regex.pattern
    ]


def _own(kind: str, prefix: str, rest: str) -> _Shape:
    return _Shape(kind, prefix.lower(), re.compile(f"{_WORD_START}{re.escape(prefix)}(?:{rest})"))


# Left out: detectors that go by entropy, by an address, or by a word such as "key" before a string that may be a hash;
# Artifactory's "AP…", which fits words in capitals; and Twilio's account id, which is no secret.
_SHAPES = [
    *_library(private_key.PrivateKeyDetector(), "private key", start="(?:-{4,5} ?)?", only="PRIVATE KEY"),
    *_library(private_key.PrivateKeyDetector(), "putty-", only="PuTTY"),
    *_library(artifactory.ArtifactoryDetector(), "akc", start="", only="AKC"),
    *_library(aws.AWSKeyDetector(), "", only="AKIA"),
    *_library(aws.AWSKeyDetector(), "aws", only="aws"),
    *_library(azure_storage_key.AzureStorageKeyDetector(), "accountkey="),
    *_library(basic_auth.BasicAuthDetector(), "@", start=""),
    *_library(discord.DiscordBotTokenDetector(), "."),
    *_library(github_token.GitHubTokenDetector(), "_"),
    *_library(gitlab_token.GitLabTokenDetector(), "gr1348941", start=_RUN_START, only="GR1348941"),
    *_library(gitlab_token.GitLabTokenDetector(), "gl", start=_RUN_START, only="gl"),
    *_library(jwt.JwtTokenDetector(), "eyj", start=rf"{_RUN_START}(?=eyJ[A-Za-z0-9_-]++={{0,2}}\.)"),
    *_library(mailchimp.MailchimpDetector(), "-us"),
    *_library(openai.OpenAIDetector(), "t3blbkfj", start=_RUN_START),
    *_library(pypi_token.PypiTokenDetector(), "pypi-age"),
    *_library(sendgrid.SendGridDetector(), "sg."),
    *_library(slack.SlackDetector(), "xox", only="xox"),
    *_library(slack.SlackDetector(), "hooks.slack.com", only="hooks"),
    *_library(square_oauth.SquareOAuthDetector(), "sq0csp-"),
    *_library(stripe.StripeDetector(), "k_live_"),
    *_library(telegram_token.TelegramBotTokenDetector(), ":", start=r"(?<!\d)(?=\d{8,10}:AA)"),
    *_library(twilio.TwilioKeyDetector(), "sk", only="SK"),
    _Shape(_PRIVATE_KEY, "begin encrypted", re.compile("(?:-----)?BEGIN ENCRYPTED PRIVATE KEY")),
    _own("OpenAI Token", "sk-", r"(?:proj|svcacct|admin)-(?![a-z-]{20})[A-Za-z0-9_-]{20}"),
    _own("Anthropic API Key", "sk-ant-", r"(?![a-z-]{20})[A-Za-z0-9_-]{20}"),
    _own("GitHub Token", "github_pat_", "[A-Za-z0-9_]{40}"),
    _own("Google API Key", "AIza", "[A-Za-z0-9_-]{35}"),
    _own("npm Token", "npm_", "[A-Za-z0-9]{36}"),
    _own("Wellkept Key", "wk_", "[0-9a-f]{48}"),
]
# Whatever has one of those shapes holds one of these, and most prose holds none.
_WORTH_A_LOOK = re.compile(r"[!-~]{13}|PRIVATE KEY|://")


def refuse_secrets(fields: Mapping[str, object]) -> None:
    """Refuse the first field that holds a credential, at any depth. The refusal never repeats it."""
    for name, value in fields.items():
        label = fields.get("key") if name == "value" else None
        for kind, _, _ in _find(" ;\n".join(_lines(value, label))):
            detail = f"{name}: This looks like a credential ({kind}), and those are never stored. Take it out."
            raise Unprocessable(detail, code="secret_detected", field=name)


def _lines(value: object, label: object) -> Iterator[str]:
    """Write each single value in a nested one after its field's name, which may say what it is."""
    waiting = [(label, value)]
    while waiting:
        label, part = waiting.pop()
        if isinstance(part, dict):
            waiting += [*((None, name) for name in part), *part.items()]
        elif isinstance(part, list | tuple | set | frozenset):
            waiting += ((label, item) for item in part)
        elif isinstance(part, str | int):
            yield _labelled(label, part)


def _labelled(label: object, value: str | int) -> str:
    return f"{label[-40:]}: {value}" if isinstance(label, str) else str(value)


def redact(text: str) -> str:
    """Replace each credential in the text with a marker."""
    return MARKER.join(spans.around(text, (secret[1:] for secret in _find(text))))


def passwords_in(text: str) -> set[str]:
    """Return the passwords that a text states."""
    return {text[start:end] for _, start, end in passwords.find(text)}


def without(text: str, values: Iterable[str]) -> str:
    """Replace these passwords with a marker, wherever one stands as a word of its own."""
    for value in sorted(values, key=len, reverse=True):
        if value in text:
            alone = re.compile(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])")
            text = MARKER.join(alone.sub(MARKER, part) for part in text.split(MARKER))
    return text


def only_stated_one(redacted: str) -> bool:
    """Tell whether each clause of a redacted text held a credential, so that nothing is left to remember."""
    clauses = [clause for clause in _CLAUSE_END.split(redacted) if any(map(str.isalnum, clause))]
    return MARKER in redacted and all(MARKER in clause for clause in clauses)


def mask(value: T, label: object = None) -> T:
    """Redact a stored text, or the texts in a stored value. Earlier releases stored payment details and passwords."""
    masked: Any = value
    if isinstance(value, dict):
        masked = {name: mask(part, name) for name, part in value.items()}
    elif isinstance(value, list):
        masked = [mask(item, label) for item in value]
    elif isinstance(value, str | int):
        line = _labelled(label, value)
        lead = len(line) - len(str(value))
        if found := [(max(start - lead, 0), end - lead) for _, start, end in _stated(line) if end > lead]:
            masked = MARKER.join(spans.around(str(value), found))
    return cast(T, masked)


def states_one(text: str) -> bool:
    """Tell whether `mask` has anything to do in a text."""
    return any(payment_details.find(text)) or any(passwords.find(text))


def masked_spans(text: str, taken: Iterable[spans.Span]) -> list[spans.Span]:
    """Return where these stretches of a text lie once it is masked."""
    found = spans.merged(secret[1:] for secret in _stated(text))
    return [spans.moved(span, found, MARKER) for span in taken]


def _stated(text: str) -> Iterator[Secret]:
    yield from payment_details.find(text)
    yield from passwords.find(text)


def _find(text: str) -> Iterator[Secret]:
    """Yield the kind, start and end of each credential."""
    yield from _stated(text)
    if not _WORTH_A_LOOK.search(text):
        return
    lower = text.lower()
    for shape in (shape for shape in _SHAPES if shape.hint in lower):
        at = 0
        while match := shape.pattern.search(text, at):
            span = _span(shape.kind, match)
            at = max(match.end(), span[1] if span else 0)
            if span:
                yield shape.kind, *span


def _span(kind: str, match: re.Match[str]) -> tuple[int, int] | None:
    """Widen a match to the start and end of its credential. Return None if it only looks like one."""
    text = match.string
    if kind == _PRIVATE_KEY:
        end = _END_OF_KEY.search(text, match.end())
        return match.start(), end.end() if end else len(text)
    if kind == _URL_PASSWORD:
        return None if _PLACEHOLDER.fullmatch(match[1]) else match.span(1)
    if kind == _WEB_TOKEN and not _is_web_token(match[0]):
        return None
    start = match.end() - len(match[0].lstrip(' \t\r\n=:"'))
    last = match.start() + len(match[0].rstrip())
    rest = _REST_OF_TOKEN.match(text, last)
    return start, rest.end() if rest else last


def _is_web_token(token: str) -> bool:
    try:
        return jwt.JwtTokenDetector.is_formally_valid(token)
    except RecursionError:
        return False
