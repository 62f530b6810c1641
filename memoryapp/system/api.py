from datetime import datetime

from typing_extensions import TypedDict

from memoryapp.api.routing import Call, router, shaped
from memoryapp.system.status import worker_status

route = router("system")


class Backlog(TypedDict):
    queued: int
    running: int
    failed: int
    oldest_at: datetime | None


class System(TypedDict):
    state: str
    worker_running: bool
    jobs: Backlog
    deliveries: Backlog
    changes: Backlog
    judge: str
    embedder: str


@route("GET", "/system")
def get_system(call: Call) -> System:
    """For an admin: whether a worker is running, how much of the tenant's work waits, and how the models stand."""
    found = worker_status(call.actor, call.now)
    works = {"jobs": found.jobs, "deliveries": found.deliveries, "changes": found.changes}
    return shaped(System, found, **{name: shaped(Backlog, work, oldest_at=work.oldest) for name, work in works.items()})
