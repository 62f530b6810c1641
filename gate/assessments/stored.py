"""Responses that OpenAI stores for a chain: whose each is, which may be continued, and deleting them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from accounts.locks import lock, writing
from accounts.tokens import keyed_digest
from gate.models import Assessment, StoredResponse
from memoryapp.forgetting import receipts
from memoryapp.jobs import queue as jobs
from memoryapp.llm import openai_responses, providers
from memoryapp.llm.interface import Outage
from memoryapp.llm.replies import at
from memoryapp.models import Receipt

STARTED, CONTINUED, DROPPED, UNAVAILABLE = "started", "continued", "dropped", "unavailable"
DELETED_AT_ONCE = 50


def account() -> str | None:
    """Name the operator's account without its key, so that "not found" is believed only from the same one."""
    endpoint = settings.LLM_PROVIDERS.get("openai", {})
    known = providers.is_configured("openai")
    return keyed_digest("account", f"{endpoint['url']} {endpoint['key']}") if known else None


def caller(key_id: UUID | None) -> str:
    """Name the account of a caller who sends requests, by the key with which they post the replies."""
    return keyed_digest("account", f"key {key_id}")


def expect(row: Assessment) -> StoredResponse:
    """Note, before the request leaves, that a response may be stored. An erasure can then own up to it."""
    return StoredResponse.objects.create(assessment=row, seal=str(row.id), account=account() if row.by_worker else None)


def bind(expected: StoredResponse, response: Any, sender: str | None, now: datetime) -> bool:
    """Take the reply's id, if the reply bears this request's seal and the id is nobody else's."""
    response_id = at(response, "id")
    if openai_responses.seal_of(response) != expected.seal or not re.fullmatch(
        r"[\w-]{1,255}", str(response_id or ""), re.A
    ):
        return False
    with writing():
        lock("stored responses")
        if StoredResponse.objects.filter(response_id=response_id).exists():
            return False
        this = StoredResponse.objects.filter(id=expected.id)
        this.update(response_id=response_id, account=sender)
        this.filter(doomed=True).update(due_at=now)
        _restate(_receipts_of(expected))
    return True


def forget(row: StoredResponse) -> None:
    """Drop the note of a response that is not at the provider, and take it off its receipts."""
    with writing():
        lock("stored responses")
        naming = _receipts_of(row)
        StoredResponse.objects.filter(id=row.id).delete()
        _restate(naming)


def previous(row: Assessment, chain: Sequence[Assessment]) -> str | None:
    """Return the id to continue, if all that it holds may still be sent. `chain` is what `row` follows, oldest first.

    Nothing proves whose a posted id is. So it is given only to the key that posted it, and never sent by the worker.
    """
    if not chain or chain[0].follows_id or StoredResponse.objects.filter(assessment__in=chain, doomed=True).exists():
        return None
    found = StoredResponse.objects.filter(assessment=chain[-1], response_id__isnull=False)
    sender = account() if row.by_worker else caller(row.context.key_id)
    return found.filter(account=sender).values_list("response_id", flat=True).first()


def doom(rows: QuerySet[StoredResponse], now: datetime, receipt: Receipt | None = None) -> int:
    """Have these responses deleted. The receipt, which the caller saves, names each until it is gone."""
    if not rows.exists():
        return 0
    lock("stored responses")
    found = list(rows)
    rows.filter(response_id__isnull=False).update(due_at=now)
    rows.update(doomed=True)
    if receipt:
        for each in found:
            each.receipts.add(receipt)
        _name_on(receipt)
    return len(found)


def _receipts_of(row: StoredResponse) -> list[UUID]:
    return list(row.receipts.values_list("id", flat=True))


def _name_on(receipt: Receipt) -> None:
    left = StoredResponse.objects.filter(receipts=receipt).values_list("response_id", "seal")
    receipts.name_stored(receipt, {response_id or f"{openai_responses.SEAL}={seal}" for response_id, seal in left})


def _restate(receipt_ids: list[UUID]) -> None:
    for receipt in Receipt.objects.select_for_update().filter(id__in=receipt_ids):
        _name_on(receipt)
        receipt.save(update_fields=["remaining"])


def delete_due() -> None:
    """Delete the doomed responses. A failure is tried again, at growing intervals, for as long as it takes."""
    if not providers.is_configured("openai"):
        return
    for row in StoredResponse.objects.filter(due_at__lte=timezone.now()).order_by("due_at")[:DELETED_AT_ONCE]:
        this = StoredResponse.objects.filter(id=row.id)
        if not this.filter(due_at=row.due_at).update(due_at=timezone.now() + jobs.LEASE):
            continue
        try:
            gone = _delete(row)
        except providers.SendFailed as failure:
            wait = jobs.next_wait(row.waited, failure.outage or Outage())
            this.update(waited=min(row.waited + wait, jobs.PATIENCE), due_at=timezone.now() + timedelta(seconds=wait))
            return
        if gone:
            forget(row)
        else:
            this.update(due_at=None)


def _delete(row: StoredResponse) -> bool:
    """Return whether it is gone. One that Wellkept did not send is first read, so a forged id deletes nothing."""
    ours, response_id = row.account == account(), str(row.response_id)
    try:
        if not ours and openai_responses.seal_of(providers.fetch_stored(response_id)) != row.seal:
            return False
        providers.delete_stored(response_id)
    except providers.SendFailed as failure:
        if failure.status != 404:
            raise
        return ours
    return True
