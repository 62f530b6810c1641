import logging
import re

SECRET_PATH = re.compile(r"(/link/|/setup/|/reset/key/)\S+")


class TokenlessFormatter(logging.Formatter):
    """Django names the path of a failed request, and some paths are one-time tokens."""

    def format(self, record: logging.LogRecord) -> str:
        return SECRET_PATH.sub(r"\1[hidden]", super().format(record))
