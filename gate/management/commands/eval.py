import os
import signal
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from gate.evaluation import report
from gate.evaluation.cases import load_cases
from gate.evaluation.comparison import comparable, compare
from gate.evaluation.results import Run, load_run
from gate.evaluation.runner import run_cases
from memoryapp.management.base import PlainCommand

SETTINGS = ("provider", "model", "effort", "temperature", "top_p", "max_output_tokens")
REPEAT = 5
FAILED = 2


class Command(PlainCommand):
    help = (
        "Run cases against a model, on a throwaway server, or compare two saved runs. "
        "Exits with 2 after a failed exact check, a failed send or a regression."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("cases", nargs="*", type=Path, metavar="CASES", help="TOML files or folders (default: the shipped cases)")
        add("--provider", choices=("openai", "anthropic", "compatible", "none"), help="none tests the rules alone")
        add("--model", help="default: the provider's")
        add("--effort", help="the reasoning effort")
        add("--temperature", type=float)
        add("--top-p", type=float)
        add("--max-output-tokens", type=int, metavar="N", help="the allowance for each reply")
        add("--repeat", type=int, metavar="N", help=f"how often each wish is asked (default: {REPEAT})")
        add("--out", type=Path, metavar="FILE", help="save the run as JSON, with every request and answer")
        add("--against", type=Path, metavar="EARLIER", help="compare this run with a saved one")
        add("--compare", type=Path, nargs=2, metavar=("EARLIER", "LATER"), help="compare two saved runs; run nothing")

    def handle(self, **options: Any) -> None:
        earlier: Run | None
        if options["compare"]:
            if options["cases"] or any(options[name] is not None for name in (*SETTINGS, "repeat", "out", "against")):
                raise CommandError("--compare takes two saved runs and nothing else")
            earlier, run = map(load_run, options["compare"])
        else:
            earlier = load_run(options["against"]) if options["against"] else None
            run = self._run(earlier, options)
        comparison = compare(earlier, run) if earlier else None
        self.stdout.write("\n".join(report.describe_run(run)))
        if earlier and comparison:
            self.stdout.write("\n".join(report.describe_comparison(earlier, run, comparison)))
        if failures := report.failures(run, comparison):
            self.stdout.write(f"\nFAILED ({', '.join(failures)})")
            sys.exit(FAILED)
        self.stdout.write(f"\nEvery exact check passed{', and no judgment regressed' if comparison else ''}.")

    def _run(self, earlier: Run | None, options: dict[str, Any]) -> Run:
        """Whatever can be refused is refused before the first call to a model."""
        out, repeat = options["out"], REPEAT if options["repeat"] is None else options["repeat"]
        if not options["provider"]:
            raise CommandError("name a --provider, or two runs to --compare (see wellkept eval --help)")
        if repeat < 1:
            raise CommandError("--repeat must be at least 1")
        if out and (out.is_dir() or not out.parent.is_dir() or not os.access(out.parent, os.W_OK)):
            raise CommandError(f"--out: cannot write {out}")
        files = load_cases(options["cases"])
        if earlier:
            comparable(earlier, {file.case.name: file.digest for file in files})
        settings = {name: options[name] for name in SETTINGS if options[name] is not None}
        # As an exit, the signal lets the server be stopped and its folder removed.
        previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
        try:
            run = run_cases(files, settings, repeat, lambda line: self.stderr.write(line, str))
        finally:
            signal.signal(signal.SIGTERM, previous)
        if out:
            try:
                out.write_text(run.model_dump_json(indent=1), "utf-8")
            except OSError as error:
                raise CommandError(f"--out: cannot write {out} ({error.strerror})") from None
        return run
