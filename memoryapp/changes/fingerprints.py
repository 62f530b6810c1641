"""Keyed digests of removed words, by which a model or an import is kept from bringing them back."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from accounts.tokens import keyed_digest
from memoryapp.common.choices import Kind, Origin
from memoryapp.common.sql import in_ids
from memoryapp.models import Fingerprint, Revision
from memoryapp.text.gists import gists
from memoryapp.text.normalise import plain
from memoryapp.text.sentences import sentence_spans
from memoryapp.text.spans import is_distinct


def digest(scope_id: UUID, text: str) -> UUID:
    return UUID(keyed_digest("fingerprint", f"{scope_id}:{plain(text)}")[:32])


def _digests(revisions: QuerySet[Revision], *, by_sentence: bool = False) -> dict[UUID, UUID]:
    worded = revisions.exclude(record__kind=Kind.STATE).exclude(text="")
    digests: dict[UUID, UUID] = {}
    for scope_id, text, kind, origin in worded.values_list(
        "record__scope_id", "text", "record__kind", "origin"
    ).iterator():
        # A summary's sentences state other facts, and a reply's are often stock phrases.
        own = (
            by_sentence
            and kind not in (Kind.SUMMARY, Kind.REFERENCE)
            and (kind != Kind.MESSAGE or origin == Origin.PERSON)
        )
        parts = [text[start:end] for start, end in sentence_spans(text)] if own else []
        marks = {text, *filter(is_distinct, parts), *(gists(text) if own else ())}
        digests |= {digest(scope_id, words): scope_id for words in marks}
    return digests


def leave(
    revisions: QuerySet[Revision], now: datetime, *, for_good: bool = False, by_sentence: bool = False
) -> dict[UUID, UUID]:
    """Fingerprint these revisions' words, and return each digest with its scope's id."""
    digests = _digests(revisions, by_sentence=by_sentence)
    keep(digests, now, for_good=for_good)
    return digests


def keep(digests: Mapping[UUID, UUID], now: datetime, *, for_good: bool) -> None:
    fields = {"created_at": now, **({"for_good": True} if for_good else {})}
    rows = [Fingerprint(digest=each, scope_id=scope, **fields) for each, scope in digests.items()]
    Fingerprint.objects.bulk_create(rows, update_conflicts=True, update_fields=list(fields), unique_fields=["digest"])


def forgive(revisions: QuerySet[Revision]) -> set[UUID]:
    """Drop the fingerprints of these revisions' words, and return their digests."""
    digests = set(_digests(revisions))
    drop(digests)
    return digests


def drop(digests: Iterable[UUID]) -> None:
    Fingerprint.objects.filter(digest__in=in_ids(digests)).delete()


def removed_at(scope_id: UUID, texts: Iterable[str], *, for_good: bool = False) -> dict[str, datetime]:
    """Return when each of these texts was last removed from the scope, for those that were."""
    digests = {text: digest(scope_id, text) for text in texts}
    left = Fingerprint.objects.filter(for_good=True) if for_good else Fingerprint.objects.all()
    found = dict(left.filter(digest__in=in_ids(digests.values())).values_list("digest", "created_at"))
    return {text: found[each] for text, each in digests.items() if each in found}
