"""Idempotency keys. The note of an answer commits with the change itself, so a retry never does it twice."""

from datetime import datetime, timedelta
from typing import Any

from django.db import IntegrityError

from accounts.errors import Conflict
from accounts.locks import writing
from memoryapp.ledger import log as ledger
from memoryapp.models import Replay

REPLAY_LIFE = timedelta(hours=24)


class AlreadyAnswered(Exception):
    """The same request finished first on another connection. This one's work must roll back."""


def find_replay(key_digest: str, request_digest: str, now: datetime) -> Replay | None:
    replay = Replay.objects.filter(key_digest=key_digest, created_at__gt=now - REPLAY_LIFE).first()
    if replay and replay.request_digest != request_digest:
        detail = "This Idempotency-Key was already used for a different request."
        raise Conflict(detail, code="idempotency_mismatch", field="Idempotency-Key")
    if replay:
        ledger.confirm(replay.created_at)
    return replay


def save_replay(key_digest: str, request_digest: str, status: int, outline: Any, now: datetime) -> None:
    try:
        with writing():
            Replay.objects.filter(key_digest=key_digest, created_at__lte=now - REPLAY_LIFE).delete()
            Replay.objects.create(
                key_digest=key_digest, request_digest=request_digest, status=status, outline=outline, created_at=now
            )
    except IntegrityError:
        raise AlreadyAnswered from None
