"""A short, seeded fault run with real processes, on the set-up that matches the suite's database."""

import shutil
from collections import Counter

from django.db import connection

from benchmarks import faults
from benchmarks.fault_cluster import postgresql_programs
from tests.support.servers import missing


def test_nothing_is_lost_stale_or_half_made_after_each_kind_of_fault(tmp_path):
    several = connection.vendor == "postgresql"
    if several and not (postgresql_programs() and shutil.which("redis-server")):
        missing("PostgreSQL or Redis")
    plan = faults.Plan(connection.vendor, operations=300, faults=6 if several else 4, hurry=True)

    run = faults.run(plan, tmp_path)

    assert run.violations == [], faults.report(plan, run)
    assert list(run.faults.values()) == [1] * plan.faults
    done = Counter(each.kind for each in run.history if each.outcome == "done")
    assert set(done) >= {"write", "batch", "derive", "summarise", "correct", "clear", "erase", "recall", "recall_all"}
    assert done.total() > plan.operations / 2
    answers = {answer for each in run.history for answer in each.answers}
    assert answers >= ({"no answer", "503 database_unavailable"} if several else {"no answer"})
    assert {job.kind for job in run.state.jobs.values() if job.status == "done"} >= {"embed", "summarise"}
