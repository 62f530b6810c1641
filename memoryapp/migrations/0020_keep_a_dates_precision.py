from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def fill(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    revisions = apps.get_model("memoryapp", "Revision").objects.using(editor.connection.alias)
    for precision in ("month", "year"):
        revisions.filter(metadata__date_precision=precision).update(said_precision=precision)
    revisions.filter(undated=True).update(said_precision="unknown")
    if editor.connection.vendor == "postgresql":
        # A table with deferred checks still to run cannot be altered.
        editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("memoryapp", "0019_index_endings")]

    operations = [
        migrations.AddField(
            model_name="revision",
            name="said_precision",
            field=models.CharField(db_default="time", default="time", max_length=8),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.RemoveField(model_name="revision", name="undated"),
    ]
