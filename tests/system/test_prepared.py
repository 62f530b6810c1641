"""What a recall saves on PostgreSQL: planning, and the check that begins each request."""

from contextlib import closing

import pytest
from django.db import connection, connections

from accounts.prepared import select

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.postgresql,
    pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no server."),
]


@pytest.mark.parametrize(("pooled", "kept"), [(False, ["SELECT $1::text"]), (True, [])])
def test_statements_are_kept_without_their_words_and_never_behind_a_pooler(pooled, kept, monkeypatch):
    connection.close()
    monkeypatch.setitem(connection.settings_dict, "DISABLE_SERVER_SIDE_CURSORS", pooled)
    with connection.cursor() as cursor:
        for _ in range(5):
            assert select("SELECT %s::text", "Leeds") == [("Leeds",)]
            cursor.execute("SELECT %s", ["Leeds"])
        cursor.execute("SELECT statement FROM pg_prepared_statements")
        assert [statement for [statement] in cursor.fetchall()] == kept


def test_a_connection_that_the_server_ends_is_noticed_straight_after_a_check():
    [[backend]] = select("SELECT pg_backend_pid()")
    assert connection.is_usable()
    with closing(connections.create_connection("default")) as other, other.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(%s, 5000)", [backend])
    assert not connection.is_usable()
    connection.close()
