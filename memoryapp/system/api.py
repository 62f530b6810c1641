from datetime import datetime

from typing_extensions import TypedDict

from memoryapp.api.routing import Call, router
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


@route("GET", "/system")
def get_system(call: Call) -> System:
    """For an admin: whether a worker is running, and how much of the tenant's work waits."""
    found = worker_status(call.actor, call.now)
    jobs = found.jobs
    return {
        "state": found.state,
        "worker_running": found.worker_running,
        "jobs": {"queued": jobs.queued, "running": jobs.running, "failed": jobs.failed, "oldest_at": jobs.oldest},
    }
