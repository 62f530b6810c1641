"""Noticing that a server answered only part of a request. Ollama drops what does not fit its window, with no error."""

import re

from memoryapp.llm.interface import Json
from memoryapp.llm.replies import at, listed, tokens

# No server is taken to have less.
SMALLEST_WINDOW = 2048
# A server that cuts inside a message fills its window, or all but this much of it.
_SLACK = 2
# Some tokenizers join a few of the pieces below, such as "it's".
_MARGIN = 0.9
# Tokenizers split between words, digits and signs, so each of these is a token or more.
_AT_LEAST_A_TOKEN = re.compile(
    r"""
    [\u3040-\u9fff\uac00-\ud7af]{1,3}  # Chinese, Japanese or Korean characters
    | [^\W\d_] [^\s!-@\[-`{-~]*  # a word, with its combining marks
    | \d{1,3}
    | [!-/:-@\[-`{-~]+ (?![^\W\d])  # signs, less one that can join the next word
    """,
    re.VERBOSE,
)


def was_truncated(payload: Json, most: int, raw: Json) -> bool:
    """Compare the tokens that a Chat Completions server says it read with the request, which has at `most` so many."""
    read = tokens(at(raw, "usage", "prompt_tokens"))
    if not read or most <= SMALLEST_WINDOW:
        return False
    window = 1 << (read - 1).bit_length()
    filled = window >= SMALLEST_WINDOW and window - read <= _SLACK and most > window
    return filled or read < _MARGIN * sum(len(_AT_LEAST_A_TOKEN.findall(text)) for text in _texts(payload))


def _texts(payload: Json) -> list[str]:
    contents = [message["content"] for message in payload["messages"]]
    parts = [part["text"] for content in contents for part in listed(content)]
    return [*parts, *(content for content in contents if isinstance(content, str))]
