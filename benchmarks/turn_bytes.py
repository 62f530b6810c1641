"""What a turn of a chat adds to an SQLite database, by table, with indexes and vectors.

    python -m benchmarks.turn_bytes

The chat goes through the Python client to a real server and worker, under default settings.
"""

import argparse
import random
import sqlite3
import subprocess
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from wellkept import Client

from benchmarks.service import COMMAND, environment_for, serving, wait_for

HERE = Path(__file__).parent
TURNS_A_CHAT = 10
PAGES = "SELECT m.tbl_name, SUM(d.pgsize) FROM dbstat d JOIN sqlite_master m ON m.name = d.name GROUP BY 1"
OPEN_JOBS = "SELECT 1 FROM memoryapp_job WHERE status IN ('queued', 'running')"


def turns(count: int, seed: int) -> list[tuple[str, str]]:
    """What is said and the reply. One turn in three states a fact."""
    chosen = random.Random(seed)
    facts = (HERE / "chat_cases/other_facts.txt").read_text().splitlines()
    lines = (HERE / "restatement_texts/filler.txt").read_text().splitlines()
    small_talk = list(zip(lines[::2], lines[1::2], strict=False))
    chosen.shuffle(facts)
    return [
        (facts[at // 3 % len(facts)] if at % 3 == 0 else said, reply)
        for at, (said, reply) in enumerate(chosen.choices(small_talk, k=count))
    ]


def sizes(database: sqlite3.Connection) -> tuple[Counter[str], Counter[str]]:
    taken = Counter(dict(database.execute(PAGES).fetchall()))
    return taken, Counter({table: database.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0] for table in taken})


def chat(memory: Client, count: int, seed: int) -> None:
    for at, (said, reply) in enumerate(turns(count, seed)):
        memory.wait(memory.after_reply(memory.before_reply(f"chat-{seed}-{at // TURNS_A_CHAT}", said), reply))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wellkept-bytes-") as folder:
        environment = environment_for(folder)
        add_user = [*COMMAND, "add-user", "benchmark", "reader", "--print-key"]
        key = subprocess.check_output(add_user, env=environment, text=True).strip()
        with (
            serving(environment) as (port, _),
            Client(f"http://127.0.0.1:{port}", key, purpose="assistant") as memory,
            closing(sqlite3.connect(Path(folder) / "wellkept.sqlite3")) as database,
        ):
            measured = []
            # The first chats fill the page that each empty table and index starts with.
            for count, seed in ((30, -options.seed), (options.turns, options.seed)):
                chat(memory, count, seed)
                wait_for(lambda: not database.execute(OPEN_JOBS).fetchall(), "The jobs", 120)
                measured.append(sizes(database))
    taken, rows = (after - before for before, after in zip(*measured, strict=True))
    print("| Table | Rows | Bytes |\n|---|--:|--:|")
    for table, size in taken.most_common():
        print(f"| {table.partition('_')[2]} | {rows[table] / options.turns:.1f} | {size / options.turns:,.0f} |")
    print(f"| A turn | {rows.total() / options.turns:.1f} | {taken.total() / options.turns:,.0f} |")


if __name__ == "__main__":
    main()
