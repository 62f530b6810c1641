from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0010_explain_withheld_turns"),
    ]

    operations = [
        migrations.AddField(
            model_name="context",
            name="block",
            field=models.CharField(db_default="json", default="json", max_length=8),
        ),
        migrations.AddField(
            model_name="contextentry",
            name="later",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="job",
            name="result",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="purpose",
            name="excluded_topics",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="record",
            name="extraction",
            field=models.CharField(max_length=16, null=True),
        ),
        migrations.AddField(
            model_name="seenmessage",
            name="request",
            field=models.CharField(max_length=16, null=True),
        ),
    ]
