"""A seeded fault run with real processes, on the set-up that matches the suite's database."""

import shutil
from collections import Counter

import pytest
from django.db import connection

from benchmarks import faults
from benchmarks.fault_clients import CHANGES, READS
from benchmarks.fault_cluster import postgresql_programs
from tests.support.options import SEED
from tests.support.servers import missing

pytestmark = [pytest.mark.fault_run, pytest.mark.long]


def test_nothing_is_lost_stale_or_half_made_after_faults(tmp_path):
    several = connection.vendor == "postgresql"
    if several and not (postgresql_programs() and shutil.which("redis-server")):
        missing("PostgreSQL or Redis")
    count = 18 if several else 9
    plan = faults.Plan(connection.vendor, 1200, faults=count, seed=1 + SEED, model="none", workers=1, hurry=True)

    run = faults.run(plan, tmp_path)

    assert run.violations == [], faults.report(plan, run)
    assert list(run.faults.values()) == [1] * (count + 1), "one of each fault, and the restore"
    done = Counter(each.kind for each in run.history if each.outcome == "done")
    assert set(done) >= {kind for kind, (weight, _) in (READS | CHANGES).items() if weight >= 2}
    assert done.total() > plan.operations / 2
    assert run.state.jobs
    assert run.state.messages
    assert any(each.block for each in run.history if each.kind == "proxy")
    assert any(each.entries for each in run.restore.history)
