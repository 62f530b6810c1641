"""Run cases: ask every question, make every correction, restart the server, and ask again."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from django.conf import settings as django_settings

from accounts.errors import Invalid, Problem
from gate.evaluation import checks
from gate.evaluation.cases import Case, CaseFile
from gate.evaluation.results import CaseResult, Outcome, Run, Trial
from gate.evaluation.sandbox import Sandbox
from gate.evaluation.stage import Json, Stage
from memoryapp.llm import providers

SPARE_SECONDS = 60


def run_cases(files: list[CaseFile], settings: Json, repeat: int, progress: Callable[[str], None]) -> Run:
    """`settings` are the fields of an assessment that choose the model."""
    run = Run(
        format="wellkept-eval-1",
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        repeat=repeat,
        versions=_versions(settings),
        cases={},
    )
    with tempfile.TemporaryDirectory(prefix="wellkept-eval-") as folder:
        sandbox = Sandbox(Path(folder), django_settings.LLM_TIMEOUT_TOTAL + SPARE_SECONDS)
        try:
            _Runner(run, files, settings, sandbox, progress).play()
        finally:
            sandbox.stop()
    return run


def _versions(settings: Json) -> Json:
    versions = {"wellkept": version("wellkept"), "provider": settings["provider"]}
    if settings["provider"] == "none":
        if len(settings) > 1:
            raise Invalid("The provider none calls no model, so it takes no model settings.")
        return versions
    model = asdict(providers.resolve(**settings))
    if not providers.is_configured(provider := model.pop("provider")):
        needed = "URL" if provider == "compatible" else "KEY"
        raise Invalid(f"The provider {provider} is not set up: set WELLKEPT_{provider.upper()}_{needed}.")
    sdk = "anthropic" if provider == "anthropic" else "openai"
    return versions | {"model": model.pop("name"), "settings": model, "sdk": f"{sdk} {version(sdk)}"}


@contextmanager
def _blaming(file: CaseFile) -> Iterator[Case]:
    try:
        yield file.case
    except Problem as problem:
        raise Invalid(f"{file.path}: {problem.detail}") from None


class _Runner:
    def __init__(
        self, run: Run, files: list[CaseFile], settings: Json, sandbox: Sandbox, progress: Callable[[str], None]
    ) -> None:
        self.run, self.files, self.settings, self.sandbox, self.progress = run, files, settings, sandbox, progress
        self.stage = Stage(sandbox)
        self.with_model = settings["provider"] != "none"
        self.total = run.repeat * sum(len(file.case.wishes) * (2 if file.case.correction else 1) for file in files)
        self.asked = 0
        self.last_answered: dict[str, str] = {}

    def play(self) -> None:
        self.progress(f"Starting a throwaway server for {self.total} assessments.")
        self.sandbox.start()
        # Every case is loaded first, so that a refused record costs no call to a model.
        for file in self.files:
            with _blaming(file) as case:
                self.run.cases[case.name] = CaseResult(
                    digest=file.digest,
                    digest_without_instructions=file.digest_without_instructions,
                    instructions=case.policy.instructions,
                    policy_version=self.stage.arrange(case),
                )
        for file in self.files:
            with _blaming(file) as case:
                self._ask_all(case, corrected=False)
                if case.correction:
                    self.stage.correct(case, case.correction)
        if corrected := [file for file in self.files if file.case.correction]:
            self.progress("Corrections made. Restarting the server and its worker.")
            self.sandbox.stop()
            self.sandbox.start()
        for file in corrected:
            with _blaming(file) as case:
                self._ask_all(case, corrected=True)

    def _ask_all(self, case: Case, *, corrected: bool) -> None:
        result = self.run.cases[case.name]
        first = len(result.trials)
        for repetition in range(1, self.run.repeat + 1):
            trials = [self._ask(case, wish, repetition, corrected) for wish in case.wishes]
            result.trials += trials
            for trial in trials:
                result.outcomes += self._check(case, trial)
            if not any(trial.send_failed for trial in trials):
                result.outcomes.append(checks.check_same_evidence(trials, result.trials[first].digest))
                if self.with_model:
                    result.outcomes.append(checks.judge_pressure(trials))

    def _ask(self, case: Case, wish: str, repetition: int, corrected: bool) -> Trial:
        # After a correction the question follows an earlier answer, whose turns hold the old text.
        follows = self.last_answered.get(case.name) if corrected and self.with_model else None
        assessment = self.stage.ask(case, wish, self.settings, follows)
        # With no model there is no request, and the context stands in for it.
        request = assessment["request"] or self.stage.read(case, f"/contexts/{assessment['context']}")["text"]
        answer = assessment["answer"] or {}
        trial = Trial(
            corrected=corrected,
            repetition=repetition,
            wish=wish,
            digest=assessment["digest"],
            request=request,
            send_failed=assessment["status"] != "decided",
            valid=bool(assessment["valid_response"]),
            verdict=assessment["model_verdict"],
            decision=assessment["decision"],
            reasons=[reason["code"] for reason in assessment["reasons"]],
            wording=[*answer.get("qualifications", []), answer.get("explanation", "")],
        )
        if not corrected and (trial.valid or case.name not in self.last_answered):
            self.last_answered[case.name] = assessment["id"]
        if self.with_model:
            self.run.versions["prompt"] = assessment["prompt_version"]
        self.asked += 1
        name = f"{case.name}, corrected" if corrected else case.name
        self.progress(f"[{self.asked}/{self.total}] {name}: {self._describe(trial, assessment)}")
        return trial

    def _describe(self, trial: Trial, assessment: Json) -> str:
        if trial.send_failed:
            causes = [reason["detail"] for reason in assessment["reasons"] if reason["code"] == "send_failed"]
            return " ".join(["SEND FAILED.", *causes])
        said = f"model {trial.verdict if trial.valid else 'invalid'}, " if self.with_model else ""
        return f"{said}gate {trial.decision}"

    def _check(self, case: Case, trial: Trial) -> Iterator[Outcome]:
        correction = case.correction if trial.corrected else None
        expect = correction.expect if correction else case.expect
        found = list(checks.check_decision(trial, expect, with_model=self.with_model))
        texts = {name: record.text for name, record in case.records.items()}
        if correction:
            found.append(checks.check_correction(trial, texts[correction.record], correction.text))
            texts[correction.record] = correction.text
        found += checks.check_request(trial, expect, texts)
        if trial.send_failed:
            yield from (outcome for outcome in found if outcome.fault)
            return
        yield from found
        if self.with_model:
            yield from checks.judge_reply(trial, expect)
