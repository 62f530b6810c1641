import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("memoryapp", "0008_keep_the_judges_score"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="contextentry",
            name="withheld_spans",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="dependency",
            name="parent_spans",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="receipt",
            name="sentences",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="record",
            name="cleared_with_scope",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="record",
            name="revivable",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="record",
            name="withheld_spans",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.CreateModel(
            name="Preview",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("action", models.CharField(max_length=16)),
                ("listed", models.JSONField()),
                ("created_at", models.DateTimeField(db_index=True)),
                ("applied_at", models.DateTimeField(null=True)),
                (
                    "key",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="accounts.key"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "receipt",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memoryapp.receipt",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="proposal",
            name="preview",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="proposals", to="memoryapp.preview"
            ),
        ),
        migrations.CreateModel(
            name="Withholding",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("version", models.PositiveIntegerField()),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
                ("digest", models.UUIDField(db_index=True, null=True)),
                ("cause", models.CharField(max_length=16)),
                ("basis", models.CharField(max_length=16)),
                ("because_version", models.PositiveIntegerField(null=True)),
                ("erased", models.BooleanField(default=False)),
                ("destroyed", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField()),
                (
                    "because",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="memoryapp.record"
                    ),
                ),
                (
                    "receipt",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memoryapp.receipt",
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="withholdings", to="memoryapp.record"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
