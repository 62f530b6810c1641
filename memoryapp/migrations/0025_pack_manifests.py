"""Pack each context's entries into its own row, and file the contexts in sheets."""

import json
import zlib
from collections import defaultdict
from typing import Any
from uuid import UUID

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

SHEET_CONTEXTS = 32
DETAILS = ("version", "withheld_spans", "reason", "later", "score", "tokens")


def pack(apps: Any, editor: Any) -> None:
    contexts, holding = apps.get_model("memoryapp", "Context").objects, apps.get_model("memoryapp", "Holding")
    for owner_id in list(contexts.values_list("owner_id", flat=True).distinct()):
        ids = list(contexts.filter(owner_id=owner_id).order_by("created_at").values_list("id", flat=True))
        sheets: dict[tuple[UUID, bool], str] = defaultdict(str)
        for sheet, start in enumerate(range(0, len(ids), SHEET_CONTEXTS)):
            for held in pack_sheet(apps, editor, ids[start : start + SHEET_CONTEXTS], sheet):
                sheets[held] += f" {sheet}"
        holding.objects.bulk_create(
            (
                holding(record_id=record_id, reader_id=owner_id if shared else None, sheets=listed)
                for (record_id, shared), listed in sheets.items()
            ),
            batch_size=1000,
        )
    if editor.connection.vendor == "postgresql":
        # It alters no table that has checks pending.
        editor.connection.check_constraints()


def pack_sheet(apps: Any, editor: Any, context_ids: list[UUID], sheet: int) -> set[tuple[UUID, bool]]:
    """Return the records that these contexts hold, each with whether it is shared."""
    rows = apps.get_model("memoryapp", "ContextEntry").objects.filter(context_id__in=context_ids).order_by("position")
    entries, held = defaultdict(list), set()
    for context_id, owner_id, *entry in rows.values_list("context_id", "record__owner_id", "record_id", *DETAILS):
        entries[context_id].append(entry)
        held.add((entry[0], owner_id is None))
    key, packed = apps.get_model("memoryapp", "Context")._meta.pk, []
    for context_id in context_ids:
        ids, *columns = zip(*entries[context_id], strict=True) if entries[context_id] else [()]
        details = zlib.compress(json.dumps(columns, separators=(",", ":")).encode()) if ids else b""
        named = key.get_db_prep_value(context_id, editor.connection)
        packed.append((b"".join(record_id.bytes for record_id in ids), details, sheet, named))
    with editor.connection.cursor() as cursor:
        cursor.executemany(
            "UPDATE memoryapp_context SET record_ids = %s, details = %s, sheet = %s WHERE id = %s", packed
        )
    return held


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0024_brand_an_applications_pages"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(model_name="context", name="details", field=models.BinaryField(default=b"")),
        migrations.AddField(model_name="context", name="record_ids", field=models.BinaryField(default=b"")),
        migrations.AddField(model_name="context", name="sheet", field=models.PositiveIntegerField(default=0)),
        migrations.CreateModel(
            name="Holding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sheets", models.TextField()),
                (
                    "reader",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memoryapp.record",
                    ),
                ),
            ],
        ),
        migrations.RunPython(pack),
        migrations.DeleteModel(name="ContextEntry"),
        migrations.AddIndex(model_name="context", index=models.Index(fields=["owner", "sheet"], name="sheets")),
        migrations.AddIndex(model_name="holding", index=models.Index(fields=["record", "reader"], name="holdings")),
        migrations.AddIndex(
            model_name="holding",
            index=models.Index(
                condition=models.Q(("reader__isnull", False)), fields=["reader"], name="holdings_of_shared"
            ),
        ),
    ]
