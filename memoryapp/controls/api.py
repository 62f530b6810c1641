from typing_extensions import TypedDict

from accounts.inputs import parse
from memoryapp import models
from memoryapp.api.routing import Call, Listing, listing_of, router, shaped
from memoryapp.common.fields import Retention
from memoryapp.common.paging import Paging, paginate
from memoryapp.controls import periods, settings
from memoryapp.controls.periods import Periods
from memoryapp.controls.settings import PurposeChange, ScopeChange
from memoryapp.scopes import queries

route = router("scopes")


class Scope(TypedDict):
    """The person's memory for one purpose. A pause is true if it is on for this purpose or for all."""

    purpose: str
    recall_paused: bool
    capture_paused: bool
    assistant_writes: str
    counts: dict[str, int]
    unindexed: int


class Purpose(TypedDict):
    """A `private` purpose is one that a person made, and that no admin has set up."""

    purpose: str
    private: bool
    assistant_writes: str
    review_by: str
    keep_payloads: bool
    excluded_topics: list[str]
    retention: dict[str, int | None]


class Losses(TypedDict):
    """`records` includes what was drawn from them. `held` is how many of all these wait for a hold to end."""

    records: int
    messages: int
    queries: int
    payloads: int
    contexts: int
    activity: int
    people: int
    held: int


class RetentionPreview(TypedDict):
    """`confirmation` lets PUT /purposes/{purpose} save these periods, for an hour."""

    erases: Losses
    confirmation: str


def _scope(view: queries.ScopeView) -> Scope:
    return shaped(Scope, view, purpose=view.scope.purpose)


def _purpose(row: models.Purpose) -> Purpose:
    return shaped(Purpose, row, purpose=row.slug, retention=Retention(**row.retention).model_dump())


@route("GET", "/scopes")
def list_scopes(call: Call, query: Paging) -> Listing[Scope]:
    """The person's memory, by purpose."""
    return listing_of(call, queries.list_scopes(call.actor, query), _scope)


@route("GET", "/scopes/{purpose}")
def get_scope(call: Call, purpose: str) -> Scope:
    """The person's memory for one purpose."""
    return _scope(queries.get_scope(call.actor, purpose))


@route("PATCH", "/scopes/{purpose}")
def change_scope(call: Call, purpose: str, body: ScopeChange) -> Scope:
    """Pause or resume recall and capture for one purpose, or have all of a model's writes reviewed."""
    return _scope(settings.change_scope(actor=call.actor, purpose=purpose, change=body, now=call.now))


@route("GET", "/purposes")
def list_purposes(call: Call, query: Paging) -> Listing[Purpose]:
    """The organisation's purposes, and the caller's own. Admins only."""
    return listing_of(call, paginate(queries.visible_purposes(call.actor), query, ("slug",)), _purpose)


@route("PUT", "/purposes/{purpose}")
def put_purpose(call: Call, purpose: str, body: PurposeChange) -> Purpose:
    """Set a purpose up for the organisation, or change the settings given. Admins only."""
    return _purpose(settings.put_purpose(actor=call.actor, purpose=purpose, change=body, now=call.now))


@route("GET", "/purposes/{purpose}/retention-preview")
def preview_retention(call: Call, purpose: str, query: Periods) -> RetentionPreview:
    """What shorter retention periods would erase at once, across everyone. It changes nothing. Admins only."""
    change = parse(Retention, query.given())
    preview = periods.preview_retention(actor=call.actor, purpose=purpose, change=change, now=call.now)
    return shaped(RetentionPreview, preview, erases=shaped(Losses, preview.erases))
