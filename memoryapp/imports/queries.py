from uuid import UUID

from django.db.models import Count, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import or_not_found
from memoryapp.common.choices import Kind, Status
from memoryapp.common.paging import Page, paginate
from memoryapp.common.said import Precision
from memoryapp.common.sql import given_filters
from memoryapp.imports.inputs import ItemFilter, identity
from memoryapp.imports.readers.base import HELD, OFFERED, SKIPPED
from memoryapp.models import Import, ImportChunk, ImportItem, Scope
from memoryapp.scopes.queries import own_scopes


def visible_imports(actor: Actor) -> QuerySet[Import]:
    return Import.objects.filter(scope__in=own_scopes(actor)).select_related("scope", "job")


def get_import(actor: Actor, import_id: UUID) -> Import:
    return or_not_found(visible_imports(actor).filter(id=import_id).first(), "import")


def items_of(actor: Actor, upload: Import) -> QuerySet[ImportItem]:
    return upload.items.filter(Q(scope=None) | Q(scope__in=own_scopes(actor)))


def can_change(upload: Import) -> bool:
    """Tell whether the file is still kept, to be read again with other choices."""
    waits = upload.mapping is not None and upload.status in ("ready", "failed")
    return waits and ImportChunk.objects.filter(upload=upload.id).exists()


def counts(actor: Actor, upload: Import, *, only_messages: bool = False) -> dict[str, int]:
    items = items_of(actor, upload).filter(Q(details__kind=Kind.MESSAGE.value) if only_messages else Q())
    return {OFFERED: 0, HELD: 0, SKIPPED: 0} | dict(items.values_list("disposition").annotate(Count("id")).order_by())


def list_items(actor: Actor, import_id: UUID, filters: ItemFilter) -> Page[ImportItem]:
    items = items_of(actor, get_import(actor, import_id)).filter(given_filters(disposition=filters.disposition))
    return paginate(items, filters, ("position",))


def identities_in(scope: Scope, since: int = -1) -> dict[UUID, str]:
    """Return the status of each record by its identity, for those changed after the scope's counter was `since`."""
    rows = scope.records.filter(seq__gt=since).exclude(status=Status.ERASED).order_by("-status")
    fields = (
        "head__text",
        "head__applies_to",
        "kind",
        "conversation",
        "head__said_at",
        "head__said_precision",
        "status",
    )
    return {
        identity(text, subject, kind, conversation, None if precision == Precision.UNKNOWN else at): status
        for text, subject, kind, conversation, at, precision, status in rows.values_list(*fields).iterator()
    }
