from django.db import migrations
from django.db.models import F, Q
from django.db.models.functions import Length
from django.utils import timezone


def explain(apps, schema_editor):
    """Give each withheld turn a withholding of all its text, with the change that caused it where a link shows one."""
    Record, Dependency, Withholding, Job, Scope = (
        apps.get_model("memoryapp", name) for name in ("Record", "Dependency", "Withholding", "Job", "Scope")
    )
    now = timezone.now()
    changed = Q(record__status="cleared") | Q(record__revisions__change="corrected")
    links = Dependency.objects.filter(changed, parent__withheld=True).exclude(record__kind__in=("summary", "message"))
    causes = {}
    for turn, record, status, version in links.values_list(
        "parent_id", "record_id", "record__status", "revision__version"
    ).iterator():
        causes.setdefault(turn, {})[record] = ("cleared" if status == "cleared" else "corrected", version)
    moved_on = Q(parent__status="cleared") | ~Q(parent_version=F("parent__version"))
    given = Dependency.objects.filter(moved_on, record__withheld=True).exclude(parent__kind="summary")
    for turn, record, status, version in given.values_list(
        "record_id", "parent_id", "parent__status", "parent_version"
    ):
        causes.setdefault(turn, {})[record] = ("cleared" if status == "cleared" else "corrected", version)
    turns = Record.objects.filter(withheld=True, head__isnull=False).order_by("scope_id", "conversation", "position")
    rows, asked = [], (None, {})
    fields = ("id", "scope_id", "conversation", "position", "version", "head__origin", Length("head__text"))
    for turn, scope, conversation, position, version, origin, length in list(turns.values_list(*fields)):
        theirs = causes.get(turn, {})
        if not theirs and origin != "person" and asked[0] == (scope, conversation, position - 1):
            theirs = asked[1]
        asked = (scope, conversation, position), theirs
        for because, (cause, because_version) in (theirs or {None: ("earlier", None)}).items():
            rows.append(
                Withholding(
                    record_id=turn,
                    version=version,
                    start=0,
                    end=length,
                    cause=cause,
                    basis="source" if origin == "person" else "reply",
                    because_id=because,
                    because_version=because_version,
                    created_at=now,
                )
            )
        Record.objects.filter(id=turn).update(withheld_spans=f"0-{length}")
    Withholding.objects.bulk_create(rows, batch_size=500)

    # What rests on a cleared record went stale with it, and comes back with it.
    stale = Record.objects.filter(status="stale", head__isnull=False)
    while stale.filter(
        Q(head__dependencies__parent__status="cleared") | Q(head__dependencies__parent__revivable=True), revivable=False
    ).update(revivable=True):
        pass

    changed = Record.objects.filter(Q(status="cleared") | Q(revisions__change="corrected"), owner__isnull=False)
    Job.objects.bulk_create(
        (
            Job(scope=scope, kind="restate", epoch=scope.epoch, created_at=now, due_at=now)
            for scope in Scope.objects.filter(id__in=changed.values("scope_id"))
        ),
        batch_size=500,
    )


class Migration(migrations.Migration):
    dependencies = [("memoryapp", "0009_withhold_sentences")]

    operations = [migrations.RunPython(explain, migrations.RunPython.noop)]
