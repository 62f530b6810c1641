from django.db import migrations, models

from memoryapp.search.analysis import analyse


def fill(apps, schema_editor):
    """Today's rules will do: an analysis says which rules made it."""
    embeddings = apps.get_model("memoryapp", "Embedding").objects.filter(record__head__isnull=False)
    rows = embeddings.order_by("record_id").values_list("record_id", "record__head__text")
    adapt, connection = embeddings.model._meta.pk.get_db_prep_value, schema_editor.connection
    page = list(rows[:5000])
    while page:
        with connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE memoryapp_embedding SET analysis = %s WHERE record_id = %s",
                [(analyse(text), adapt(record_id, connection)) for record_id, text in page],
            )
        page = list(rows.filter(record_id__gt=page[-1][0])[:5000])


class Migration(migrations.Migration):
    dependencies = [("memoryapp", "0025_pack_manifests")]

    operations = [
        migrations.AddField(model_name="embedding", name="analysis", field=models.BinaryField(null=True)),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
