"""The ASGI application, with clients that stall as they send or as they take."""

import asyncio

import pytest
from django.http import HttpResponse, StreamingHttpResponse

from memoryapp.common import limits
from memoryapp.project import asgi
from memoryapp.project.bodies import Deadline
from memoryapp.project.bridge import Bridge


def request(path="/", method="POST", **headers):
    named = [(name.replace("_", "-").encode(), str(value).encode()) for name, value in headers.items()]
    fixed = {"type": "http", "http_version": "1.1", "query_string": b""}
    return fixed | {"method": method, "path": path, "headers": [(b"host", b"testserver"), *named]}


async def call(application, scope, *parts, pause=0, ends=True, taking=None):
    """Return the status, the body, and how many parts were never asked for."""
    parts, sent = list(parts), []

    async def receive():
        await asyncio.sleep(pause if parts or ends else 3600)
        return {"type": "http.request", "body": parts.pop(0) if parts else b"", "more_body": bool(parts) or not ends}

    async def send(message):
        if taking:
            await taking.wait()
        sent.append(message)

    await application(scope, receive, send)
    assert [message["type"] for message in sent].count("http.response.start") == 1
    return sent[0]["status"], b"".join(message.get("body", b"") for message in sent), len(parts)


def with_one_thread(view):
    def wsgi(environ, start_response):
        start_response("200 OK", [])
        return view(environ)

    bridge = Bridge(wsgi, 1)

    async def application(scope, receive, send):
        deadline = Deadline(receive, send)
        await bridge(scope, deadline.receive, deadline.send)

    return application


def echo(environ):
    return HttpResponse(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))


@pytest.mark.parametrize(
    "headers",
    [
        {"content_length": 9},
        {"transfer_encoding": "chunked"},
        {"content_length": 10**8, "content_type": "multipart/form-data"},
    ],
)
def test_stalled_uploads_hold_no_thread(headers):
    async def story():
        application = with_one_thread(echo)
        stalled = [asyncio.create_task(call(application, request(**headers), b"half", ends=False)) for _ in range(20)]
        await asyncio.sleep(0)
        assert await call(application, request(content_length=2), b"ok") == (200, b"ok", 0)
        assert not any(task.done() for task in stalled)

    asyncio.run(story())


def test_a_stalled_download_holds_no_thread_and_arrives_whole():
    chunks = [bytes([number]) * 50_000 for number in range(40)]

    async def story():
        application, taking = with_one_thread(lambda _: StreamingHttpResponse(chunks)), asyncio.Event()
        stalled = asyncio.create_task(call(application, request(method="GET"), taking=taking))
        await asyncio.sleep(0)
        assert await call(application, request(method="GET")) == (200, b"".join(chunks), 0)
        taking.set()
        assert await stalled == (200, b"".join(chunks), 0)

    asyncio.run(story())


@pytest.mark.parametrize(("parts", "status"), [([], 408), ([b"x"] * 100, 408), ([b"x" * 1000] * 40, 200)])
def test_a_silence_or_a_trickle_is_refused_and_a_steady_body_is_not(parts, status, monkeypatch):
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.25)
    answer = call(with_one_thread(echo), request(transfer_encoding="chunked"), *parts, pause=0.01, ends=bool(parts))
    assert asyncio.run(answer)[0] == status


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("path", ["/api/v1/records", "/mcp", "/accounts/login/"])
def test_every_way_in_has_the_deadline(path, alice, monkeypatch):
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.05)
    key = alice.new_key("agent", default_purpose="home").headers["Authorization"]
    scope = request(path, authorization=key, content_type="application/json", accept="*/*", content_length=99)
    assert asyncio.run(call(asgi.application, scope, b"{", ends=False))[0] == 408


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("path", "status"), [("/api/v1/imports", 401), ("/imports", 413)])
def test_a_strangers_large_upload_is_never_received(path, status):
    scope = request(path, content_type="multipart/form-data; boundary=b", content_length=10**8)
    assert asyncio.run(call(asgi.application, scope, b"--b"))[::2] == (status, 1)


@pytest.mark.django_db(transaction=True)
def test_a_large_upload_is_received_and_done_once(alice, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 1000)
    part = '--b\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n{}\r\n'.format
    body = f"{part('purpose', '', 'home')}{part('file', '; filename=a.txt', 'I keep bees. ' * 200)}--b--\r\n".encode()
    form = {"content_type": "multipart/form-data; boundary=b", "content_length": len(body)}
    scope = request("/api/v1/imports", authorization=alice.headers["Authorization"], idempotency_key="once", **form)
    assert asyncio.run(call(asgi.application, scope, body[:900], body[900:]))[::2] == (202, 0)
    assert len(alice.get("/imports")["results"]) == 1
