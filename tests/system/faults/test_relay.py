"""The fault run's relay does to a connection what each fault says."""

import socket
from contextlib import ExitStack, closing

import pytest

from benchmarks.fault_relay import HOST, Relay


@pytest.fixture
def line():
    """A relay, and a way to get the client's and the server's socket of a new connection through it."""
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server((HOST, 0)))
        relay = stack.enter_context(closing(Relay(listener.getsockname()[1])))

        def connect():
            client = stack.enter_context(socket.create_connection((HOST, relay.port), timeout=30))
            server = stack.enter_context(listener.accept()[0])
            server.settimeout(30)
            for sender, receiver in ((client, server), (server, client)):
                sender.sendall(b"hello")
                assert receiver.recv(9) == b"hello"
            return client, server

        yield relay, connect


def is_silent(end):
    end.settimeout(0.05)
    try:
        end.recv(9, socket.MSG_PEEK)
    except TimeoutError:
        return True
    finally:
        end.settimeout(30)
    return False


def test_a_cut_ends_both_sides(line):
    relay, connect = line
    ends = connect()
    relay.cut()
    assert [end.recv(9) for end in ends] == [b"", b""]
    connect()


def test_a_stall_only_delays(line):
    relay, connect = line
    client, server = connect()
    relay.stalled = True
    client.sendall(b"late")
    assert is_silent(server)
    relay.stall(0)
    assert server.recv(9) == b"late"


def test_a_request_arrives_and_its_answer_is_lost(line):
    relay, connect = line
    client, server = connect()
    relay.deaf = True
    client.sendall(b"commit")
    assert server.recv(9) == b"commit"
    server.sendall(b"done")
    assert is_silent(client)
    relay.lose_answers(0)
    assert client.recv(9) == b""


def test_an_abandoned_connection_passes_on_nothing_not_even_its_end(line):
    relay, connect = line
    client, server = connect()
    relay.abandon()
    client.sendall(b"lost")
    client.close()
    assert is_silent(server)
    connect()
