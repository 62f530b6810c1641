"""The gate's part in erasure and retention. An assessment's words go when its context's do."""

from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.locks import writing
from gate.assessments import stored
from gate.models import ASKED, Action, Assessment, Compaction, Result, StoredResponse
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.forgetting.erasers import Erasure, eraser
from memoryapp.models import Context, Exchange
from memoryapp.retention import enforce


def _with_followers(found: QuerySet[Assessment]) -> QuerySet[Assessment]:
    """Add the follow-ups, whose payloads, summaries and stored responses hold the earlier turns."""
    reached: set[UUID] = set()
    while ids := ids_of(found) - reached:
        reached |= ids
        found = Assessment.objects.filter(follows_id__in=in_ids(ids))
    return Assessment.objects.filter(id__in=in_ids(reached))


@eraser("assessments", Assessment, "applies_to", "question", "wish", "prose")
def _assessments(erasure: Erasure) -> int:
    going = _with_followers(Assessment.objects.filter(context_id__in=in_ids(erasure.contexts)))
    Exchange.objects.filter(context_id__in=going.values("context_id")).update(request=None, reply=None)
    stored.doom(StoredResponse.objects.filter(assessment__in=going), timezone.now(), erasure.receipt)
    return going.filter(voided=False).update(applies_to=None, question=None, wish=None, prose=None, voided=True)


@eraser("assessments", Compaction, "items")
def _summaries(erasure: Erasure) -> int:
    return Compaction.objects.filter(assessment__voided=True, items__isnull=False).update(items=None)


@eraser("actions", Action, "arguments")
def _arguments(erasure: Erasure) -> int:
    return Action.objects.filter(assessment__voided=True, arguments__isnull=False).update(arguments=None)


@eraser("actions", Result, "detail")
def _details(erasure: Erasure) -> int:
    theirs = Q(action__assessment__voided=True) | Q(episode_id__in=in_ids(erasure.records))
    return Result.objects.filter(theirs, detail__isnull=False).update(detail=None)


def expire_questions(contexts: QuerySet[Context]) -> None:
    asked = Assessment.objects.filter(ASKED, Exists(contexts.filter(id=OuterRef("context_id"))))
    _expire_copies(asked.filter(question__isnull=False))
    enforce.drop_words(asked, "question", "wish")


def expire_payloads(exchanges: QuerySet[Exchange]) -> None:
    holding = (
        Assessment.objects.filter(prose__isnull=False)
        .values_list("id", flat=True)
        .union(
            Compaction.objects.filter(items__isnull=False).values_list("assessment_id"),
            StoredResponse.objects.filter(doomed=False, assessment__isnull=False).values_list("assessment_id"),
        )
    )
    expired = Exists(exchanges.filter(context_id=OuterRef("context_id")))
    _expire_copies(Assessment.objects.filter(expired, id__in=in_ids(holding)))


def _expire_copies(old: QuerySet[Assessment]) -> None:
    going = _with_followers(old)
    enforce.drop_words(old, "prose")
    enforce.drop_words(Compaction.objects.filter(assessment__in=going), "items")
    if (kept := StoredResponse.objects.filter(assessment__in=going, doomed=False)).exists():
        with writing():
            stored.doom(kept, timezone.now())
