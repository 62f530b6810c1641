import os
import signal
import sys
from pathlib import Path
from typing import Any
from uuid import UUID

from django.core.management import call_command
from django.core.management.base import CommandError, CommandParser
from django.db import close_old_connections

from accounts.errors import or_not_found
from gate.evaluation import report
from gate.evaluation.cases import CaseFile, load_cases
from gate.evaluation.comparison import comparable, compare
from gate.evaluation.drafts import evaluation_of
from gate.evaluation.results import Run, load_run
from gate.evaluation.runner import run_cases
from gate.management.operator import operator_of
from gate.models import PolicyDraft
from gate.policies.drafts import note_evaluation
from gate.policies.importing.folders import read_text
from gate.policies.queries import get_policy
from memoryapp.management.base import PlainCommand

SETTINGS = ("provider", "model", "effort", "temperature", "top_p", "max_output_tokens")
OF_A_RUN = ("repeat", "out", "against", "instructions", "draft")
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
        add("--instructions", type=Path, metavar="FILE", help="ask every case under this text, in place of its own")
        add("--draft", type=UUID, metavar="ID", help="compare an imported draft with its policy's present instructions")
        add("--compare", type=Path, nargs=2, metavar=("EARLIER", "LATER"), help="compare two saved runs; run nothing")

    def handle(self, **options: Any) -> None:
        if options["compare"]:
            if options["cases"] or any(options[name] is not None for name in (*SETTINGS, *OF_A_RUN)):
                raise CommandError("--compare takes two saved runs and nothing else")
            earlier, later = map(load_run, options["compare"])
            self._conclude(earlier, later)
            return
        # Whatever can be refused is refused before the first call to a model.
        _check(options)
        against = load_run(options["against"]) if options["against"] else None
        files = load_cases(options["cases"])
        if options["draft"]:
            self._try_draft(files, options)
            return
        if path := options["instructions"]:
            instructions = _instructions_in(path)
            files = [file.under(instructions) for file in files]
        if against:
            comparable(against, {file.case.name: file for file in files})
        run = self._run(files, options)
        _save(run, options["out"])
        self._conclude(against, run)

    def _try_draft(self, files: list[CaseFile], options: dict[str, Any]) -> None:
        call_command("migrate", verbosity=0)
        draft = or_not_found(PolicyDraft.objects.filter(id=options["draft"]).first(), "draft")
        actor = operator_of(draft.tenant.slug)
        policy = get_policy(actor, draft.name)
        runs = []
        for label, instructions in (
            ("the present instructions", policy.instructions),
            ("the draft", draft.instructions),
        ):
            self.stderr.write(f"Asking under {label} of {policy.name}.", str)
            runs.append(self._run([file.under(instructions) for file in files], options))
        present, drafted = runs
        evaluation = evaluation_of(present, drafted, compare(present, drafted), policy.version)
        # The database may have hung up during the runs.
        close_old_connections()
        note_evaluation(actor=actor, draft_id=draft.id, evaluation=evaluation)
        _save(drafted, options["out"])
        self._conclude(present, drafted, evaluation["failures"])

    def _run(self, files: list[CaseFile], options: dict[str, Any]) -> Run:
        settings = {name: options[name] for name in SETTINGS if options[name] is not None}
        # As an exit, the signal lets the server be stopped and its folder removed.
        previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
        try:
            return run_cases(files, settings, options["repeat"] or REPEAT, lambda line: self.stderr.write(line, str))
        finally:
            signal.signal(signal.SIGTERM, previous)

    def _conclude(self, earlier: Run | None, run: Run, failures: list[str] | None = None) -> None:
        comparison = compare(earlier, run) if earlier else None
        self.stdout.write("\n".join(report.describe_run(run)))
        if earlier and comparison:
            self.stdout.write("\n".join(report.describe_comparison(earlier, run, comparison)))
        if failures := failures or report.failures(run, comparison):
            self.stdout.write(f"\nFAILED ({', '.join(failures)})")
            sys.exit(FAILED)
        self.stdout.write(f"\nEvery exact check passed{', and no judgment regressed' if comparison else ''}.")


def _check(options: dict[str, Any]) -> None:
    out = options["out"]
    if not options["provider"]:
        raise CommandError("name a --provider, or two runs to --compare (see wellkept eval --help)")
    if options["repeat"] is not None and options["repeat"] < 1:
        raise CommandError("--repeat must be at least 1")
    if out and (out.is_dir() or not out.parent.is_dir() or not os.access(out.parent, os.W_OK)):
        raise CommandError(f"--out: cannot write {out}")
    if options["draft"] and (options["against"] or options["instructions"]):
        raise CommandError("--draft makes both runs itself, so it takes neither --against nor --instructions")
    if options["provider"] == "none" and (options["draft"] or options["instructions"]):
        raise CommandError("only a model reads instructions, so name a --provider other than none")


def _instructions_in(path: Path) -> str:
    try:
        return read_text(path).strip()
    except OSError as error:
        raise CommandError(f"--instructions: cannot read {path} ({error.strerror})") from None


def _save(run: Run, out: Path | None) -> None:
    if out:
        try:
            out.write_text(run.model_dump_json(indent=1), "utf-8")
        except OSError as error:
            raise CommandError(f"--out: cannot write {out} ({error.strerror})") from None
