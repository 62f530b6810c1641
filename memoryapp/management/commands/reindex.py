import time
from typing import Any

from django.core.management import call_command
from django.core.management.base import CommandError

from memoryapp.indexing.queries import embeddable, progress_of
from memoryapp.indexing.reindex import reindex
from memoryapp.ledger.log import refuse_older_database
from memoryapp.management.base import PlainCommand
from memoryapp.search import embedder

KEPT = "What was embedded is kept: run it again to go on."
SECONDS_A_LINE = 2


class Command(PlainCommand):
    help = "Embed every record that lacks a vector of the configured model. Run again, it goes on where it stopped."

    def handle(self, **options: Any) -> None:
        if embedder.model_name() == embedder.NO_MODEL:
            raise CommandError("WELLKEPT_EMBEDDING_MODEL is none, so there is nothing to embed with")
        call_command("migrate", verbosity=0)
        refuse_older_database()
        outcome = "Nothing was changed."
        try:
            # A mistyped model must not become the installation's.
            embedder.check()
            outcome = KEPT
            self._reindex()
        except embedder.Unavailable as failure:
            raise CommandError(f"the embedding model is not available. {failure} {outcome}") from None
        except KeyboardInterrupt:
            self._say(f"Stopped. {KEPT}")
            raise
        end = progress_of(embeddable())
        self._say(f"Done: {end.embedded:,} of {end.records:,} records are embedded.")
        if end.failed:
            raise CommandError(f"the model failed on {end.failed:,}. They are still found by keyword.")

    def _reindex(self) -> None:
        start = progress_of(embeddable())
        self._say(f"{start.embedded:,} of {start.records:,} records are embedded with {embedder.model_name()}.")
        done, began = start.embedded, time.monotonic()
        shown = began
        for count in reindex():
            done += count
            if count and time.monotonic() - shown >= SECONDS_A_LINE:
                shown, total = time.monotonic(), max(start.records, done)
                left = round((total - done) * (shown - began) / (done - start.embedded))
                self._say(f"{done:,} of {total:,} ({100 * done // total}%), about {left // 60}:{left % 60:02} left")

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()
