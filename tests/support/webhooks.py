"""A webhook receiver on loopback, and a made-up internet in which nothing is really resolved or contacted."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network
from types import SimpleNamespace

import pytest

__all__ = ["internet", "receiver"]

HOOK, PUBLIC = "https://hooks.example/in", "93.184.216.34"


@pytest.fixture
def internet(monkeypatch):
    """`names` is all that resolves. A connection is noted in `calls`, and answers 204 unless its address is `down`."""
    import httpcore2
    from httpcore2._backends.auto import AutoBackend

    net = SimpleNamespace(names={"hooks.example": [PUBLIC]}, down=set(), lookups=0, calls=[])

    def resolve(host, port, **_):
        net.lookups += 1
        if host not in net.names:
            raise socket.gaierror
        return [(None, None, None, "", (address, 0)) for address in net.names[host]]

    class Connection(httpcore2.AsyncMockStream):
        async def write(self, buffer, timeout=None):
            net.calls[-1].sent += buffer

        async def start_tls(self, ssl_context, server_hostname=None, timeout=None):
            net.calls[-1].certificate_for = ssl_context.check_hostname and server_hostname
            return self

    async def connect(_, host, port, **options):
        net.calls.append(SimpleNamespace(to=(host, port), sent=b""))
        if host in net.down:
            raise httpcore2.ConnectError
        return Connection([b"HTTP/1.1 204 No Content\r\n\r\n"])

    monkeypatch.setattr("memoryapp.webhooks.http.getaddrinfo", resolve)
    monkeypatch.setattr(AutoBackend, "connect_tcp", connect)
    return net


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.got.append(
            SimpleNamespace(path=self.path, headers=dict(self.headers), body=body, **json.loads(body))
        )
        self.server.meanwhile(self)
        with suppress(OSError):
            self.send_response(self.server.status)
            for name, value in self.server.headers.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(tls=None):
    """It keeps each request in `got`, calls `meanwhile`, and answers with `status` and `headers`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/in"
        server.got, server.status, server.headers, server.meanwhile = [], 204, {}, lambda _: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def receiver(settings):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    with receiving() as server:
        yield server
