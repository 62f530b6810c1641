"""How many of a person's memories are in use, purpose by purpose."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from accounts.actor import Actor
from memoryapp.access.idle import IDLE, idle_records
from memoryapp.access.records import readable
from memoryapp.common.choices import Kind, Status
from memoryapp.common.paging import Page, Paging
from memoryapp.common.sql import in_ids
from memoryapp.scopes.queries import ScopeView, list_scopes


@dataclass(frozen=True)
class Usage(ScopeView):
    """`unused` counts the records in each state other than in use, where there are any."""

    in_use: int
    unused: dict[str, int]


def list_usage(actor: Actor, paging: Paging, now: datetime) -> Page[Usage]:
    page = list_scopes(actor, paging)
    memories = readable(actor).filter(scope__in=[view.scope for view in page.items]).exclude(kind=Kind.MESSAGE)
    reasons = idle_records(actor, memories, now)
    scopes = memories.filter(id__in=in_ids(reasons)).values_list("id", "scope_id")
    idle = Counter((scope_id, reasons[record_id]) for record_id, scope_id in scopes)

    def usage(view: ScopeView) -> Usage:
        counts = view.counts | {str(reason): idle[view.scope.id, reason] for reason in IDLE}
        in_use = counts.pop(Status.ACTIVE) - view.messages - sum(counts[reason] for reason in IDLE)
        return Usage(**vars(view), in_use=in_use, unused={state: count for state, count in counts.items() if count})

    return page.map(lambda views: [usage(view) for view in views])
