"""Logs say which route failed, how and where, and hold nobody's words."""

import json
import logging
import re
import sys
import threading
import warnings
from io import StringIO
from uuid import uuid4

import httpx
import pytest

from memoryapp import tasks
from memoryapp.project.logs import JsonFormatter, PlainFormatter
from memoryapp.server.output import log_stray_errors
from tests.support.servers import PATIENCE_SECONDS, eventually

WORD = "zqxquokka"


@pytest.fixture
def logs(caplog):
    """Returns what both formats have written so far: the JSON lines parsed, and the plain text."""
    caplog.set_level(logging.INFO, "memoryapp")
    handlers = [logging.StreamHandler(StringIO()) for _ in range(2)]
    for handler, formatter in zip(handlers, (JsonFormatter(), PlainFormatter()), strict=True):
        handler.setFormatter(formatter)
        logging.root.addHandler(handler)

    def written():
        structured, plain = (handler.stream.getvalue() for handler in handlers)
        assert WORD not in structured + plain
        return [json.loads(line) for line in structured.splitlines()], plain

    yield written
    for handler in handlers:
        logging.root.removeHandler(handler)


@pytest.fixture
def web(live):
    with httpx.Client(base_url=live.url, timeout=PATIENCE_SECONDS, trust_env=False) as client:
        yield client


def lines_of(response, logs):
    """What was logged for this request. Its last line comes just after the answer."""

    def finished():
        lines = [line for line in logs()[0] if line.get("request_id") == response.headers["X-Request-ID"]]
        return lines if lines and "status" in lines[-1] else None

    return eventually(finished, "the request's log line")


def fail(*args, **kwargs):
    try:
        raise ExceptionGroup(WORD, [OSError(2, WORD, WORD)])
    except ExceptionGroup as group:
        error = ValueError(WORD)
        error.add_note(WORD)
        raise error from group


@pytest.mark.parametrize(
    ("method", "path", "headers", "expected"),
    [
        ("GET", f"/api/v1/people/{WORD}?q={WORD}", {}, ("GET", "/api/v1/people/<path:handle>", 401)),
        ("POST", f"/link/{WORD}", {"Origin": f"http://{WORD}.example"}, ("POST", "/link/<str:token>", 403)),
        ("GET", f"/setup/{WORD}", {"Host": f"{WORD}.example"}, ("GET", "unmatched", 400)),
        ("PROPFIND", f"/{WORD}", {"X-Request-ID": WORD}, ("OTHER", "unmatched", 404)),
        ("POST", f"/mcp?{WORD}", {"Authorization": f"Bearer {WORD}"}, ("POST", "/mcp", 401)),
    ],
)
def test_a_request_is_logged_by_its_pattern(web, logs, method, path, headers, expected):
    line = lines_of(web.request(method, path, headers=headers), logs)[-1]
    assert (line["method"], line["route"], line["status"]) == expected
    assert line["ms"] > 0


def test_a_proxys_request_id_is_kept(web, logs):
    given = str(uuid4())
    response = web.get("/healthz", headers={"X-Request-ID": given})
    assert lines_of(response, logs)[-1]["request_id"] == given


def test_a_refused_host_names_the_setting(web, logs):
    refusal, _ = lines_of(web.get("/", headers={"Host": f"{WORD}.example"}), logs)
    assert "WELLKEPT_ALLOWED_HOSTS" in refusal["message"]


def test_a_crash_is_logged_with_its_types_and_places(live, web, logs, monkeypatch):
    monkeypatch.setattr("memoryapp.jobs.queries.get_job", fail)
    response = web.get(f"/api/v1/jobs/{uuid4()}", headers={"Authorization": f"Bearer {live.key()}"})
    crash, _ = lines_of(response, logs)
    assert (crash["level"], crash["message"]) == ("error", "GET /api/v1/jobs/<str:id> answered 500.")
    kinds = re.findall(r"^(?:Traceback of|Caused by) (.*)", crash["exception"], re.MULTILINE)
    assert kinds == ["ValueError", "ExceptionGroup", "FileNotFoundError (ENOENT)"]
    assert "in get_job" in crash["exception"]
    assert f"answered 500. (request {crash['request_id']})\n{crash['exception']}" in logs()[1]


def test_a_failed_task_is_logged_without_what_celery_would_quote(logs, monkeypatch):
    monkeypatch.setattr("memoryapp.jobs.worker.sweep", fail)
    tasks.sweep.apply()
    [line] = logs()[0]
    assert line["logger"] == "celery.app.trace"
    assert "in sweep" in line["exception"]


def test_warnings_and_stray_errors_are_logged_without_their_messages(logs, monkeypatch):
    for module, hook in ((threading, "excepthook"), (sys, "excepthook"), (sys, "unraisablehook")):
        monkeypatch.setattr(module, hook, getattr(module, hook))
    with warnings.catch_warnings(action="always"):
        log_stray_errors()
        warnings.warn(WORD, stacklevel=1)
        thread = threading.Thread(target=fail)
        thread.start()
        thread.join()
        type("Leftover", (), {"__del__": fail})()
        sys.excepthook(ValueError, ValueError(WORD), None)
    warned, *died = logs()[0]
    assert warned["message"].startswith(f"UserWarning at {__file__}:")
    assert [line["exception"].splitlines()[0] for line in died] == ["Traceback of ValueError"] * 3
