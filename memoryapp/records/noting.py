"""Noting records' next versions in the ledger, without their words, and writing them again after a restore."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from memoryapp.common.choices import Change, Status
from memoryapp.ledger import log as ledger
from memoryapp.ledger.entries import Revised, Version
from memoryapp.models import Proposal, Record, Revision, Scope
from memoryapp.records import store
from memoryapp.records.draft import Draft, content_of, edge, new_revision

DATES = ("valid_from", "expires_at", "review_at", "said_at")
# These say who vouches for a version, and not what it says.
PROVENANCE = (
    "origin",
    "speaker",
    "said_precision",
    "flags",
    "judge_score",
    "model",
    "prompt_version",
    "source_ref",
    "quote",
)


def note_versions(scope: Scope, drafts: Sequence[Draft], now: datetime) -> None:
    """Call it while each record still has its old head."""
    # Undoing a clear has an entry of its own. A document's section that comes back has none, and stays cleared.
    versions = [_version(draft) for draft in drafts if draft.revision.change not in (Change.REBUILT, Change.RESTORED)]
    if versions:
        ledger.note(now, Revised(tenant=scope.tenant_id, scope=scope.id, versions=versions))


def _version(draft: Draft) -> Version:
    record, new = draft.record, draft.revision
    version = Version(record=record.id, revision=new.id)
    old_content, new_content = content_of(record.current), content_of(new)
    differing = {name for name in old_content if old_content[name] != new_content[name]}
    if differing <= {*DATES, *PROVENANCE} and _has_same_parents(draft):
        version.dates = {name: getattr(new, name) for name in DATES if name in differing}
    return version


def _has_same_parents(draft: Draft) -> bool:
    old, new = draft.record.current, {(link.parent_id, link.parent_version) for link in draft.dependencies()}
    if draft.record.status == Status.STALE:
        return False
    return new == (set(old.dependencies.values_list("parent_id", "parent_version")) if old.parent_count else set())


def write_again(scope: Scope, versions: Sequence[tuple[Record, Version]], now: datetime) -> set[UUID]:
    """Save the noted versions whose words are at hand, and return their records' ids. They met the guards then."""
    drafts = [draft for record, version in versions if (draft := _draft(record, version, now))]
    if drafts:
        store.add_versions(scope, drafts, now)
    return {draft.record.id for draft in drafts}


def _draft(record: Record, version: Version, now: datetime) -> Draft | None:
    """Draft a version that only has new dates, or that was waiting for review when the backup was made."""
    proposed = Revision.objects.filter(id=version.revision, record=record, version=None).first()
    if proposed is None and (version.dates is None or record.status != Status.ACTIVE):
        return None
    model = proposed or record.current
    editor = {"editor_id": model.editor_id, "editor_key_id": model.editor_key_id} if proposed else {}
    fields = content_of(model) | (version.dates or {}) | editor
    revision = new_revision(None, Change.CORRECTED, now, context_id=model.context_id, **fields)
    links = model.dependencies.select_related("parent_revision").order_by("id")
    edges = [edge(revision, link.parent_revision, link.parent_version, link.parent_spans) for link in links]
    if proposed:
        # The words are stored once. Foreign keys are checked at the commit, when the new row is there.
        Proposal.objects.filter(revision=proposed).update(revision_id=revision.id)
        proposed.delete()
    return Draft(record, revision, edges=edges)
