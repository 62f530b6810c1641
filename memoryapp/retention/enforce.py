"""Each purpose's retention periods. Celery beat enforces them; a hold suspends those of records and messages."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from memoryapp.common.fields import Retention
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.controls import due
from memoryapp.forgetting import previews
from memoryapp.forgetting.destroy import Removal, lock_holds
from memoryapp.forgetting.holds import finish_erasures
from memoryapp.forgetting.large_erasures import erase
from memoryapp.forgetting.queries import holds_on
from memoryapp.imports import upload
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Blanked
from memoryapp.models import Context, Embedding, Exchange, Purpose, Receipt, Record, Revision, Scope, Withholding
from memoryapp.oauth import tokens
from memoryapp.scopes.locks import locked_scope
from memoryapp.search.updates import update_records
from memoryapp.webhooks import delivery

# Other apps add what they keep of a question, for it to go with the context's query.
WITH_QUERIES: list[Callable[[QuerySet[Context]], object]] = []
WITH_PAYLOADS: list[Callable[[QuerySet[Exchange]], object]] = []


def enforce(now: datetime) -> None:
    expire_leftovers(now)
    for purpose in Purpose.objects.exclude(retention={}):
        periods = Retention(**purpose.retention)
        if periods.records:
            _in_each_scope(due.records(purpose, periods.records, now), _erase, now)
        if periods.messages:
            _in_each_scope(due.messages(purpose, periods.messages, now), _blank, now)
    finish_erasures(now)


def expire_leftovers(now: datetime) -> None:
    """Drop old queries, payloads, import previews, deliveries and tokens. They go by age, so no ledger lists them."""
    configured = Purpose.objects.exclude(retention={})
    for purpose in configured:
        expire_contexts_of(purpose, now)
    its_own = configured.filter(tenant_id=OuterRef("tenant_id"), slug=OuterRef("purpose"))
    _expire_contexts(Context.objects.exclude(Exists(its_own)), Retention(), now)
    upload.expire(now)
    delivery.expire(now)
    previews.expire(now)
    tokens.expire(now)


def expire_contexts_of(purpose: Purpose, now: datetime) -> None:
    _expire_contexts(due.contexts(purpose), Retention(**purpose.retention), now)


def _expire_contexts(contexts: QuerySet[Context], periods: Retention, now: datetime) -> None:
    asked, sent = due.asked(contexts, periods.queries, now), due.sent(contexts, periods.payloads, now)
    for expire in WITH_QUERIES:
        expire(asked)
    for expire_with in WITH_PAYLOADS:
        expire_with(sent)
    drop_words(asked, "query")
    drop_words(sent, "request", "reply")


def drop_words(rows: QuerySet[Any], *fields: str) -> None:
    """Empty these fields. The rows that still have words are found by a read, which keeps no writer waiting."""
    worded = rows.exclude(**{f"{field}__isnull": True for field in fields})
    if ids := list(worded.values_list("id", flat=True)):
        rows.model.objects.filter(id__in=in_ids(ids)).update(**dict.fromkeys(fields))


def _in_each_scope(
    old: QuerySet[Record], remove: Callable[[Scope, QuerySet[Record], datetime], None], now: datetime
) -> None:
    for scope in Scope.objects.filter(id__in=old.values("scope_id")).select_related("owner"):
        with locked_scope(scope):
            lock_holds(scope.tenant_id)
            theirs = old.filter(scope=scope)
            if not holds_on(scope.tenant_id, [scope]) and theirs.exists():
                remove(scope, theirs, now)


def _erase(scope: Scope, records: QuerySet[Record], now: datetime) -> None:
    receipt = Receipt(
        tenant_id=scope.tenant_id, owner_id=scope.owner_id, purpose=scope.purpose, target="retention", created_at=now
    )
    erase(None, receipt, {scope: Removal(ids_of(records))})


def _blank(scope: Scope, messages: QuerySet[Record], now: datetime) -> None:
    ids = list(messages.values_list("id", flat=True))
    blank(ids, now)
    ledger.note(now, Blanked(tenant=scope.tenant_id, person=scope.owner_id, messages=set(ids)))


def blank(ids: Collection[UUID], now: datetime) -> None:
    nothing = dict.fromkeys(["key", "value", "applies_to", "source_ref", "quote", "reason"])
    Revision.objects.filter(record_id__in=in_ids(ids)).update(text="", qualifications=[], metadata={}, **nothing)
    Embedding.objects.filter(record_id__in=in_ids(ids)).delete()
    Withholding.objects.filter(record_id__in=in_ids(ids)).delete()
    update_records(ids, blanked=True, tags=[], key_digest=None, updated_at=now)
