"""Prompts are files named like `assess.v1.md`. New wording takes a new version, so that a trace names what was sent."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class PromptFile:
    text: str
    version: str  # "assess.v1"


@cache
def load(path: Path) -> PromptFile:
    if not re.fullmatch(r"[\w-]+\.v[0-9]+\.md", path.name):
        raise ValueError(f"A prompt's file is named like assess.v1.md, not {path.name}.")
    return PromptFile(path.read_text(encoding="utf-8").strip(), path.stem)
