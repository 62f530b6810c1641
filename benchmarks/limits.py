"""Tries each stated limit at or just under it, and far over: python -m benchmarks.limits [--only NAME ...]

It prints the table of docs/measurements/limit-costs.md, and exits with 1 if anything within a limit was refused,
anything past one was taken or refused without its cause, or an attempt passed the cap on memory or time. It needs
Linux and 5 GB of disk.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks import limit_files, limit_requests  # noqa: F401 (each registers its trials)
from benchmarks.limit_trials import LIMITS, Api, Cost, Limit, Processes, Refused
from benchmarks.service import COMMAND, environment_for, serving

# Python keeps memory that it has freed, which would count towards the next attempt's peak.
RESTART_AFTER_MEGABYTES = 150
HEADING = "| What | Limit | Tried | CPU s | MB | Wait s | Refused | CPU s | MB |\n|---|---|--:|--:|--:|--:|--:|--:|--:|"


class Bench:
    """A server on SQLite with a worker and no embedding model, and two people."""

    def __init__(self, folder: str, stack: ExitStack, seconds: float) -> None:
        self.environment = environment_for(folder, EMBEDDING_MODEL="none", WEBHOOK_NETWORKS="127.0.0.1/32")
        self.stack, self.seconds = stack, seconds
        self.keys = [self._add_user("keeper", "admin"), self._add_user("bystander", "member")]
        self.restart()

    def _add_user(self, handle: str, role: str) -> str:
        command = [*COMMAND, "add-user", "benchmark", handle, "--role", role, "--print-key"]
        return subprocess.check_output(command, env=self.environment, text=True).strip()

    def restart(self) -> None:
        self.stack.close()
        self.port, self.pid = self.stack.enter_context(serving(self.environment))
        # So that the worker has started, and no attempt pays for that.
        self.api("warm").upload([limit_files.LIST], len(limit_files.LIST))
        self.idle = Processes(self.pid).megabytes("VmRSS")

    def api(self, purpose: str) -> Api:
        return Api(self.port, self.keys[0], self.keys[1], Processes(self.pid), purpose, self.seconds)

    def attempt(self, limit: Limit, amount: int) -> tuple[Cost, str | None]:
        """What it cost, and what went wrong if anything did."""
        if Processes(self.pid).megabytes("VmRSS") > self.idle + RESTART_AFTER_MEGABYTES:
            self.restart()
        api = self.api(f"{limit.attempt.__name__}-{amount}")
        try:
            limit.attempt(api, amount)
        except Refused as refusal:
            expected = amount == limit.over and limit.cause in str(refusal)
            return api.cost, None if expected else f"It was refused: {refusal}"
        except (OSError, RuntimeError) as fault:
            self.restart()
            return api.cost, repr(fault)
        if api.cost.seconds > self.seconds:
            return api.cost, f"It took {api.cost.seconds:.0f} seconds."
        return api.cost, "It was taken." if amount == limit.over else None


@contextmanager
def bench(megabytes: int, seconds: float) -> Iterator[Bench]:
    # Every process that this one starts inherits the cap.
    resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 10**6, megabytes * 10**6))
    with tempfile.TemporaryDirectory(prefix="wellkept-benchmark-") as folder, ExitStack() as stack:
        yield Bench(folder, stack, seconds)


def amount(number: int) -> str:
    power = len(str(number)) - 1
    return f"10^{power}" if power > 8 and number == 10**power else f"{number:,}"


def row(limit: Limit, under: Cost, over: Cost) -> str:
    taken = [amount(limit.under), f"{under.cpu:.1f}", f"{under.megabytes:,.0f}", f"{under.wait:.1f}"]
    refused = [amount(limit.over), f"{over.cpu:.1f}", f"{over.megabytes:,.0f}"]
    return f"| {' | '.join([limit.what, limit.stated, *taken, *refused])} |"


def main() -> None:
    named = {each.attempt.__name__: each for each in LIMITS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(named), default=list(named), metavar="NAME")
    parser.add_argument("--megabytes", type=int, default=2_000, help="the cap on each process's memory")
    parser.add_argument("--seconds", type=float, default=600, help="the cap on each attempt's time")
    options = parser.parse_args()
    faults = 0
    with bench(options.megabytes, options.seconds) as service:
        print(f"Idle, the larger process holds {service.idle:.0f} MB.\n\n{HEADING}", flush=True)
        for limit in (named[name] for name in options.only):
            results = {each: service.attempt(limit, each) for each in (limit.under, limit.over)}
            print(row(limit, *(cost for cost, _ in results.values())), flush=True)
            for tried, (_, fault) in results.items():
                if fault:
                    faults += 1
                    print(f"FAULT with {tried:,}: {fault}", flush=True)
    print(f"\n{faults} faults. The load average is {os.getloadavg()[2]:.1f}, on {os.cpu_count()} cores.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
