"""Reading scopes and purposes."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.models import Person
from accounts.rows import Table, db_id
from memoryapp.access.records import readable, within_purposes
from memoryapp.common.choices import Kind, Status
from memoryapp.common.paging import Page, Paging, paginate
from memoryapp.models import Purpose, Scope
from memoryapp.scopes.names import is_known, known_purposes
from memoryapp.search import embedder
from memoryapp.slices import waiting

COUNTED = [status.value for status in Status if status != Status.ERASED]
_SCOPES = Table(Scope, "settings")
# Two look-ups: with OR, the database would walk through everyone's scope for the purpose.
_OF_PURPOSE = "SELECT id FROM memoryapp_scope WHERE tenant_id = %s AND purpose = %s"
_BOTH = f"{_OF_PURPOSE} AND owner_id IS NULL UNION ALL {_OF_PURPOSE} AND owner_id = %s"
_SHARED_AND_OWN = f"memoryapp_scope.id IN ({_BOTH})"


@dataclass(frozen=True)
class ScopePair:
    """A purpose as one person meets it: its shared scope and their own. Either may not exist yet."""

    person: Person | None
    shared: Scope | None
    own: Scope | None

    def scope(self, *, shared: bool) -> Scope:
        scope = self.shared if shared else self.own
        if scope is None:
            raise NotFound("scope")
        return scope

    @property
    def recall_paused(self) -> bool:
        return any(each and each.recall_paused for each in (self.person, self.own))

    @property
    def capture_paused(self) -> bool:
        return any(each and each.capture_paused for each in (self.person, self.own))

    @property
    def settings(self) -> Purpose:
        return self.scope(shared=True).settings

    def assistant_writes(self, *, shared: bool) -> str:
        return stricter(self.settings.assistant_writes, self.scope(shared=shared).assistant_writes)


def find_scopes(tenant_id: UUID, person: Person | None, purpose: str) -> ScopePair:
    named = (db_id(tenant_id), purpose)
    scopes = _SCOPES.where(_SHARED_AND_OWN, *named, *named, db_id(person.id if person else None))
    if any(scope.closed_by and waiting.wait_for(scope.closed_by) for scope in scopes):
        return find_scopes(tenant_id, person, purpose)
    found = {scope.owner_id: scope for scope in scopes}
    return ScopePair(person, found.get(None), found.get(person.id) if person else None)


def known_scopes(actor: Actor, purpose: str) -> ScopePair:
    """Find the actor's scopes for a purpose. Someone else's private purpose looks like one that nobody has made."""
    pair = find_scopes(actor.tenant_id, actor.person, purpose)
    if pair.shared and not pair.own and not is_known(actor, purpose):
        return ScopePair(actor.person, None, None)
    return pair


@dataclass(frozen=True)
class ScopeView:
    """A person's scope. Each pause is true if it is on for this purpose or for all."""

    scope: Scope
    recall_paused: bool
    capture_paused: bool
    assistant_writes: str
    counts: dict[str, int]
    unindexed: int
    # How many of the active records are conversation turns.
    messages: int


def own_scopes(actor: Actor) -> QuerySet[Scope]:
    waiting.wait_to_read(actor)
    return Scope.objects.filter(within_purposes(actor), owner_id=actor.require_owner().id).select_related("settings")


def list_scopes(actor: Actor, paging: Paging) -> Page[ScopeView]:
    return paginate(own_scopes(actor), paging, ("purpose",)).map(lambda scopes: describe_scopes(actor, scopes))


def get_scope(actor: Actor, purpose: str) -> ScopeView:
    """Return the person's scope for a purpose that exists, which is empty if they never used it."""
    person = actor.require_owner()
    settings = known_purposes(actor).filter(slug=purpose).first()
    if settings is None:
        raise NotFound("scope")
    scope = own_scopes(actor).filter(purpose=purpose).first()
    return describe_scopes(actor, [scope or Scope(owner_id=person.id, purpose=purpose, settings=settings)])[0]


def describe_scopes(actor: Actor, scopes: Sequence[Scope]) -> list[ScopeView]:
    counts = {scope.id: dict.fromkeys(COUNTED, 0) for scope in scopes}
    unindexed, messages = dict.fromkeys(counts, 0), dict.fromkeys(counts, 0)
    embedded = Count("id", filter=Q(embedding__model=embedder.model_name()))
    said = Count("id", filter=Q(kind=Kind.MESSAGE, status=Status.ACTIVE))
    rows = readable(actor).filter(scope_id__in=list(counts)).values_list("scope_id", "status")
    for scope_id, status, total, with_vector, turns in rows.annotate(total=Count("id"), embedded=embedded, said=said):
        messages[scope_id] += turns
        counts[scope_id][status] = total
        unindexed[scope_id] += 0 if embedder.model_name() == embedder.NO_MODEL else total - with_vector
    pairs = [ScopePair(actor.person, None, scope) for scope in scopes]
    return [
        ScopeView(
            scope=scope,
            recall_paused=pair.recall_paused,
            capture_paused=pair.capture_paused,
            assistant_writes=stricter(scope.settings.assistant_writes, scope.assistant_writes),
            counts=counts[scope.id],
            unindexed=unindexed[scope.id],
            messages=messages[scope.id],
        )
        for scope, pair in zip(scopes, pairs, strict=True)
    ]


def visible_purposes(actor: Actor) -> QuerySet[Purpose]:
    actor.require_admin()
    return known_purposes(actor)


def purpose_names(actor: Actor) -> list[str]:
    """List the purposes to offer someone. A guest is offered only those that they have used."""
    purposes = known_purposes(actor)
    if actor.is_guest:
        purposes = purposes.filter(id__in=Scope.objects.filter(owner_id=actor.person_id).values("settings_id"))
    return list(purposes.order_by("slug").values_list("slug", flat=True))


def stricter(purpose_setting: str, own_setting: str | None) -> str:
    return "review" if "review" in (purpose_setting, own_setting) else "supported"
