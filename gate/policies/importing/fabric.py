"""A Fabric pattern: Markdown, with blanks written as {{name}}."""

import re
from collections.abc import Iterator

from accounts.errors import Invalid
from gate.policies.importing.inputs import check_variables

FILE = "system.md"
BLANK = re.compile(r"\{\{([\w-]+)\}\}")
CALL = re.compile(r"\{\{(plugin|ext):")
# Fabric puts the user's message at {{input}}. The gate never puts evidence among its instructions.
BUILT_IN = {"input": "(the evidence and the question, which are in the user's turn)"}


def filled(pattern: str, variables: dict[str, str]) -> Iterator[str]:
    """Yield the pattern in pieces, with its blanks filled in."""
    if call := CALL.search(pattern):
        line = pattern.count("\n", 0, call.start()) + 1
        detail = f"Line {line} calls a Fabric plugin or extension. Wellkept runs none, so put text in its place."
        raise Invalid(f"content: {detail}", field="content")
    pieces = BLANK.split(pattern)
    blanks = set(pieces[1::2])
    check_variables(blanks - BUILT_IN.keys(), blanks, variables)
    values = BUILT_IN | variables
    return (values[piece] if position % 2 else piece for position, piece in enumerate(pieces))
