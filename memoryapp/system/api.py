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
    judge: str
    embedder: str


@route("GET", "/system")
def get_system(call: Call) -> System:
    """For an admin: whether a worker is running, how much of the tenant's work waits, and how the models stand."""
    found = worker_status(call.actor, call.now)
    jobs, deliveries = (shaped(Backlog, work, oldest_at=work.oldest) for work in (found.jobs, found.deliveries))
    return shaped(System, found, jobs=jobs, deliveries=deliveries)
