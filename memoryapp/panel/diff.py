"""What changed between two wordings, word by word."""

import re
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

# Scripts written without spaces are compared a character at a time.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"(?:[^\W{UNSPACED}]+|\S)\s*|\s+")


class Run(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str


def word_diff(before: str, after: str) -> list[Run]:
    old, new = WORD.findall(before), WORD.findall(after)
    matcher = SequenceMatcher(None, [word.strip() for word in old], [word.strip() for word in new])
    runs = []
    for operation, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if operation != "equal":
            runs.append(Run("removed", "".join(old[old_from:old_to])))
        runs.append(Run("same" if operation == "equal" else "added", "".join(new[new_from:new_to])))
    return [run for run in runs if run.text]
