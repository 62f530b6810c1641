"""How much one person's large request, or many clients at once, delay another person's recall.

    python -m benchmarks.isolation

It prints the table of docs/measurements/isolation.md. Each run starts `wellkept serve`, with its worker, on SQLite.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks.service import Service, environment_for, serving
from benchmarks.speed_texts import Texts

# With no model, a recall is at its quickest, so that each delay counts for the most.
SETTINGS = {"EMBEDDING_MODEL": "none", "JUDGE_MODEL": "none"}
PURPOSE, MANUALS = "home", "manuals"
CLIENTS, PROPOSALS, USUAL_RECALLS, CLIENT_RECALLS, PAUSE_SECONDS = 16, 1000, 100, 40, 0.02
WORK = ("clear", "erasure", "approvals", "edition", "clients")


@dataclass(frozen=True)
class Result:
    usual: float
    slowest: float
    seconds: float


class Cast:
    """The people of one running server. Each has a connection of their own."""

    def __init__(self, port: int, keys: list[str], stack: ExitStack) -> None:
        self.port, self.stack, self.texts = port, stack, Texts(seed=2)
        self.admin_key, self.app_key = keys

    def person(self, handle: str | None) -> Service:
        """Return a caller that acts for this person or, with None, the admin."""
        headers = {"Authorization": f"Bearer {self.app_key if handle else self.admin_key}"}
        headers |= {"X-On-Behalf-Of": handle} if handle else {}
        client = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", headers=headers, timeout=600, trust_env=False)
        return Service(self.stack.enter_context(client))

    def recall(self, person: Service) -> float:
        body, started = {"purpose": PURPOSE, "query": self.texts.question()}, time.perf_counter()
        person.call("POST", "/contexts", body)
        return time.perf_counter() - started

    def beside(self, work: Callable[[], object]) -> Result:
        """Time a bystander's recalls, first alone and then for as long as the work takes."""
        bystander, during = self.person("person0"), []
        usual = statistics.median(self.recall(bystander) for _ in range(USUAL_RECALLS))
        with ThreadPoolExecutor(1) as pool:
            started, running = time.perf_counter(), pool.submit(work)
            while not (during and running.done()):
                during.append(self.recall(bystander))
                time.sleep(PAUSE_SECONDS)
            running.result()
        return Result(usual, max(during), time.perf_counter() - started)

    def together(self) -> Result:
        """Have every client recall without a pause. What is usual here is the median under that load."""
        people, start = [self.person(f"person{number}") for number in range(CLIENTS)], threading.Barrier(CLIENTS)

        def recalls(person: Service) -> list[float]:
            self.recall(person)
            start.wait()
            return [self.recall(person) for _ in range(CLIENT_RECALLS)]

        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            times = [seconds for theirs in pool.map(recalls, people) for seconds in theirs]
        return Result(statistics.median(times), max(times), time.perf_counter() - started)


def run(cast: Cast, count: int, wanted: list[str]) -> Iterator[tuple[str, Result]]:
    large, admin = cast.person("large"), cast.person(None)
    if "clients" in wanted:
        yield f"{CLIENTS} clients recall at once", cast.together()
    if "approvals" in wanted:
        pages = [admin.call("GET", "/proposals?limit=500")]
        while pages[-1]["next"]:
            pages.append(admin.client.get(pages[-1]["next"]).raise_for_status().json())
        ids = {"proposals": [proposal["id"] for page in pages for proposal in page["results"]]}
        name = f"Approving {len(ids['proposals']):,} proposals"
        yield name, cast.beside(lambda: admin.call("POST", "/proposals/approve", ids))
    if "clear" in wanted:
        yield f"Clearing {count:,} records", cast.beside(lambda: large.call("POST", f"/scopes/{PURPOSE}/clear"))
    if "erasure" in wanted:
        yield f"Erasing {count:,} records", cast.beside(lambda: large.call("POST", f"/scopes/{PURPOSE}/erase"))
    if "edition" in wanted:
        text = "\n\n".join(f"# Rule {number}\n\nKeep door {number} shut." for number in range(count))
        edition = httpx.Request("PUT", "/", json={"purpose": MANUALS, "text": text}).content

        def put() -> None:
            headers = {"Content-Type": "application/json"}
            admin.client.put("/api/v1/documents/rules", content=edition, headers=headers).raise_for_status()

        yield f"An edition of {count:,} sections", cast.beside(put)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=50_000, help="of records and sections (default: %(default)s)")
    parser.add_argument("--runs", type=int, default=3, help="(default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=WORK, default=WORK, help="(default: all)")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the loaded data for the next time")
    options = parser.parse_args()
    results = defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="wellkept-isolation-") as scratch:
        loaded = options.keep or Path(scratch, "loaded")
        if not loaded.exists():
            load = [sys.executable, "-m", "benchmarks.isolation_data", *map(str, (options.count, CLIENTS, PROPOSALS))]
            keys = subprocess.check_output(load, env=environment_for(loaded, **SETTINGS), text=True)
            (loaded / "keys").write_text(keys)
        for number in range(options.runs):
            folder = shutil.copytree(loaded, Path(scratch, str(number)))
            with serving(environment_for(folder, **SETTINGS)) as (port, _), ExitStack() as stack:
                cast = Cast(port, (loaded / "keys").read_text().split(), stack)
                for name, result in run(cast, options.count, options.only):
                    print(name, result, file=sys.stderr)
                    results[name].append(result)
            shutil.rmtree(folder)
    print("| Work | Usual recall | Slowest recall | Slowest against usual | The work took |")
    print("|---" * 5 + "|")
    for name, runs in results.items():
        usual, slowest = _range([r.usual * 1000 for r in runs], " ms"), _range([r.slowest * 1000 for r in runs], " ms")
        ratio, seconds = _range([r.slowest / r.usual for r in runs], "×"), _range([r.seconds for r in runs], " s")
        print(f"| {name} | {usual} | {slowest} | {ratio} | {seconds} |")


def _range(values: list[float], unit: str) -> str:
    ends = (f"{value:,.{int(value < 10)}f}{unit}" for value in (min(values), max(values)))
    return " to ".join(dict.fromkeys(ends))


if __name__ == "__main__":
    main()
