"""The job that draws memories from a person's turns: in their own words, and with a language model if there is one.

Each turn is read without the lock and saved under it, so that a change to one turn costs no other its facts. In an
outage the person's own words are saved at once, and another job waits to ask the model what they missed.
"""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from accounts.actor import Actor
from memoryapp.common.choices import OPEN_JOBS, JobStatus, Origin, Status
from memoryapp.extraction import answer, placing, turns
from memoryapp.extraction.asking import Asker
from memoryapp.extraction.found import MODEL, OWN_WORDS, FoundFact, Outcome
from memoryapp.extraction.save import Saver
from memoryapp.extraction.turns import ReadTurn, TurnReader
from memoryapp.extraction.watch import Changed, Watch, require_wanted
from memoryapp.jobs import queue as jobs
from memoryapp.jobs.worker import run_job
from memoryapp.llm import providers
from memoryapp.models import Job, Record
from memoryapp.scopes.locks import locked_scope


def extract(job: Job) -> None:
    """Read the job's `turns`. A job that catches up names its `reader`: own_words or model."""
    if job.scope.owner is None:
        raise jobs.JobCancelled
    if not _earlier_jobs_ended(job):
        # Its lease ends now, at the cost of no attempt. The job before it, or else the sweep, sends it again.
        jobs.this_attempt(job).update(attempts=job.attempts - 1, due_at=timezone.now())
        return
    # A member's rights, whatever the person's role.
    Extraction(job, Actor(job.scope.tenant_id, job.scope.owner, "job")).run()
    if waiting := _open_jobs(job).filter(status=JobStatus.RUNNING, due_at__lte=timezone.now()).first():
        jobs.dispatch(waiting.id)


def _open_jobs(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(scope=job.scope, kind=job.kind, status__in=OPEN_JOBS).order_by("created_at")


def _earlier_jobs_ended(job: Job) -> bool:
    """Run the scope's jobs for older turns first, so that the result is the same in whatever order jobs arrive."""
    earlier = _open_jobs(job).filter(args__position__lt=job.args.get("position", 0), waited=0)
    for _, job_id in sorted(earlier.values_list("args__position", "id")):
        run_job(job_id)
        if earlier.filter(id=job_id).exists():
            return False
    return True


class Extraction:
    def __init__(self, job: Job, actor: Actor) -> None:
        self.job, self.actor, self.reader = job, actor, TurnReader(actor)
        self.again = job.args.get("reader") == MODEL
        model = None if job.args.get("reader") == OWN_WORDS else providers.default_model()
        if self.again and model is None:
            raise jobs.JobFailed("Sending older turns needs a language model, and none is configured.")
        self.asker = Asker(job, actor, model) if model else None
        self.author = {"model": model.name, "prompt_version": self.asker.prompt.version} if model and self.asker else {}
        self.result: dict[str, Any] = job.result or {"outcomes": [], "model_failures": 0}
        self.error: str | None = None
        self.down: jobs.ProviderDown | None = None

    def run(self) -> None:
        # A job that was queued before the upgrade has its turns as inputs.
        for turn_id in self.job.args.get("turns") or self.job.inputs.order_by("id").values_list("record_id", flat=True):
            while not self._finishes(turn_id):
                continue
        with jobs.saving(self.job, timezone.now()):
            Job.objects.filter(id=self.job.id).update(result=self.result, error=self.error and self.error[:500])

    def _finishes(self, turn_id: UUID) -> bool:
        """Read and save a turn. Return False if something that was read changed meanwhile."""
        unread = self.job.scope.records.filter(id=turn_id, head__isnull=False).exclude(status=Status.ERASED)
        turn = unread.select_related("head", "scope__settings").first()
        with suppress(Changed):
            if turn and (turn.extraction is None or (self.again and turn.extraction == OWN_WORDS)):
                self._draw_from(turn)
            return True
        return False

    def _draw_from(self, turn: Record) -> None:
        now, watch = timezone.now(), Watch()
        read = self.reader.read(turn, now)
        watch.add([turn, *read.before])
        facts, outcomes, by = self._facts_in(read, watch)
        saver = Saver(self.actor, turn, self.author, offers=self.again and turn.extraction is None)
        ready = []
        for fact in facts:
            if reason := turns.refusal(fact, turn, turn.scope.settings.excluded_topics):
                outcomes.append(Outcome("dropped", fact.by, reason))
                continue
            placed = placing.place(self.actor, self.job.scope, turn, fact, now)
            watch.add(filter(None, [placed.repeats, placed.replaces]))
            ready.append((placed, saver.search(placed, now)))
        with locked_scope(self.job.scope) as pair:
            require_wanted(self.job, pair)
            watch.require_unchanged()
            saved = [saver.save(pair, placed, found, timezone.now()) for placed, found in ready]
            # Words that the model made a memory of were not dropped.
            unused = [] if by == MODEL and saved else read.reading.reasons or ([] if facts else ["not_lasting"])
            outcomes = [*saved, *outcomes, *(Outcome("dropped", OWN_WORDS, reason) for reason in unused)]
            Record.objects.filter(id=turn.id).update(extraction=by)
            self.result["outcomes"] += [outcome.stored(turn) for outcome in outcomes]
            Job.objects.filter(id=self.job.id).update(result=self.result)
            if self.down and by == OWN_WORDS:
                later = jobs.enqueue_extraction(pair.scope(shared=False), [turn], timezone.now(), reader=MODEL)
                jobs.put_off(Job.objects.filter(id=later.id), 0, self.down, timezone.now())

    def _facts_in(self, read: ReadTurn, watch: Watch) -> tuple[list[FoundFact], list[Outcome], str]:
        """Return the turn's facts, what was dropped of a model's answer, and who has now read the turn."""
        facts, dropped, by = read.facts, list[Outcome](), OWN_WORDS
        if self.asker:
            try:
                facts, dropped = self.asker.facts_in(read, watch) if read.reading.own.strip() else ([], [])
                by = MODEL
            except jobs.JobFailed as failure:
                self.error = f"{failure} The person's own words were used."
                if isinstance(failure, jobs.ProviderDown):
                    if self.again:
                        raise
                    self.down, self.error = failure, f"{self.error} The model will be asked again."
                self.result["model_failures"] += 1
        if read.turn.extraction == OWN_WORDS:
            # The person's own words were kept before, and they may have corrected or rejected them since.
            facts = [
                fact for fact in facts if fact.origin == Origin.MODEL and not answer.is_beside_own_words(fact, read)
            ]
        return facts, dropped, by
