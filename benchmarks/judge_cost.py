"""What the judge costs a web process: its peak memory, and the time of a write that is judged. Linux only.

python -m benchmarks.judge_cost
"""

import re
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.service import COMMAND, Service, environment_for, serving, wait_for

SAID = "I am terrified of heights."
LONGEST = "I am terrified of heights" + ", of 7 or 8 feet" * 88 + "."
AT_ONCE = 8


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def retell(service: Service, said: str, text: str) -> float:
    """Return the milliseconds that it takes to write a model's retelling of a new message."""
    message = service.call("POST", "/records", {"purpose": "judge", "kind": "message", "text": said})
    source = {"origin": "model", "source": {"quote": said}, "depends_on": [{"id": message["id"], "version": 1}]}
    started = time.perf_counter()
    service.call("POST", "/records", {"purpose": "judge", "text": text} | source)
    return (time.perf_counter() - started) * 1000


def measure(service: Service, pid: int) -> None:
    def report(step: str, times: list[float]) -> None:
        print(f"| {step} | {statistics.median(times):,.0f} ms | {peak_megabytes(pid):.0f} MB |")

    wait_for(lambda: service.call("GET", "/system")["judge"] == "ready", "The judge", 900)
    print("| A model's write | Median time | Peak memory so far |\n|---|---|---|")
    report("In the source's words, with no judge loaded", [retell(service, SAID, SAID) for _ in range(20)])
    report("The first in new words, which loads the judge", [retell(service, SAID, "Fears heights.")])
    report("Later ones", [retell(service, SAID, "Fears heights.") for _ in range(20)])
    with ThreadPoolExecutor(AT_ONCE) as pool:
        times = list(pool.map(lambda _: retell(service, LONGEST, "Fears heights."), range(2 * AT_ONCE)))
    report(f"Of the longest passage, {AT_ONCE} at once", times)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="wellkept-benchmark-") as folder:
        environment = environment_for(folder)
        add_user = [*COMMAND, "add-user", "benchmark", "reader", "--role", "admin", "--print-key"]
        headers = {"Authorization": f"Bearer {subprocess.check_output(add_user, env=environment, text=True).strip()}"}
        with (
            serving(environment, "--no-worker") as (port, pid),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False) as client,
        ):
            measure(Service(client), pid)


if __name__ == "__main__":
    main()
