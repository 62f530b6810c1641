"""Sorts a person's memories into groups, by topic or by whom they speak of. It embeds no memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

from django.utils.translation import gettext

from memoryapp.search import topics
from memoryapp.text import relations
from memoryapp.text.cast import Cast
from memoryapp.text.names import Name
from memoryapp.text.passages import Passage


class Heading(NamedTuple):
    key: str
    label: str


class Entry(NamedTuple):
    """A memory's words, less what is withheld, with its stored vector if it has one."""

    id: UUID
    text: str
    vector: bytes | None


# Each heading with the topics that it gathers. A memory goes under the first that fits.
BY_TOPIC = {
    Heading("answers", "How you like to be answered"): {"answer style"},
    Heading("health", "Health"): {"health"},
    Heading("food", "Food and drink"): {"diet", "food"},
    Heading("pets", "Pets"): {"pets"},
    Heading("family", "Family and friends"): {"family", "friends"},
    Heading("money", "Money and legal matters"): {"money", "legal"},
    Heading("work", "Work and study"): {"work", "education"},
    Heading("home", "Home"): {"home"},
    Heading("details", "Personal details"): {
        "name",
        "age",
        "origin",
        "language",
        "contact details",
        "identity numbers",
    },
    Heading("beliefs", "Beliefs and identity"): {"religion", "politics", "sexuality"},
    Heading("travel", "Travel and transport"): {"travel", "vehicle"},
    Heading("leisure", "Free time"): {"hobbies", "entertainment"},
    Heading("routine", "Habits and routine"): {"habits", "schedule"},
    Heading("devices", "Devices"): {"devices"},
}
OTHER = Heading("other", "Other things")
YOU = Heading("you", "You, and everything else")

Grouped = dict[Heading, list[UUID]]

# A hash of some words and their vector, and the heading that they got. It holds no words, so erasure need not reach it.
_sorted: dict[int, Heading] = {}
_MOST_SORTED = 200_000


def by_topic(entries: Sequence[Entry]) -> Grouped:
    """Put each memory under one heading, keeping their order."""
    marks = [hash((entry.text, entry.vector)) for entry in entries]
    headings = {mark: heading for mark in marks if (heading := _sorted.get(mark))}
    new = {mark: entry for mark, entry in zip(marks, entries, strict=True) if mark not in headings}
    found = topics.topics_of([entry.text for entry in new.values()], [entry.vector for entry in new.values()])
    headings |= {mark: _heading_for(own) for mark, own in zip(new, found, strict=True)}
    if len(_sorted) > _MOST_SORTED:
        _sorted.clear()
    _sorted.update(headings)
    grouped: Grouped = defaultdict(list)
    for mark, entry in zip(marks, entries, strict=True):
        grouped[headings[mark]].append(entry.id)
    return grouped


def _heading_for(own: set[str]) -> Heading:
    return next((heading for heading, gathered in BY_TOPIC.items() if own & gathered), OTHER)


def by_person(entries: Sequence[Entry], handle: str) -> Grouped:
    """Put each memory under everyone whom it speaks of, keeping their order."""
    passages = [Passage(entry.text) for entry in entries]
    cast = Cast(passages, handle, topics.is_cue)
    speaks_of: dict[Passage, list[Heading]] = defaultdict(list)
    for heading, (name, relation) in _people(passages, cast).items():
        for passage in {clause.passage for clause in cast.mentions(name, relation)}:
            speaks_of[passage].append(heading)
    grouped: Grouped = defaultdict(list)
    for entry, passage in zip(entries, passages, strict=True):
        for heading in speaks_of.get(passage, [YOU]):
            grouped[heading].append(entry.id)
    return grouped


def _people(passages: Sequence[Passage], cast: Cast) -> dict[Heading, tuple[Name | None, str]]:
    """List the people in someone's life. "My sister" has no heading of her own once her name is known."""
    ties = dict.fromkeys(tie for passage in passages for tie in _ties_in(passage.text, cast))
    named = {relation for name, relation in ties if name} - relations.MANY
    return {_person(name, relation): (name, relation) for name, relation in ties if name or relation not in named}


def _ties_in(text: str, cast: Cast) -> Iterator[tuple[Name | None, str]]:
    for phrase in relations.related_in(text, cast.own_names):
        if phrase.mine:
            yield relations.name_given(text, phrase.start, phrase.end), phrase.relation
    yield from ((name, relation) for relation, name in relations.named_by_deeds(text))


def _person(name: Name | None, relation: str) -> Heading:
    said = relation.replace("-", " ") if relation.startswith(("best", "business")) else relation
    if name is None:
        return Heading(relation, gettext("Your %(relation)s") % {"relation": said})
    written = " ".join(word[0].upper() + word[1:] for word in name.words)
    return Heading(
        f"{relation}:{written}", gettext("%(name)s, your %(relation)s") % {"name": written, "relation": said}
    )
