import uuid

import django.db.models.functions.datetime
from django.db import migrations, models
from django.utils import timezone


def begin(apps, schema_editor):
    apps.get_model("memoryapp", "LedgerEntry").objects.create(kind="begun", at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0004_reindex"),
    ]

    operations = [
        migrations.CreateModel(
            name="LedgerEntry",
            fields=[
                ("number", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("kind", models.CharField(max_length=32)),
                ("tenant", models.UUIDField(null=True)),
                ("person", models.UUIDField(db_index=True, null=True)),
                ("data", models.JSONField(default=dict)),
                ("at", models.DateTimeField(db_index=True)),
                ("noted_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
        ),
        migrations.RunPython(begin, migrations.RunPython.noop),
    ]
