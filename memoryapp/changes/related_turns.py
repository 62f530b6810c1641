"""The turns of a conversation through which a changed record's words could come back."""

from collections.abc import Collection
from itertools import groupby
from uuid import UUID

from django.db.models import F, Q, QuerySet

from memoryapp.common.choices import Kind, Origin, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import ContextEntry, Dependency, Record


def _messages() -> QuerySet[Record]:
    return Record.objects.filter(kind=Kind.MESSAGE).exclude(status=Status.ERASED)


def sources(record_ids: Collection[UUID]) -> set[UUID]:
    """Return the messages that any version of these was drawn from, and the direct replies to those and to these.

    A summary is left out: it is drawn from a whole conversation, and changing it says nothing against any one turn.
    """
    edges = Dependency.objects.filter(record_id__in=in_ids(record_ids), revision__version__isnull=False)
    drawn_from = edges.exclude(record__kind__in=(Kind.SUMMARY, Kind.MESSAGE)).values("parent_id")
    said = list(_messages().filter(Q(id__in=drawn_from) | Q(id__in=in_ids(record_ids))).select_related("head"))
    return ({each.id for each in said} | _direct_replies(said)) - set(record_ids)


def _direct_replies(said: list[Record]) -> set[UUID]:
    """Return the turns that follow each of these turns of the person's, up to their next."""
    asked = {each.id: each for each in said if each.conversation and each.current.origin == Origin.PERSON}
    if not asked:
        return set()
    turns = _messages().filter(
        scope_id__in={each.scope_id for each in asked.values()},
        position__gte=min(each.position for each in asked.values()),
        conversation__in=Record.objects.filter(id__in=in_ids(asked)).values("conversation"),
    )
    rows = turns.order_by("scope_id", "conversation", "position")
    replies = set()
    for _, theirs in groupby(rows.values_list("scope_id", "conversation", "id", "head__origin"), lambda row: row[:2]):
        waiting = answered = False
        for _, _, turn_id, origin in theirs:
            if origin == Origin.PERSON:
                waiting, answered = turn_id in asked or (waiting and not answered), False
            elif waiting:
                answered = True
                replies.add(turn_id)
    return replies


def to_withhold(record_ids: Collection[UUID]) -> set[UUID]:
    """Return the records' source turns, and the replies that were given the records, those turns or their summary."""
    found = sources(record_ids)
    retold = Dependency.objects.filter(parent_id__in=in_ids({*record_ids, *found}), record__kind=Kind.SUMMARY)
    held = {*record_ids, *found, *retold.values_list("record_id", flat=True)}
    return (found | replies_given(held)) - set(record_ids)


def replies_given(record_ids: Collection[UUID]) -> set[UUID]:
    """Return the assistant's turns whose context held one of these, as history too, where no dependency says so."""
    held = ContextEntry.objects.filter(record_id__in=in_ids(record_ids)).values("context_id")
    replies = _messages().filter(context_id__in=held).exclude(head__origin=Origin.PERSON)
    return set(replies.values_list("id", flat=True))


def summaries_of(turn_ids: Collection[UUID]) -> set[UUID]:
    """Return the summaries that now rest on one of these turns."""
    if not turn_ids:
        return set()
    edges = Dependency.objects.filter(parent_id__in=in_ids(turn_ids), record__kind=Kind.SUMMARY)
    return set(edges.filter(revision=F("record__head")).values_list("record_id", flat=True))
