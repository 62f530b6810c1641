"""What a shared document takes, and which standing section each section of a new edition continues."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Annotated

from pydantic import AfterValidator, Field

from accounts.errors import TooLarge
from accounts.inputs import Input, Name, Names, Slug, not_blank
from memoryapp.rules import limits, sections
from memoryapp.rules.filters import Paging
from memoryapp.rules.sections import Section

MOST_SECTIONS = 50_000
# From the surest sign that two sections are the same one to the weakest. An empty sign matches nothing.
SIGNS: tuple[Callable[[Section], object], ...] = (
    lambda section: section.text,
    lambda section: section.body,
    lambda section: ("under", section.headings),
)


class NewDocument(Input):
    purpose: Slug | None = None
    text: Annotated[str, Field(strict=True, max_length=limits.BODY_BYTES), AfterValidator(not_blank)]
    readers: Names | None = Field(None, description="Empty means the whole tenant. Left out, they stay as they are.")


class DocumentKey(Input):
    key: Name


class DocumentPurpose(Input):
    purpose: Slug | None = None


class DocumentFilter(Paging):
    purpose: Slug | None = None


def sections_of(text: str) -> list[Section]:
    found = list(islice(sections.split(text), MOST_SECTIONS + 1))
    if len(found) > MOST_SECTIONS:
        raise TooLarge(f"text: A document has at most {MOST_SECTIONS:,} sections. Divide it in two.", field="text")
    return found


def pair(edition: Sequence[Section], standing: Sequence[Section]) -> dict[int, int]:
    """For each section of the edition that continues a standing one, that one's index. Equals pair off in order."""
    pairs: dict[int, int] = {}
    for sign in SIGNS:
        taken = set(pairs.values())
        free: dict[object, deque[int]] = defaultdict(deque)
        for index, section in enumerate(standing):
            if index not in taken and sign(section):
                free[sign(section)].append(index)
        for index, section in enumerate(edition):
            if index not in pairs and (candidates := free.get(sign(section))):
                pairs[index] = candidates.popleft()
    return pairs
