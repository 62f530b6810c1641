"""The job that an upgrade leaves: finding restatements of what was corrected or cleared before they were looked for."""

from django.db.models import Q
from django.utils import timezone

from memoryapp.changes import finding, restatements
from memoryapp.changes.apply import apply_change
from memoryapp.changes.matches import Fact
from memoryapp.changes.plan import Cause, plan_change
from memoryapp.common.choices import Change, Status
from memoryapp.common.sql import in_ids
from memoryapp.jobs import queue as jobs
from memoryapp.models import Job, Record


def restate(job: Job) -> None:
    changed = Q(status=Status.CLEARED) | Q(revisions__change=Change.CORRECTED)
    records = job.scope.records.filter(changed).exclude(status=Status.ERASED).distinct().select_related("head")
    found = {}
    for record in filter(finding.states_a_fact, records):
        cleared, head = record.status == Status.CLEARED, record.current
        texts = (
            {head.text}
            if cleared
            else set(record.revisions.exclude(version=None).values_list("text", flat=True)) - {head.text}
        )
        facts = [Fact(record.id, text, None if cleared else head.text, head.applies_to) for text in texts]
        matches = restatements.stating(job.scope, facts, models=True) if facts else []
        found[record] = finding.divide(matches, {record.id: head.applies_to})[0]
    now = timezone.now()
    with jobs.saving(job, now):
        for record, matches in found.items():
            if not Record.objects.filter(id=record.id, version=record.version).exclude(status=Status.ERASED).exists():
                continue
            cleared = record.status == Status.CLEARED
            # What the person said after the change counts.
            before = record.updated_at if cleared else record.current.created_at
            older = Record.objects.filter(id__in=in_ids(match.record for match in matches), head__created_at__lt=before)
            versions = dict(older.exclude(status__in=(Status.CLEARED, Status.ERASED)).values_list("id", "version"))
            still = [match for match in matches if versions.get(match.record) == match.version]
            if still:
                apply_change(plan_change(Cause.CLEARED if cleared else Cause.CORRECTED, (), still), job.scope, now)
