"""Leave nulls out of indexes, keep digests as bytes, and pack kept answers and the results of jobs."""

from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

from memoryapp.models.fields import DigestField, PackedJSONField

SET_NULL = django.db.models.deletion.SET_NULL
DIGESTS = {"replay": ("key_digest", "request_digest"), "seenmessage": ("conversation", "content", "given_id")}


class DropFieldIndex(migrations.AlterField):
    """Django would copy the whole table to do this on SQLite."""

    def database_forwards(self, app_label: str, editor: Any, from_state: Any, to_state: Any) -> None:
        meta = from_state.apps.get_model(app_label, self.model_name)._meta
        with editor.connection.cursor() as cursor:
            found = editor.connection.introspection.get_constraints(cursor, meta.db_table)
        for name, each in found.items():
            if each["index"] and each["columns"] == [meta.get_field(self.name).column]:
                editor.execute(f"DROP INDEX {editor.quote_name(name)}")


class PackJSON(migrations.AlterField):
    """The bytes of plain JSON are a packed value too."""

    def database_forwards(self, app_label: str, editor: Any, from_state: Any, to_state: Any) -> None:
        table, column = f"memoryapp_{self.model_name}", self.name
        if editor.connection.vendor == "postgresql":
            editor.execute(f"ALTER TABLE {table} ALTER {column} TYPE bytea USING convert_to({column}::text, 'UTF8')")
        else:
            super().database_forwards(app_label, editor, from_state, to_state)
            editor.execute(f"UPDATE {table} SET {column} = CAST({column} AS BLOB) WHERE {column} IS NOT NULL")


def shorten_digests(apps: Any, editor: Any) -> None:
    editor.execute(
        "UPDATE memoryapp_replay SET key_digest = substr(key_digest, 1, 32),"
        " request_digest = nullif(substr(request_digest, 1, 32), '')"
    )


def digests_to_bytes(apps: Any, editor: Any) -> None:
    if editor.connection.vendor != "sqlite":
        return
    editor.connection.connection.create_function("from_hex", 1, lambda digits: digits and bytes.fromhex(digits))
    for table, columns in DIGESTS.items():
        editor.execute(f"UPDATE memoryapp_{table} SET {', '.join(f'{each} = from_hex({each})' for each in columns)}")


def sparse_index(model: str, field: str, name: str) -> migrations.AddIndex:
    condition = models.Q((f"{field}__isnull", False))
    return migrations.AddIndex(model, models.Index(condition=condition, fields=[field], name=name))


def link(to: str, related_name: str) -> models.ForeignKey:
    return models.ForeignKey(to, SET_NULL, db_index=False, null=True, related_name=related_name)


class Migration(migrations.Migration):
    dependencies = [("memoryapp", "0028_keep_passes_short")]

    operations = [
        DropFieldIndex("record", "context", link("memoryapp.context", "replies")),
        DropFieldIndex("record", "receipt", link("memoryapp.receipt", "records")),
        DropFieldIndex("record", "content_digest", models.UUIDField(db_column="twin", null=True)),
        DropFieldIndex("record", "key_digest", models.UUIDField(db_column="slot", null=True)),
        DropFieldIndex("revision", "context", link("memoryapp.context", "+")),
        DropFieldIndex("revision", "editor", link(settings.AUTH_USER_MODEL, "+")),
        DropFieldIndex("revision", "editor_key", link("accounts.key", "+")),
        sparse_index("record", "context", "replies"),
        sparse_index("record", "receipt", "erased_records"),
        sparse_index("record", "content_digest", "twins"),
        sparse_index("record", "key_digest", "slots"),
        sparse_index("revision", "context", "revisions_from_contexts"),
        sparse_index("revision", "editor", "revisions_by_people"),
        sparse_index("revision", "editor_key", "revisions_by_keys"),
        migrations.AlterField(
            "dependency",
            "record",
            models.ForeignKey(
                "memoryapp.record",
                django.db.models.deletion.DO_NOTHING,
                db_constraint=False,
                db_index=False,
                related_name="+",
            ),
        ),
        PackJSON("job", "result", PackedJSONField(null=True)),
        PackJSON("replay", "outline", PackedJSONField(null=True)),
        migrations.AlterField("replay", "request_digest", models.CharField(max_length=64, null=True)),
        migrations.RunPython(shorten_digests),
        migrations.AlterField("replay", "key_digest", DigestField(primary_key=True, serialize=False)),
        migrations.AlterField("replay", "request_digest", DigestField(null=True)),
        migrations.AlterField("seenmessage", "conversation", DigestField()),
        migrations.AlterField("seenmessage", "content", DigestField(db_index=True)),
        migrations.AlterField("seenmessage", "given_id", DigestField(null=True)),
        migrations.RunPython(digests_to_bytes),
        sparse_index("seenmessage", "given_id", "given_ids"),
    ]
