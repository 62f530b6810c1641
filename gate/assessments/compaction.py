"""A provider's summary of earlier turns. It depends on them, is checked against them, and is never edited."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from accounts.inputs import storable
from accounts.locks import lock
from accounts.tokens import keyed_digest
from gate.assessments import judging
from gate.decision import validation
from gate.models import Assessment, Compaction
from memoryapp.access.freshness import entries_of
from memoryapp.llm import prompts, providers
from memoryapp.llm.interface import Summary
from memoryapp.models import Exchange
from memoryapp.text.checks import Original

# The summaries asked for, in all, before the turns are sent as they are.
ATTEMPTS = 3
MISSING, FOREIGN, NOT_KEPT, REFUSED, ENCRYPTED = "missing", "foreign", "not_kept", "refused", "encrypted"
NOT_CHECKED = (ENCRYPTED, judging.NO_JUDGE, judging.UNREADABLE)
# After these, asking again would end the same way.
FINAL = (NOT_KEPT, REFUSED)


@dataclass(frozen=True)
class Checked:
    finding: str
    summary: Summary | None = None
    lost: list[str] = field(default_factory=list)


def status(finding: str) -> str:
    return "accepted" if finding == judging.PASSED else "not_checked" if finding in NOT_CHECKED else "rejected"


def attempts(row: Assessment) -> list[Compaction]:
    asked = row.settings.get("compaction") and not row._state.adding
    return list(Compaction.objects.filter(assessment=row).order_by("attempt")) if asked else []


def instructions(row: Assessment) -> str | None:
    """Return how the earlier turns are to be summarised, or None if no further summary is wanted."""
    tried = attempts(row)
    settled = any(status(each.finding) != "rejected" or each.finding in FINAL for each in tried)
    if not (row.settings.get("compaction") and row.follows_id) or settled or len(tried) >= ATTEMPTS:
        return None
    how = prompts.load(Path(__file__).with_name("compact.v1.md")).text
    lost = sorted({record for each in tried for record in each.lost})
    return f"{how}\n\nAn earlier summary lost the qualifications of these records: {', '.join(lost)}" if lost else how


def usable(earlier: Assessment, row: Assessment) -> list[dict[str, Any]] | None:
    """Return the summary of what came before `earlier`, if the request of `row` may carry it.

    What a caller posted never goes out under the operator's key, which might open someone else's encrypted summary.
    """
    made, wanted = ((each.provider, each.model, each.settings.get("compaction")) for each in (earlier, row))
    if made != wanted or (row.by_worker and not earlier.by_worker):
        return None
    return next((each.items for each in attempts(earlier) if each.items), None)


def check(row: Assessment, response: Any) -> Checked:
    """Read and check the summary in a reply, while the assessment's context is current. Hold no lock."""
    summary = providers.COMPACTORS[row.provider].summary_in(response)
    if summary is None or not storable(summary.items):
        return Checked(MISSING)
    if summary.text is None:
        return Checked(ENCRYPTED, summary)
    finding, lost = judging.check_summary(summary.text, _replaced(row))
    return Checked(finding, summary, lost)


def _replaced(row: Assessment) -> dict[str, Original]:
    """Return the records of the earlier turns, and the last answer's qualifications if they were replayed."""
    if (earlier := row.follows) is None:
        return {}
    given = ((entry.record_id, entry.record.given) for entry in entries_of([earlier.context])[earlier.context_id])
    found = {str(record): Original(said.text, said.qualifications, said.speaker or "") for record, said in given}
    kept = Exchange.objects.filter(context_id=earlier.context_id).first()
    text = providers.read(earlier.provider, kept.reply).text if kept and earlier.model == row.model else None
    if text and (answer := validation.answer_in(text)):
        found[str(earlier.id)] = Original("", answer["qualifications"])
    return found


def record(row: Assessment, checked: Checked, *, may_keep: bool) -> None:
    """Note an attempt, under the assessment's lock. Only a summary that will be used keeps its words."""
    finding, summary = checked.finding, checked.summary
    digest = keyed_digest("compaction", summary.proof) if summary and summary.proof else None
    if digest:
        lock("compaction", digest)
        if twin := Compaction.objects.filter(digest=digest).first():
            finding, digest = finding if twin.assessment_id == row.id else FOREIGN, None
    if status(finding) != "rejected" and not may_keep:
        finding = NOT_KEPT
    items = summary.items if summary and status(finding) != "rejected" else None
    Compaction.objects.create(
        assessment=row, attempt=len(attempts(row)) + 1, finding=finding, lost=checked.lost, items=items, digest=digest
    )
