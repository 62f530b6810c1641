"""Celery's broker: Redis, or kombu's filesystem transport changed so that a worker never reads half a message."""

import ssl
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any
from urllib.parse import urlsplit

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads

# Left alone, kombu checks nothing. An `ssl_` option in the address replaces these with redis's defaults: the same.
CHECKED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


class Channel(filesystem.Channel):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        Path(self.data_folder_out).mkdir(parents=True, exist_ok=True)

    # kombu's two base classes name this parameter differently, so no signature matches both.
    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4().hex}.draft"
        try:
            draft.write_text(dumps(payload))
            draft.rename(draft.with_suffix(f".{queue}.msg"))
        except OSError:
            # A full disk still takes empty files.
            draft.unlink(missing_ok=True)
            raise

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        for path in sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg")):
            try:
                content = path.read_bytes()
                path.unlink()
                return dict(loads(content))
            except (FileNotFoundError, ValueError):
                # Another worker took it, or a power cut emptied it. The sweep sends a lost job again.
                continue
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel


def options(redis_url: str, folder: Path) -> dict[str, Any]:
    if redis_url:
        # A request tries the broker once and briefly. The sweep sends whatever that loses.
        timeouts = {"socket_connect_timeout": 1, "socket_timeout": 2, "max_retries": 0}
        # A worker drops a connection on which its wait for a message has had no answer for this long.
        timeouts["health_check_interval"] = 5
        secured = {"broker_use_ssl": CHECKED} if urlsplit(redis_url).scheme == "rediss" else {}
        return {"broker_url": redis_url, "broker_transport_options": timeouts} | secured
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": f"{__name__}:Transport",
        "broker_transport_options": {
            "data_folder_in": str(folder / "messages"),
            "data_folder_out": str(folder / "messages"),
            "control_folder": str(folder / "control"),
            "polling_interval": 0.05,
        },
    }
