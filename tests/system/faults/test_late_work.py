"""A write counts on a job that is already queued, so that job must not end without the write's record."""

import pytest

from memoryapp.indexing import embed
from memoryapp.indexing.queries import unembedded
from memoryapp.jobs import queue as jobs
from memoryapp.jobs import worker
from memoryapp.models import Job

pytestmark = pytest.mark.postgresql


def test_a_batch_that_commits_after_the_job_has_read_is_embedded(alice, endpoint, monkeypatch):
    alice.batch("I have a puppy", "I drive a saloon")
    job, take_step = Job.objects.get(), embed.take_step

    def write():
        # As a write does that saw the job queued, and had not yet committed when the job read.
        with monkeypatch.context() as patch:
            patch.setattr(jobs, "enqueue_once", lambda *_: None)
            alice.batch("I drink oolong", "I grow figs")

    def overtaken(*arguments):
        monkeypatch.setattr(embed, "take_step", take_step)
        step = take_step(*arguments)
        write()
        return step

    monkeypatch.setattr(embed, "take_step", overtaken)
    worker.run_job(job.id)
    worker.run_pending()
    assert not unembedded().exists()


def test_a_correction_behind_a_half_done_job_is_embedded(alice, endpoint, monkeypatch):
    monkeypatch.setattr(embed, "RECORDS_A_STEP", 1)
    first = alice.batch("I have a puppy", "I drive a saloon", "I grow figs")[0]
    worker.run_job(Job.objects.get().id)
    endpoint.act = lambda http, _: http.answer({}, 500)
    alice.correct(first, "I drink oolong")
    endpoint.act = endpoint.answer
    worker.run_pending()
    assert not unembedded().exists()
