# Loaded with the settings, so that every process uses the configured broker.
from memoryapp.project.celery import app as celery_app

__all__ = ["celery_app"]
