from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from memoryapp import models
from memoryapp.api.idempotency import loads, shown
from memoryapp.api.routing import Call
from memoryapp.forgetting.queries import get_receipt


class Remainder(TypedDict):
    store: str
    why: str
    ids: list[UUID]


class Receipt(TypedDict):
    """What an erasure destroyed, and what remains. `finished_at` is null while a hold keeps some of it."""

    id: UUID
    target: str
    purpose: str | None
    erased: int
    cancelled_jobs: int
    stores: list[str]
    remaining: list[Remainder]
    created_at: datetime
    finished_at: datetime | None


def receipt(row: models.Receipt) -> Receipt:
    data: Receipt = {
        "id": row.id,
        "target": row.target,
        "purpose": row.purpose,
        "erased": row.erased,
        "cancelled_jobs": row.cancelled_jobs,
        "stores": row.stores,
        "remaining": row.remaining,
        "created_at": row.created_at,
        "finished_at": row.finished_at,
    }
    return shown("receipt", data)


@loads("receipt")
def _again(call: Call, ids: list[UUID]) -> Iterable[Receipt]:
    return [receipt(get_receipt(call.actor, each)) for each in ids]
