"""What chat applications send that is not a person's own words: their background calls, and documents."""

import re
from collections.abc import Sequence

from memoryapp.conversations.mending import turns_of
from memoryapp.records.turns import Json

NO_MEMORY = ":no-memory"
# Open WebUI's ids of temporary chats, and of channels, in which several people speak.
UNKEPT_CHATS = ("temporary:", "local:", "channel:")

# How Open WebUI's own prompts open, and LibreChat's for a title or a summary.
_TASK_OPENING = re.compile(
    r"### Task:\n.{0,4000}(?:<chat_history>|\n### (?:Guidelines|\*\*Instructions))"
    r"|Available Tools: |Your task is to reflect the speaker's"
    r"|You have been provided with a set of responses|Query: .{0,4000}\nHistory:|History:\n(?:USER|ASSISTANT):",
    re.DOTALL,
)
_NAMES_A_TASK = re.compile(r"\b(?:title|tags|follow-up questions)\b.{0,200}\b(?:conversation|chat)\b", re.I | re.DOTALL)
_NAMES_THE_CHAT = re.compile(r"\b(?:conversation|chat)\b.{0,200}\b(?:title|tags)\b", re.I | re.DOTALL)
_HOLDS_A_CHAT = re.compile(r"<chat_history>|^\|*>?(?:ai|assistant):", re.I | re.MULTILINE)
# Each pair encloses what an application put beside the person's words.
_ENCLOSED = (
    ("<attached_files>", "</attached_files>"),
    ("<system-reminder>", "</system-reminder>"),
    ("<documents>", "</documents>"),
    ("Attached document(s):\n```md", "\n```"),
)
_APPENDED = "\n#### Code Interpreter\n"


def is_task(messages: Sequence[Json]) -> bool:
    """Tell a call for a title, tags or the like. It has one message, which embeds the chat."""
    turns = [turn for message in messages[:4] for turn in turns_of(message)]
    if len(turns) != 1 or "</context>" in (text := turns[0].text):
        return False
    asked = f"{' '.join(str(message.get('content'))[:600] for message in messages[:4])} {text[-400:]}"
    names_one = _NAMES_A_TASK.search(asked) or _NAMES_THE_CHAT.search(asked)
    return bool(_TASK_OPENING.match(text) or (names_one and _HOLDS_A_CHAT.search(text)))


def own_words(text: str) -> str:
    """Return a user's message less the documents and instructions that the application added to it."""
    if _sets_apart(text, "<context>", "</context>"):
        before, _, after = text.rpartition("</context>")
        asked, closed, rest = after.partition("</user_query>")
        text = (rest.strip() or asked.partition("<user_query>")[2]) if closed else after
        text = text.strip() or ("" if before.startswith("### Task:") else before.partition("<context>")[0])
    for opening, closing in _ENCLOSED:
        if _sets_apart(text, opening, closing):
            end = text.rindex(closing) + len(closing)
            before, *enclosed = text[:end].split(opening)
            between = (piece.rpartition(closing)[2] for piece in enclosed if closing in piece)
            text = "".join([before, *between, text[end:]])
    return text.partition(_APPENDED)[0].strip()


def _sets_apart(text: str, opening: str, closing: str) -> bool:
    """Tell an application's tags, which are closed and start or end a line, from those that a person types."""
    if closing not in text.partition(opening)[2]:
        return False
    lines = "\n".join(["", *map(str.strip, text.splitlines()), ""])
    return f"\n{opening}" in lines or f"{closing}\n" in lines
