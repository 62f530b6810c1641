"""The gate's part in erasure and retention. An assessment's words go when its context's do."""

from django.db.models import Q, QuerySet

from gate.models import Action, Assessment, Compaction, Result
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.erasers import Erasure, eraser
from memoryapp.models import Context, Exchange
from memoryapp.retention import enforce


@eraser("assessments", Assessment, "applies_to", "question", "wish", "prose")
def _assessments(erasure: Erasure) -> int:
    """A follow-up goes too, as its payload replays the earlier turns."""
    reached = 0
    going = Assessment.objects.filter(context_id__in=in_ids(erasure.contexts))
    while ids := list(going.filter(voided=False).values_list("id", flat=True)):
        these = Assessment.objects.filter(id__in=in_ids(ids))
        reached += these.update(applies_to=None, question=None, wish=None, prose=None, voided=True)
        Exchange.objects.filter(context_id__in=these.values("context_id")).update(request=None, reply=None)
        going = Assessment.objects.filter(follows_id__in=in_ids(ids))
    return reached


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
    enforce.drop_words(Assessment.objects.filter(context__in=contexts), "question", "wish")
