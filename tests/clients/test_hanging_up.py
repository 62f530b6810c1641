"""A request whose caller hangs up part way through the body is dropped. The part that came is never acted on."""

import socket
from collections import Counter
from urllib.parse import urlsplit

import pytest
from django.conf import settings

from memoryapp.project.traffic import ANSWERED
from tests.panel.visitors import Visitor, url
from tests.support.checks import nothing_changes
from tests.support.servers import eventually

CSRF = "x" * 32
PASTED = "purpose=home&pasted=I+keep+bees"
UPLOAD = (
    '--edge\r\nContent-Disposition: form-data; name="purpose"\r\n\r\nhome\r\n'
    '--edge\r\nContent-Disposition: form-data; name="file"; filename="list"\r\n\r\n- I keep bees.\r\n--edge--\r\n'
)
SIZED = "Content-Length: 1000"


def statuses():
    counts = Counter()
    for sample in ANSWERED.collect()[0].samples:
        counts[sample.labels["status"]] += sample.value
    return counts


@pytest.mark.parametrize(
    ("path", "headers", "part"),
    [
        ("/api/v1/scopes/home/erase", [SIZED], ""),
        ("/api/v1/scopes/home/erase", ["Transfer-Encoding: chunked"], "2\r\n{}\r\n"),
        ("/api/v1/imports", [SIZED, "Content-Type: multipart/form-data; boundary=edge"], UPLOAD),
        (url("transfer"), [SIZED, "Content-Type: application/x-www-form-urlencoded"], PASTED),
    ],
    ids=["json", "chunks", "upload", "form"],
)
def test_half_a_request_changes_nothing(live, path, headers, part):
    alice, address = Visitor("alice"), urlsplit(live.url)
    alice.says("I keep quokkas.", purpose="home")
    session = alice.client.cookies[settings.SESSION_COOKIE_NAME].value
    head = [
        f"POST {path} HTTP/1.1",
        f"Host: {address.netloc}",
        f"Authorization: Bearer {live.key()}",
        f"Cookie: {settings.SESSION_COOKIE_NAME}={session}; {settings.CSRF_COOKIE_NAME}={CSRF}",
        f"X-CSRFToken: {CSRF}",
        "Expect: 100-continue",
        *headers,
    ]
    before = statuses()
    with nothing_changes():
        with socket.create_connection((address.hostname, address.port)) as caller:
            caller.sendall("\r\n".join([*head, "", ""]).encode())
            assert caller.recv(1000).startswith(b"HTTP/1.1 100")
            caller.sendall(part.encode())
        eventually(lambda: statuses() - before, "the end of the request")
    assert statuses() - before == {"400": 1}
