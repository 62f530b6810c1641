"""Log lines, plain or JSON, that hold nobody's words.

A path can be a handle or a one-time token, an exception's message can quote what was being saved, and a library can
quote either. So a message is written only if its logger is known not to, and an exception only as types and frames.
"""

import errno
import json
import logging
import traceback
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.http import HttpRequest

from memoryapp.project import traffic

# Ours, and those that speak only of connections, downloads and broker messages, which carry ids.
WORDLESS = (
    *("accounts.", "gate.", "memoryapp."),
    *("celery.beat.", "celery.worker.consumer.", "huggingface_hub.", "kombu.", "uvicorn.error."),
)
HINTS = {
    "django.security.DisallowedHost": "Its host is neither that of WELLKEPT_URL nor in WELLKEPT_ALLOWED_HOSTS.",
    "django.security.csrf": "It failed the CSRF check. If every form does, check WELLKEPT_URL.",
}


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        note = traffic.current.get()
        line = f"{self.formatTime(record)} {record.levelname} {_message(record)}"
        return "\n".join([f"{line} (request {note.id})" if note else line, *_failures(record)])


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        if note := traffic.current.get():
            line["request_id"] = note.id
        if failures := list(_failures(record)):
            line["exception"] = "\n".join(failures)
        return json.dumps(line | getattr(record, "fields", {}))


class UnsentEmail(BaseEmailBackend):
    """Logs that an email was not sent. Printed among collected logs, its sign-in link would be open to all."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        logging.getLogger(__name__).error("An email was not sent. Set WELLKEPT_EMAIL_URL.")
        return 0


def _message(record: logging.LogRecord) -> str:
    if f"{record.name}.".startswith(WORDLESS):
        return record.getMessage()
    if isinstance(request := getattr(record, "request", None), HttpRequest):
        asked = f"{traffic.known_method(request.method)} {traffic.route_of(request)}"
        return f"{asked} answered {getattr(record, 'status_code', 500)}. {HINTS.get(record.name, '')}".strip()
    return f"{record.name} reported something at {Path(record.pathname).name}:{record.lineno}."


def _failures(record: logging.LogRecord) -> Iterator[str]:
    """Yield the traceback of the exception, then of those that led to it or that it groups."""
    waiting = [record.exc_info[1] if record.exc_info else None]
    seen: set[int] = set()
    while waiting:
        error = waiting.pop()
        if error is None or id(error) in seen:
            continue
        frames = "".join(traceback.format_tb(error.__traceback__))
        yield f"{'Caused by' if seen else 'Traceback of'} {_kind(error)}\n{frames}".rstrip()
        seen.add(id(error))
        waiting.append(error.__cause__ if error.__suppress_context__ else error.__context__)
        waiting += error.exceptions if isinstance(error, BaseExceptionGroup) else ()


def _kind(error: BaseException) -> str:
    """Name an exception's type, with the code that the system or the database gave."""
    code = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
    code = code or getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None)
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    return f"{name} ({code})" if code else name
