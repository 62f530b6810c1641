"""Filling a throwaway PostgreSQL database by SQL, with copies of one person who was stored through the API."""

from typing import Any

import psycopg

TEMPLATE = "template"
LEDGER_ENTRIES_EACH = 20
# In a copy, these columns name the copy's own rows.
OWN = {"id", "owner_id", "person_id", "editor_id", "scope_id", "record_id", "head_id", "subject", "twin", "slot"}
OF_RECORDS = "record_id IN (SELECT id FROM memoryapp_record WHERE owner_id = %(person)s)"
# Each table's rows of the template.
ROWS = {
    "accounts_person": "id = %(person)s",
    "memoryapp_scope": "owner_id = %(person)s",
    "memoryapp_record": "owner_id = %(person)s",
    "memoryapp_revision": OF_RECORDS,
    "memoryapp_embedding": OF_RECORDS,
    "memoryapp_holding": OF_RECORDS,
    "memoryapp_context": "owner_id = %(person)s",
    "memoryapp_event": "owner_id = %(person)s",
}
# Recalls are spread evenly over the last year, and so have lost their queries, but for the last month's.
AGE = "now() - interval '365 days' * ((hashtext(t.id::text || n) & 65535) / 65536.0)"
SPECIAL = {
    ("accounts_person", "handle"): "'copy' || n",
    ("memoryapp_holding", "id"): "nextval(pg_get_serial_sequence('memoryapp_holding', 'id'))",
    ("memoryapp_context", "created_at"): AGE,
    ("memoryapp_context", "query"): f"CASE WHEN {AGE} > now() - interval '29 days' THEN query END",
    ("memoryapp_event", "created_at"): AGE,
}
# How full the pages of an index are once it has grown by inserts in no order.
FILL = 70


def copy_template(database: psycopg.Connection[Any], copies: int) -> None:
    """Add the people `copy1` onwards. Their manifests are of the right size, but name the template's records."""
    [(person, tenant)] = database.execute("SELECT id, tenant_id FROM accounts_person WHERE handle = %s", [TEMPLATE])
    named = {"person": person, "tenant": tenant, "copies": copies}
    # Foreign keys go unchecked, and each index is built once, at the end.
    database.execute("SET session_replication_role = replica; SET maintenance_work_mem = '256MB'")
    for table, rows in ROWS.items():
        found = database.execute("SELECT column_name FROM information_schema.columns WHERE table_name = %s", [table])
        columns = {f'"{name}"': SPECIAL.get((table, name)) or _copied(name) for (name,) in found}
        database.execute("UPDATE pg_index SET indisready = false WHERE indrelid = %s::regclass", [table])
        database.execute(
            f"WITH t AS MATERIALIZED (SELECT * FROM {table} WHERE {rows}) INSERT INTO {table} ({', '.join(columns)}) "
            f"SELECT {', '.join(columns.values())} FROM generate_series(1, %(copies)s) n, t",
            named,
        )
        indexes = database.execute("SELECT indexrelid::regclass FROM pg_index WHERE indrelid = %s::regclass", [table])
        for (index,) in indexes.fetchall():
            database.execute(f"ALTER INDEX {index} SET (fillfactor = {FILL})")
        database.execute(f"REINDEX TABLE {table}")
    database.execute(
        "INSERT INTO memoryapp_ledgerentry (id, kind, tenant, data, at) SELECT gen_random_uuid(), 'keys_revoked', "
        "%(tenant)s, jsonb_build_object('keys', jsonb_build_array(gen_random_uuid())), now() "
        f"FROM generate_series(1, %(copies)s * {LEDGER_ENTRIES_EACH})",
        named,
    )
    database.execute("RESET session_replication_role")
    database.execute("VACUUM ANALYZE")
    database.execute("CHECKPOINT")


def _copied(column: str) -> str:
    return f'md5(t."{column}"::text || n)::uuid' if column in OWN else f't."{column}"'


def count(database: psycopg.Connection[Any], table: str) -> int:
    [(rows,)] = database.execute(f"SELECT count(*) FROM {table}")
    return int(rows)


def bytes_each(database: psycopg.Connection[Any], table: str, *others: str) -> float:
    """Return the size of these tables with their indexes, for each row of the first."""
    [(size,)] = database.execute("SELECT sum(pg_total_relation_size(t)) FROM unnest(%s::text[]) t", [[table, *others]])
    return float(size) / count(database, table)
