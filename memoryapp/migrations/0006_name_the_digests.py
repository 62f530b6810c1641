from django.db import migrations, models


def renamed(old, new):
    field = models.UUIDField(db_column=old, db_index=True, null=True)
    return [migrations.AlterField("record", old, field), migrations.RenameField("record", old, new)]


class Migration(migrations.Migration):
    """The columns keep their names."""

    dependencies = [("memoryapp", "0005_ledger")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[*renamed("twin", "content_digest"), *renamed("slot", "key_digest")]
        )
    ]
