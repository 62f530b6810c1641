from importlib import import_module

from django.apps import AppConfig
from django.core import checks

from memoryapp.project.checks import missing_settings


class MemoryConfig(AppConfig):
    name = "memoryapp"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        # It has accounts, which must not import it, tell it of revocations.
        import_module("memoryapp.operations.ledger")
        checks.register(missing_settings, deploy=True)
