from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def keep_owners(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    imports = apps.get_model("memoryapp", "Import").objects.using(editor.connection.alias)
    for import_id, owner in list(imports.exclude(owner_in_file=None).values_list("id", "owner_in_file")):
        imports.filter(id=import_id).update(choices={"owner": owner})
    if editor.connection.vendor == "postgresql":
        # A table with deferred checks still to run cannot be altered.
        editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("memoryapp", "0021_date_private_conversations")]

    operations = [
        migrations.AddField(model_name="import", name="choices", field=models.JSONField(default=dict)),
        migrations.AddField(model_name="import", name="mapping", field=models.JSONField(null=True)),
        migrations.RunPython(keep_owners, migrations.RunPython.noop),
        migrations.RemoveField(model_name="import", name="owner_in_file"),
    ]
