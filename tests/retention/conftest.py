from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp.jobs.worker import run_pending
from memoryapp.project.celery import app as celery


@pytest.fixture
def after(time_machine):
    """Move the clock on, and run the task that beat schedules."""

    def after(**period):
        time_machine.move_to(timezone.now() + timedelta(**period))
        celery.loader.import_default_modules()
        celery.tasks["wellkept.retain"]()
        run_pending()

    return after
