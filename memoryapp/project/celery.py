import os

from celery import Celery, Task, signals
from django.conf import settings

from accounts.outages import unless_outage

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryapp.project.settings")
# Celery prefers these to its settings, and they would belong to some other application.
for name in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "CELERY_RESULT_BACKEND"):
    os.environ.pop(name, None)


class OutageTolerantTask(Task):
    """Every task is sent again by the schedule or the sweep, so an outage costs one line in the log and no more."""

    def __call__(self, *arguments: object, **options: object) -> None:
        with unless_outage():
            self.run(*arguments, **options)


app = Celery("wellkept", task_cls=OutageTolerantTask)
app.add_defaults(lambda: settings.CELERY)
# Request threads reach the app through `celery.current_app`, which is otherwise set for this thread alone.
app.set_default()


@signals.setup_logging.connect
def keep_django_logging(**_: object) -> None:
    """Having a receiver stops Celery from replacing the logging that the settings configure."""
