from django.db import migrations, models

from accounts.tokens import decrypted, encrypted


def rewriting(change):
    def rewrite(apps, schema_editor):
        for webhook in apps.get_model("memoryapp", "Webhook").objects.all():
            webhook.secret = change(webhook.secret)
            webhook.save(update_fields=["secret"])

    return rewrite


class Migration(migrations.Migration):
    dependencies = [
        ("memoryapp", "0016_mark_lost_changes"),
    ]

    operations = [
        migrations.AddField("installation", "digest_key", models.TextField(null=True)),
        migrations.AddField("installation", "endings_told_at", models.DateTimeField(null=True)),
        migrations.AddField("webhook", "old_secrets", models.JSONField(db_default={}, default=dict)),
        migrations.AlterField("webhook", "secret", models.TextField()),
        migrations.RunPython(rewriting(encrypted), rewriting(decrypted)),
    ]
