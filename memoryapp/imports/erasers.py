"""What an erasure takes from uploaded files and their previews."""

from collections.abc import Collection, Iterator
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from memoryapp.changes import fingerprints
from memoryapp.common.sql import in_ids
from memoryapp.forgetting.erasers import AHEAD, Erasure, eraser
from memoryapp.imports.inputs import REASONS, REMOVED, without_heading
from memoryapp.jobs import queue as jobs
from memoryapp.models import Fingerprint, Import, ImportChunk, ImportItem, Job, Record
from memoryapp.slices.steps import Step, deleting, pieces

TO_ACCEPT = Q(upload__accepted_at=None, upload__job__status="done")


def _in_affected_scopes(erasure: Erasure) -> Q:
    scopes = Record.objects.filter(id__in=in_ids(erasure.records)).values("scope_id")
    return Q(scope_id__in=scopes) | Q(scope_id__in=in_ids(erasure.emptied_scopes))


@eraser("import files", ImportChunk, "content")
def _import_files(erasure: Erasure) -> int:
    """Cancel and delete each file that is still kept, as it may hold the erased words anywhere."""
    imports = Import.objects.filter(_in_affected_scopes(erasure))
    jobs.cancel(Job.objects.filter(id__in=imports.values("job_id")), timezone.now())
    return ImportChunk.objects.filter(upload__in=imports.values("id")).delete()[0]


class BlankItems(Step, name="blank_import_items"):
    items: list[UUID]

    def write(self) -> None:
        ImportItem.objects.filter(id__in=in_ids(self.items)).update(text=None, details={})


def _ahead(losing: Collection[UUID], emptied: Collection[UUID]) -> Iterator[tuple[str, Step]]:
    imports = Import.objects.filter(scope_id__in=in_ids(losing))
    for step in deleting(ImportChunk.objects.filter(upload__in=imports.values("id")), 1):
        yield "import files", step
    going = Q(scope_id__in=in_ids(emptied)) | Q(upload__scope_id__in=in_ids(emptied))
    items = ImportItem.objects.filter(Q(scope_id__in=in_ids(losing)) | Q(upload__in=imports))
    for step in deleting(items.filter(going)):
        yield "import previews", step
    worded = items.exclude(going).exclude(TO_ACCEPT).exclude(text=None).order_by("upload_id", "position")
    for ids in pieces(worded.values_list("id", flat=True)):
        yield "import previews", BlankItems(items=ids)


AHEAD.append(_ahead)


@eraser("import previews", ImportItem, "text", "details")
def _import_items(erasure: Erasure) -> int:
    """Blank the previews. One that is still to be accepted loses only the entries with the erased words."""
    affected = _in_affected_scopes(erasure)
    items = ImportItem.objects.filter(affected | Q(upload__in=Import.objects.filter(affected)), text__isnull=False)
    barring = Fingerprint.objects.filter(for_good=True).values_list("digest", flat=True)
    headed = items.filter(details__has_key="heading").values_list("id", "upload__scope_id", "text", "details")
    digests = {
        item_id: fingerprints.digest(scope_id, without_heading(text or "", details["heading"]))
        for item_id, scope_id, text, details in headed.iterator()
    }
    found = set(barring.filter(digest__in=in_ids(digests.values())))
    under_heading = [item_id for item_id, digest in digests.items() if digest in found]
    same = items.filter(Q(fingerprint__in=barring) | Q(id__in=in_ids(under_heading)))
    barred = same.update(text=None, details={}, disposition="skipped", code=REMOVED, reason=REASONS[REMOVED])
    barred += items.filter(scope_id__in=in_ids(erasure.emptied_scopes)).delete()[0]
    return barred + items.exclude(TO_ACCEPT).update(text=None, details={})


@eraser("import previews", Import, "choices", "mapping", "owners", "warnings")
def _imports(erasure: Erasure) -> int:
    # A first row that was taken for a header may hold the erased words.
    Import.objects.filter(_in_affected_scopes(erasure)).update(mapping=None)
    return Import.objects.filter(scope_id__in=in_ids(erasure.emptied_scopes)).delete()[0]
