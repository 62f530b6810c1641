"""The walk over a record's ancestors costs the same whatever PostgreSQL believes of its tables."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryapp.access import graph
from memoryapp.models import Revision
from tests.support.checks import pins

FIELDS = ("revision_id", "record__kind", "parent__status", "parent_revision__expires_at")


def rows_read(plan):
    own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return (own if "Relation Name" in plan else 0) + sum(map(rows_read, plan.get("Plans", ())))


@pytest.mark.long
def test_tables_that_are_believed_empty_are_not_scanned(alice):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite keeps no statistics.")
    # Enough to fill many pages: PostgreSQL rightly scans a table that it can see is tiny.
    sources = alice.batch(*(f"Crate {number} holds pears." for number in range(1000)))
    for first in range(10):
        drawn = alice.remember(f"Stack {first} holds pears.", kind="inference", depends_on=pins(*sources[first:100]))
    head = Revision.objects.get(record_id=drawn["id"])
    with connection.cursor() as cursor:
        # As a vacuum leaves them, if it runs before a large write commits.
        cursor.execute("UPDATE pg_class SET reltuples = 0, relpages = 1 WHERE relname LIKE 'memoryapp%'")
        with CaptureQueriesContext(connection) as asked:
            assert len(edges := graph.edges_above([head.id], *FIELDS)) == 91
        cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {asked[0]['sql']}")
        assert rows_read(cursor.fetchone()[0][0]["Plan"]) <= 10 * len(edges)
