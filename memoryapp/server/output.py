"""What `serve` and `worker` say. With JSON logs, all of it goes to the log, so that every line can be parsed."""

import logging
import os
import sys
import threading
import warnings
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import OutputWrapper

logger = logging.getLogger(__name__)


def is_collected() -> bool:
    return bool(settings.LOG_FORMAT == "json")


def say(stream: OutputWrapper, text: str) -> None:
    if is_collected():
        logger.info("%s", " ".join(text.split()))
    else:
        stream.write(text, str)
        stream.flush()


def mute_celery() -> None:
    """Close standard output under JSON logs: Celery writes a plain line there as it stops."""
    if is_collected():
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


def log_stray_errors() -> None:
    """Log warnings and uncaught errors. Python would print their messages, which can quote someone's words."""

    def warned(message: Any, category: type[Warning], filename: str, lineno: int, *rest: Any, **named: Any) -> None:
        logger.warning("%s at %s:%s.", category.__name__, filename, lineno)

    warnings.showwarning = warned
    threading.excepthook = lambda failure: logger.error("A thread ended.", exc_info=failure.exc_value)
    sys.unraisablehook = lambda failure: logger.error("A clean-up failed.", exc_info=failure.exc_value)
    sys.excepthook = lambda _, error, __: logger.error("The process ended.", exc_info=error)
