from importlib import import_module

from django.apps import AppConfig
from django.core import checks

from memoryapp.project.checks import missing_settings

# By the kind that a job's row stores.
JOBS = {
    "embed": "memoryapp.indexing.embed.embed",
    "extract": "memoryapp.extraction.job.extract",
    "extend": "memoryapp.summaries.conversation.extend",
    "import": "memoryapp.imports.upload.run_import",
    "restate": "memoryapp.changes.catch_up.restate",
    "summarise": "memoryapp.summaries.jobs.summarise",
    "rebuild": "memoryapp.summaries.jobs.rebuild",
    "repair": "memoryapp.summaries.jobs.repair",
}
# The modules that declare erasers.
ERASERS = ("memoryapp.forgetting.erasers", "memoryapp.imports.erasers")
# Those that declare the steps of large changes, which any process may have to finish.
STEPS = (
    "memoryapp.forgetting.large_erasures",
    "memoryapp.forgetting.restore",
    "memoryapp.documents.editions",
    "memoryapp.review.decide",
    "memoryapp.retention.enforce",
)


class MemoryConfig(AppConfig):
    name = "memoryapp"

    def ready(self) -> None:
        """Connect the lower features to the higher ones that they must not import."""
        from accounts import factors, keys, people, watching
        from memoryapp.jobs import worker
        from memoryapp.ledger import log as ledger
        from memoryapp.ledger import rows

        worker.HANDLERS.update(JOBS)
        keys.ON_KEYS_REVOKED.append(ledger.note_keys_revoked)
        people.ON_ACTIVE_SET.append(ledger.note_active_set)
        factors.ON_PROOFS_SET.append(ledger.note_proofs_set)
        watching.WATCHERS.append(rows.watching)
        for module in (*ERASERS, *STEPS):
            import_module(module)
        checks.register(missing_settings, deploy=True)
