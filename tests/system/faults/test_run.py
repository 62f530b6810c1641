"""A seeded fault run with real processes, on the set-up that matches the suite's database."""

import shutil
from collections import Counter

import pytest
from django.db import connection

from benchmarks import faults
from benchmarks.fault_cluster import postgresql_programs
from tests.support.options import SEED
from tests.support.servers import missing

pytestmark = [pytest.mark.fault_run, pytest.mark.long]


def test_nothing_is_lost_stale_or_half_made_after_faults(tmp_path):
    several = connection.vendor == "postgresql"
    if several and not (postgresql_programs() and shutil.which("redis-server")):
        missing("PostgreSQL or Redis")
    plan = faults.Plan(
        connection.vendor, 600, faults=6 if several else 4, seed=1 + SEED, model="none", workers=1, hurry=True
    )

    run = faults.run(plan, tmp_path)

    assert run.violations == [], faults.report(plan, run)
    assert list(run.faults.values()) == [1] * plan.faults
    done = Counter(each.kind for each in run.history if each.outcome == "done")
    assert set(done) >= {"write", "batch", "derive", "summarise", "correct", "clear", "erase", "recall", "recall_all"}
    assert done.total() > plan.operations / 2
    assert run.state.jobs
