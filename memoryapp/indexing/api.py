from typing_extensions import TypedDict

from memoryapp.api.routing import Call, router, shaped
from memoryapp.indexing.queries import State, index_status

route = router("search_index")


class SearchIndex(TypedDict):
    """Each of the `records` is `embedded`, `waiting` or `failed`. All are found by keyword."""

    state: State
    model: str | None
    records: int
    embedded: int
    waiting: int
    failed: int
    error: str | None


@route("GET", "/search-index")
def get_search_index(call: Call) -> SearchIndex:
    """How many of the tenant's records can be found by meaning: the progress of a reindex. Admins only."""
    status = index_status(call.actor)
    return shaped(SearchIndex, status.progress, state=status.state, model=status.model, error=status.error)
