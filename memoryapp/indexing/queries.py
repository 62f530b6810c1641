"""Which records have a vector of this process's model, and how far a reindex has come."""

from dataclasses import dataclass
from typing import Literal

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from accounts.actor import Actor
from memoryapp.access.records import within_purposes
from memoryapp.common.choices import Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.models import Record, Reindex, Scope
from memoryapp.search import embedder

State = Literal["off", "ready", "indexing", "unavailable", "mismatched"]


@dataclass(frozen=True)
class Progress:
    records: int
    embedded: int
    failed: int

    @property
    def waiting(self) -> int:
        return self.records - self.embedded - self.failed

    @property
    def percent(self) -> int:
        return 100 * (self.embedded + self.failed) // self.records if self.records else 100


@dataclass(frozen=True)
class IndexStatus:
    state: State
    model: str | None
    progress: Progress
    error: str | None = None


def failure_mark() -> str:
    """Return what is stored as the model's name, with no vector, for a text that the model failed on."""
    return f"failed:{embedder.model_name()}"


def embeddable() -> QuerySet[Record]:
    return Record.objects.filter(blanked=False).exclude(status=Status.ERASED)


def unembedded() -> QuerySet[Record]:
    return embeddable().exclude(embedding__model=embedder.model_name())


def changed_scopes() -> QuerySet[Scope]:
    """Return the scopes that have changed since the reindex found them whole, with their counter then as `since`."""
    return Scope.objects.annotate(since=Coalesce("embedded__counter", -1)).filter(counter__gt=F("since"))


def unembedded_since() -> QuerySet[Record]:
    """Build the subquery for the records that lack a vector in one of the `changed_scopes`."""
    return unembedded().filter(scope=OuterRef("id"), seq__gt=OuterRef("since"))


def count_unembedded() -> int:
    if other_target():
        return unembedded().count()
    each = unembedded_since().values("scope").annotate(count=Count("id")).values("count")
    # Named first: expecting many, PostgreSQL would spend longer on compiling the count than on making it.
    changed = changed_scopes().filter(id__in=in_ids(ids_of(changed_scopes())))
    return sum(filter(None, changed.annotate(count=Subquery(each)).values_list("count", flat=True)))


def other_target() -> str | None:
    """Return the model that the installation is being indexed with, if it is not this process's."""
    return Reindex.objects.exclude(model=embedder.model_name()).values_list("model", flat=True).first()


def progress_of(records: QuerySet[Record]) -> Progress:
    counts = records.aggregate(
        records=Count("id"),
        embedded=Count("id", filter=Q(embedding__model=embedder.model_name())),
        failed=Count("id", filter=Q(embedding__model=failure_mark())),
    )
    return Progress(**counts)


def index_status(actor: Actor) -> IndexStatus:
    """Count how many of the tenant's records are embedded, for an admin."""
    actor.require_admin()
    model = embedder.model_name()
    if model == embedder.NO_MODEL:
        return IndexStatus("off", None, Progress(0, 0, 0))
    scopes = Q(within_purposes(actor, "scope__purpose"), scope__tenant_id=actor.tenant_id)
    progress = progress_of(embeddable().filter(scopes))
    if other := other_target():
        return IndexStatus("mismatched", model, progress, f"The latest worker or reindex was set to {other}.")
    if not progress.waiting:
        return IndexStatus("ready", model, progress)
    error = Reindex.objects.values_list("error", flat=True).first()
    return IndexStatus("unavailable" if error else "indexing", model, progress, error)
