"""What a million people need, worked out from the costs that benchmarks/throughput.py measures."""

from dataclasses import dataclass
from math import ceil

PEOPLE = 1_000_000
RECORDS_EACH = 100
ACTIVE_SHARE = 0.2
# Of each active person, in one conversation a day. Its first recall finds no index in memory.
RECALLS, WRITES, CONVERSATION_SECONDS = 20, 2, 1200
PEAK = 3
BUSY = 0.5
# One and a spare: a single write is embedded by its web process, and makes no job.
WORKERS = 2
WEB_CONNECTIONS, WORKER_CONNECTIONS = 21, 17
DAY_SECONDS = 86_400
KEPT_DAYS = 90


@dataclass(frozen=True)
class Cost:
    """Of one request: seconds of processor time, and bytes added to the tables and their indexes."""

    web: float
    database: float
    stored: float


def needs(recall: Cost, first_recall: Cost, write: Cost, cached_bytes: float) -> list[tuple[str, str, str]]:
    """Rows of what is needed, the sum, and its result. `cached_bytes` is what one record takes in a search index."""
    active = PEOPLE * ACTIVE_SHARE
    conversations = active / DAY_SECONDS * PEAK
    load = [(conversations * (RECALLS - 1), recall), (conversations, first_recall), (conversations * WRITES, write)]

    def cores(part: str) -> tuple[str, int]:
        terms = [(rate, getattr(cost, part)) for rate, cost in load]
        written = " + ".join(f"{rate:.0f} × {seconds * 1000:.1f} ms" for rate, seconds in terms)
        return f"({written}) ÷ {BUSY:.0%}", ceil(sum(rate * seconds for rate, seconds in terms) / BUSY)

    web_sum, busy_webs = cores("web")
    webs = busy_webs + 1
    database_sum, database_cores = cores("database")
    talking = conversations * CONVERSATION_SECONDS
    return [
        (
            "Requests a second at the peak",
            f"{active:,.0f} people × ({RECALLS - 1} + 1 + {WRITES}) ÷ {DAY_SECONDS:,} s × {PEAK}",
            "{:.0f} later recalls, {:.0f} first recalls, {:.0f} writes".format(*(rate for rate, _ in load)),
        ),
        ("Web processes", f"{web_sum}, and a spare", str(webs)),
        ("Database cores", database_sum, str(database_cores)),
        (
            "Connections",
            f"{webs} × {WEB_CONNECTIONS} + {WORKERS} × {WORKER_CONNECTIONS}",
            str(webs * WEB_CONNECTIONS + WORKERS * WORKER_CONNECTIONS),
        ),
        (
            "Search cache in each web process",
            f"{talking:,.0f} conversations × {RECORDS_EACH} × {cached_bytes:,.0f} bytes ÷ {busy_webs}",
            f"{talking * RECORDS_EACH * cached_bytes / busy_webs / 1e6:,.0f} MB",
        ),
        (
            "Disk for the records",
            f"{PEOPLE:,} × {RECORDS_EACH} × {write.stored:,.0f} bytes",
            f"{PEOPLE * RECORDS_EACH * write.stored / 1e12:.2f} TB",
        ),
        (
            "More disk each year",
            f"{active:,.0f} × ({RECALLS} × {recall.stored:,.0f} + {WRITES} × {write.stored:,.0f} bytes) × 365",
            f"{active * (RECALLS * recall.stored + WRITES * write.stored) * 365 / 1e12:.1f} TB",
        ),
        (
            f"Or, with contexts and activity kept {KEPT_DAYS} days, theirs in all",
            f"{active:,.0f} × {RECALLS} × {recall.stored:,.0f} bytes × {KEPT_DAYS}",
            f"{active * RECALLS * recall.stored * KEPT_DAYS / 1e12:.1f} TB",
        ),
    ]
