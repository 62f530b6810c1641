"""The refusals that every write meets."""

from accounts.errors import Conflict
from accounts.models import KeyKind
from memoryapp.changes.fingerprints import removed_at
from memoryapp.common.choices import Origin
from memoryapp.records.prepare import CLOCK_SKEW, quoted_parent
from memoryapp.records.store import Draft
from memoryapp.text.normalise import plain


def refuse_removed(draft: Draft) -> None:
    record, revision = draft.record, draft.revision
    if revision.origin not in (Origin.MODEL, Origin.IMPORT):
        return
    if record.head and record.head is not revision and plain(record.head.text) == plain(revision.text):
        return
    removed = removed_at(record.scope_id, [revision.text]).get(revision.text)
    if removed is None:
        return
    # An agent's quote vouches for nothing: any few words of any newer message would do.
    by_agent = revision.editor_key is not None and revision.editor_key.kind == KeyKind.AGENT
    message = None if by_agent else quoted_parent(revision.quote, draft.parents)
    if not (message and message.created_at > removed and message.current.said_at > removed - CLOCK_SKEW):
        detail = "These words were corrected, cleared or erased before. Only the person can bring them back."
        raise Conflict(detail, code="previously_removed", field="text")
