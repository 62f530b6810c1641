"""The socket that `serve` listens on, and the address that its links lead to."""

import fcntl
import logging
import os
import socket
import threading
from argparse import ArgumentTypeError
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management.base import CommandError

from memoryapp.common.files import replacing

logger = logging.getLogger(__name__)


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError("give a number from 0 to 65535")
    return int(text)


@contextmanager
def explained(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "That is not a host name"
        raise CommandError(f"cannot listen on {host} port {port}: {cause}. Choose another --host or --port.") from None


def bind(host: str, port: int) -> socket.socket:
    with explained(host, port):
        # IPv4 sorts first, so that "localhost" is also reached as 127.0.0.1.
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    return listener


def adopt_address(host: str, port: int) -> None:
    """Without WELLKEPT_URL, make this process's links lead here."""
    if settings.CONFIGURED_URL:
        return
    everywhere = host in ("0.0.0.0", "::")
    name = "127.0.0.1" if everywhere else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "*" if everywhere else name]
    settings.PUBLIC_URL = f"http://{name}:{port}"


def publish_address() -> None:
    """Make the links that `add-user` prints lead here, as soon as no earlier `serve` is running in the data folder."""
    if settings.CONFIGURED_URL:
        return
    # Never closed: the system drops the lock however this process ends.
    turn = os.open(settings.DATA_DIR, os.O_RDONLY)
    try:
        _publish(turn, fcntl.LOCK_NB)
    except BlockingIOError:
        threading.Thread(target=_publish, args=(turn, 0), daemon=True).start()


def _publish(turn: int, flags: int) -> None:
    fcntl.flock(turn, fcntl.LOCK_EX | flags)
    try:
        note_address()
    except OSError as error:
        logger.warning("The address could not be noted (%s), so `add-user` may print another.", error.strerror)


def note_address() -> None:
    if not settings.ADDRESS_FILE.exists() or settings.ADDRESS_FILE.read_text() != settings.PUBLIC_URL:
        with replacing(settings.ADDRESS_FILE) as draft:
            draft.write_text(settings.PUBLIC_URL)
