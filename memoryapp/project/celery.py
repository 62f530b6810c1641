import os

from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryapp.project.settings")

app = Celery("wellkept")
app.config_from_object("django.conf:settings.CELERY")
# Request threads reach the app through `celery.current_app`, which is otherwise set for this thread alone.
app.set_default()


@signals.setup_logging.connect
def keep_django_logging(**_: object) -> None:
    """Having a receiver stops Celery from replacing the logging that the settings configure."""
