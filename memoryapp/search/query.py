"""Turns the words of a request into what records are scored by."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from django.conf import settings

from memoryapp.search import cues, embedder, traits
from memoryapp.search.dates import Dates, named_dates
from memoryapp.search.languages import language_of
from memoryapp.search.view import Ask, View

logger = logging.getLogger(__name__)

# An English model gives unrelated texts in one other language cosines of up to this.
_FOREIGN_FLOOR = 0.6
# A fact seldom has the word for its kind: "Keeps two tortoises" is only so near to "What pets do I have?".
_LEEWAY = 0.05


@dataclass(frozen=True)
class Query:
    text: str
    words: list[tuple[str, ...]]
    vector: bytes | None
    # The cosine that makes a record relevant, and how far below it the nearest few may lie.
    floor: float
    leeway: float
    speakers: set[str]
    dates: Dates
    # The sorts of answer that it asks for, as in `traits`.
    wants: int
    wants_a_list: bool
    wants_questions: bool
    english: bool


def understand(ask: Ask, views: Sequence[View]) -> list[Query]:
    """Return the ways to read a query: the question in a long one, and then the whole. A blank one has none."""
    if not (text := ask.query.strip()):
        return []
    question = cues.question_in(text)
    if question is None:
        return [_read(text, ask, views)]
    return [_read(question, ask, views), _read(text, ask, views, pasted=True)]


def terms_starting(views: Sequence[View], starts: tuple[str, ...]) -> set[str]:
    return set().union(*(view.terms_starting(starts) for view in views))


def _read(text: str, ask: Ask, views: Sequence[View], *, pasted: bool = False) -> Query:
    """Read one text. The dates and the question words in a paste are not the person's own."""
    names = cues.possible_names(text) if any(view.size for view in views) else set()
    speakers = set().union(*(view.speakers_among(names) for view in views))
    language = language_of(text)
    dates = Dates([]) if pasted or ask.browsing else named_dates(text, language, ask.now, ask.zone)
    foreign = language.sure and embedder.is_default()
    return Query(
        text=text,
        words=cues.search_words(dates.written if dates.alone else text, language, partial(terms_starting, views)),
        vector=None if dates.alone else _vector(cues.without_names(text, speakers), views),
        floor=max(settings.EMBEDDING_FLOOR, _FOREIGN_FLOOR if foreign else 0),
        leeway=_LEEWAY if not pasted and not foreign and cues.is_personal_question(text) else 0,
        speakers=speakers,
        dates=dates,
        wants=0 if pasted else traits.answers_wanted(text),
        wants_a_list=not pasted and cues.asks_for_a_list(text),
        wants_questions=dates.alone or cues.is_about_asking(text),
        english=not language.sure,
    )


def _vector(subject: str, views: Sequence[View]) -> bytes | None:
    vector = embedder.embed_query(subject) if embedder.understands(subject) else None
    if vector and not all(view.fits(vector) for view in views):
        logger.warning(
            "The embedding model's vectors have changed in length, so keywords stand in. "
            "If another model has taken its name, change WELLKEPT_EMBEDDING_EDITION to embed everything again."
        )
        return None
    return vector
