"""Each purpose's retention periods, which the worker enforces. A hold suspends all but `queries` and `payloads`."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from accounts.outages import ChangeFailed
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
from memoryapp.retention import finished_jobs, pruning
from memoryapp.scopes.locks import locked_scope
from memoryapp.search.updates import update_records
from memoryapp.slices import changes
from memoryapp.slices.steps import Step, pieces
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
    finished_jobs.prune(now)


def expire_leftovers(now: datetime) -> None:
    """Drop old contexts, activity, queries, payloads, previews, deliveries and tokens. No ledger lists them."""
    configured = Purpose.objects.exclude(retention={})
    for purpose in configured:
        expire_contexts_of(purpose, now)
    its_own = configured.filter(tenant_id=OuterRef("tenant_id"), slug=OuterRef("purpose"))
    _expire_copies(Context.objects.exclude(Exists(its_own)), Retention(), now)
    for unconfigured in set(_purposes_with_queries()).difference(configured.values_list("tenant_id", "slug")):
        _expire_queries(Purpose(tenant_id=unconfigured[0], slug=unconfigured[1]), now)
    upload.expire(now)
    delivery.expire(now)
    previews.expire(now)
    tokens.expire(now)


def expire_contexts_of(purpose: Purpose, now: datetime) -> None:
    periods = Retention(**purpose.retention)
    _expire_copies(due.contexts(purpose), periods, now)
    _expire_queries(purpose, now)
    for period in pruning.PERIODS:
        if days := getattr(periods, period):
            pruning.prune(purpose, period, days, now)


def _purposes_with_queries() -> Iterator[tuple[UUID, str]]:
    """Yield each tenant's id and purpose's name, by one step in the index for each. A purpose may have no row."""
    named = (
        Context.objects.filter(query__isnull=False).order_by("tenant_id", "purpose").values_list("tenant", "purpose")
    )
    found = named.first()
    while found:
        yield found
        found = named.filter(tenant=found[0], purpose__gt=found[1]).first() or named.filter(tenant__gt=found[0]).first()


def _expire_queries(purpose: Purpose, now: datetime) -> None:
    worded = due.contexts(purpose).filter(query__isnull=False)
    drop_words(due.asked(worded, Retention(**purpose.retention).queries, now), "query")


def _expire_copies(contexts: QuerySet[Context], periods: Retention, now: datetime) -> None:
    """Drop the payloads of these contexts, and what other apps keep of their queries and payloads."""
    asked, sent = due.asked(contexts, periods.queries, now), due.sent(contexts, periods.payloads, now)
    for expire in WITH_QUERIES:
        expire(asked)
    for expire_with in WITH_PAYLOADS:
        expire_with(sent)
    drop_words(sent, "request", "reply")


def drop_words(rows: QuerySet[Any], *fields: str) -> None:
    """Empty these fields. The rows that still have words are found by a read, which keeps no writer waiting."""
    worded = rows.exclude(**{f"{field}__isnull": True for field in fields})
    # In the order of the index of those with words. Asked for any few, PostgreSQL would read the table to find them.
    worded = worded.order_by("created_at") if hasattr(rows.model, "created_at") else worded
    while ids := list(worded.values_list("id", flat=True)[: pruning.ROWS_AT_ONCE]):
        rows.model.objects.filter(id__in=in_ids(ids)).update(**dict.fromkeys(fields))


def _in_each_scope(
    old: QuerySet[Record], remove: Callable[[Scope, QuerySet[Record], datetime], None], now: datetime
) -> None:
    for scope in Scope.objects.filter(id__in=old.values("scope_id")).select_related("owner"):
        with suppress(ChangeFailed), locked_scope(scope):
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
    if changes.is_large(len(ids)):
        changes.begin([scope], [Blank(messages=piece, now=now) for piece in pieces(ids)], now)
    else:
        blank(ids, now)
    ledger.note(now, Blanked(tenant=scope.tenant_id, person=scope.owner_id, messages=set(ids)))


class Blank(Step, name="blank_messages"):
    messages: list[UUID]
    now: datetime

    def write(self) -> None:
        blank(self.messages, self.now)


def blank(ids: Collection[UUID], now: datetime) -> None:
    nothing = dict.fromkeys(["key", "value", "applies_to", "source_ref", "quote", "reason"])
    Revision.objects.filter(record_id__in=in_ids(ids)).update(text="", qualifications=[], metadata={}, **nothing)
    Embedding.objects.filter(record_id__in=in_ids(ids)).delete()
    Withholding.objects.filter(record_id__in=in_ids(ids)).delete()
    update_records(ids, blanked=True, tags=[], key_digest=None, updated_at=now)
