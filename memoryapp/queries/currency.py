"""Whether a stored context still stands."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from memoryapp.models import Context, ContextEntry, Scope
from memoryapp.models.base import among
from memoryapp.queries.usability import standings
from memoryapp.rules.vocabulary import Omission


@dataclass(frozen=True)
class Currency:
    current: bool
    changed: list[UUID]


def currencies(contexts: Sequence[Context], now: datetime) -> dict[UUID, Currency]:
    return currencies_of(contexts, entries_of(contexts), now)


def entries_of(contexts: Sequence[Context]) -> dict[UUID, list[ContextEntry]]:
    entries: dict[UUID, list[ContextEntry]] = defaultdict(list)
    rows = ContextEntry.objects.filter(context_id__in=among(context.id for context in contexts))
    for entry in rows.select_related("record__head").order_by("position"):
        entries[entry.context_id].append(entry)
    return entries


def currencies_of(
    contexts: Sequence[Context], entries: dict[UUID, list[ContextEntry]], now: datetime
) -> dict[UUID, Currency]:
    stands = epochs_stand(contexts)
    by_owner: dict[UUID | None, list[Context]] = defaultdict(list)
    for context in contexts:
        by_owner[context.owner_id].append(context)
    result = {}
    for theirs in by_owner.values():
        reader = Actor(tenant_id=theirs[0].tenant_id, person=theirs[0].owner, via="session")
        standing = standings(reader, {each.record for context in theirs for each in entries[context.id]}, now)
        for context in theirs:
            changed = [
                each.record_id
                for each in entries[context.id]
                if each.record.version != each.version or standing.get(each.record_id, Omission.STALE) is not None
            ]
            result[context.id] = Currency(stands[context.id] and not changed, changed)
    return result


def epochs_stand(contexts: Sequence[Context]) -> dict[UUID, bool]:
    """Whether each context's scope has gone without a clear, an erasure or a pause since."""
    scopes = Scope.objects.filter(
        owner_id__in=among({context.owner_id for context in contexts if context.owner_id}),
        purpose__in={context.purpose for context in contexts},
    )
    epochs = {(scope.owner_id, scope.purpose): (scope.epoch, scope.recall_epoch) for scope in scopes}
    return {
        context.id: epochs.get((context.owner_id, context.purpose), (0, 0)) == (context.epoch, context.recall_epoch)
        for context in contexts
    }
