"""A connection to PostgreSQL that stays open and passes nothing on: each end gives up on the other."""

from contextlib import closing

import pytest
from django.db import Error, connection

from accounts.outages import outage
from benchmarks.fault_relay import Relay
from memoryapp.server import stalls
from tests.support.caller import refused
from tests.support.servers import eventually

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.postgresql,
    pytest.mark.long,
    pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no connection to stall."),
]


@pytest.fixture
def relay(settings, monkeypatch):
    settings.DATABASE_TIMEOUT = 1
    with closing(Relay(connection.settings_dict["PORT"])) as relay, monkeypatch.context() as patch:
        patch.setitem(connection.settings_dict, "PORT", relay.port)
        patch.setitem(stalls._limit, "seconds", 0)
        stalls.limit()
        yield relay
        connection.close()


def ask(database, statement):
    with database.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone()[0]


def test_a_request_is_refused_in_time_and_the_next_has_a_new_connection(alice, relay):
    alice.remember("I live in Leeds.")
    relay.abandon()
    with refused(503, "database_unavailable"):
        alice.remember("I keep bees.")
    # What a server does between requests, and Django's test client leaves out.
    connection.close_if_unusable_or_obsolete()
    alice.remember("I keep bees.")
    assert alice.get("/records")["count"] == 2


def test_the_locks_of_a_transaction_that_is_cut_off_are_released(relay):
    with closing(connection.copy()) as stalled:
        stalled.set_autocommit(False)
        ask(stalled, "SELECT pg_advisory_xact_lock(1)")
        relay.abandon()
        assert eventually(lambda: ask(connection, "SELECT pg_try_advisory_xact_lock(1)"), "the lock")


def test_a_transaction_that_postgresql_gave_up_on_is_an_outage(relay):
    with closing(connection.copy()) as slow:
        slow.set_autocommit(False)
        ask(slow, "SELECT pg_advisory_xact_lock(1)")
        eventually(lambda: ask(connection, "SELECT pg_try_advisory_xact_lock(1)"), "the lock")
        with pytest.raises(Error) as raised:
            ask(slow, "SELECT 1")
    assert outage(raised.value).code == "database_unavailable"


@pytest.mark.parametrize("fault", [Relay.abandon, Relay.cut])
def test_losing_the_connection_while_a_cursor_is_closed_is_an_outage(relay, fault):
    cursor = connection.chunked_cursor()
    cursor.execute("SELECT 1")
    fault(relay)
    with pytest.raises(Error) as raised:
        cursor.close()
    assert outage(raised.value).code == "database_unavailable"


def test_a_command_waits_as_long_as_it_takes(settings):
    settings.DATABASE_TIMEOUT = 1
    connection.close()
    assert ask(connection, "SELECT true FROM pg_sleep(1.2)")
