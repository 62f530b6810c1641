from django.apps import AppConfig
from django.core import checks

from memoryapp.project.checks import missing_settings


class MemoryConfig(AppConfig):
    name = "memoryapp"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        checks.register(missing_settings, deploy=True)
