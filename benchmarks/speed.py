"""How fast Wellkept recalls, loads and corrects, beside LangGraph's store and mem0. Prints a table.

    pip install -e '.[dev,speed]'
    python -m benchmarks.speed --pgvector postgresql://user@127.0.0.1/scratch

mem0 makes a table in that database, and the part `rate` makes databases beside it. All are dropped afterwards.
Nothing leaves this machine. Linux only.
"""

import argparse
import os
import tempfile
from pathlib import Path

import django

from benchmarks.offline import keep_peers_offline
from benchmarks.service import environment_for

PARTS = ("recall", "rate", "growth", "writes", "batch", "correction", "memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pgvector", metavar="URL", help="a PostgreSQL database that has pgvector")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS[:2])
    parser.add_argument("--baseline", metavar="FOLDER", type=Path, help="another checkout, to compare the rate with")
    options = parser.parse_args()
    if {"recall", "rate"} & set(options.only) and not options.pgvector:
        parser.error("The parts recall and rate need --pgvector.")
    with tempfile.TemporaryDirectory(prefix="wellkept-speed-") as root:
        environment = environment_for(Path(root) / "data")
        os.environ.clear()
        os.environ.update(environment, DJANGO_SETTINGS_MODULE="memoryapp.project.settings")
        keep_peers_offline(root)
        django.setup()
        from benchmarks.speed_measures import Bench

        print("| Measure | Result | Ratio |\n|---|---|---|", flush=True)
        bench = Bench(Path(root), options.pgvector, options.baseline and options.baseline.resolve())
        for part in PARTS:
            for row in getattr(bench, part)() if part in options.only else ():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
