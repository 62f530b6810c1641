"""How fast Wellkept recalls, loads and corrects, beside LangGraph's store and mem0. Prints a table.

    pip install -e '.[dev,speed]'
    python -m benchmarks.speed --pgvector postgresql://user@127.0.0.1/scratch

The database is for mem0, which makes a table there and drops it. Nothing leaves this machine. Linux only.
"""

import argparse
import os
import tempfile
from pathlib import Path

import django

from benchmarks.offline import keep_peers_offline
from benchmarks.service import environment_for

PARTS = ("langgraph", "recall", "writes", "batch", "correction", "memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pgvector", metavar="URL", help="a PostgreSQL database that has pgvector")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS[1:])
    options = parser.parse_args()
    if "recall" in options.only and not options.pgvector:
        parser.error("The recall part needs --pgvector. --only langgraph does not.")
    with tempfile.TemporaryDirectory(prefix="wellkept-speed-") as root:
        environment = environment_for(Path(root) / "data")
        os.environ.clear()
        os.environ.update(environment, DJANGO_SETTINGS_MODULE="memoryapp.project.settings")
        keep_peers_offline(root)
        django.setup()
        from benchmarks.speed_measures import Bench

        print("| Measure | Result | Ratio |\n|---|---|---|", flush=True)
        bench = Bench(Path(root), options.pgvector)
        for part in PARTS:
            for row in getattr(bench, part)() if part in options.only else ():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
