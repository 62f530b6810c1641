"""The product's fixed words, as the panel says them to someone who is no engineer."""

from typing import TYPE_CHECKING, NamedTuple

from django.utils.functional import lazy
from django.utils.translation import gettext, gettext_noop, ngettext, ngettext_lazy, pgettext

from accounts.errors import Problem

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise as Words
else:
    Words = str


class Term(NamedTuple):
    label: str
    meaning: str = ""
    tone: str = "plain"


TERMS: dict[str, dict[str, Term]] = {
    "pause": {
        "recall_paused": Term("Using memories", "When paused, assistants are told nothing from your memories."),
        "capture_paused": Term("Saving new memories", "When paused, nothing new is saved. What is here stays."),
    },
    # The pages under More.
    "page": {
        "as_of": Term("Look back", "What was known about you on an earlier day."),
        "contexts": Term("Context used", "What an assistant was given for each answer."),
        "decisions": Term("Decisions", "What an assistant was allowed to do, and on what evidence."),
        "explorer": Term("Budget explorer", "How much of a chat fits in what an assistant is given."),
        "transfer": Term("Import and export", "Bring memories in, or download yours."),
        "sharing": Term("Sharing", "Which answers you have let staff read."),
        "activity": Term("Activity", "Who read or changed something of yours."),
        "keys": Term("Keys", "Which programs may use your memory."),
        "connect": Term("Connect", "Give an assistant access."),
    },
    "kind": {
        "report": Term("Statement", "Something that someone said is so."),
        "preference": Term("Preference", "How you like things done."),
        "episode": Term("Event", "Something that happened."),
        "working": Term("Working note", "A short-lived note for one conversation."),
        "message": Term("Message", "One turn of a conversation."),
        "inference": Term("Conclusion", "Worked out from other memories."),
        "summary": Term("Summary", "Several memories in short."),
        "reference": Term("Reference", "A document or rule that is shared."),
        "state": Term("System record", "Reported by a connected system, and only that system can change it."),
    },
    # A record's status, and what else can keep an active one from being used.
    "state": {
        "active": Term("In use", "Assistants can be given this, unless using memories is paused.", "good"),
        "stale": Term("Out of date", "Something it rests on has changed, so assistants are not given it.", "warn"),
        "rebuilding": Term("Being rebuilt", "It is being written again, and is not used until that is done.", "busy"),
        "proposed": Term("Waiting for review", "Assistants are not given this unless it is approved.", "info"),
        "rejected": Term("Rejected", "It was turned down in review, and is never used."),
        "cleared": Term("Cleared", "It was put aside, and is not used."),
        "erased": Term("Erased", "Its words are gone."),
        "expired": Term("Ended", "Its end date, or that of something it rests on, has passed. It is not used."),
        "not_yet_valid": Term("Not started", "It is not used until its start date.", "info"),
        "withheld": Term(
            "Held back", "It says something that has since changed or been forgotten, so it is not used.", "warn"
        ),
    },
    "origin": {
        "person": Term("A person"),
        "model": Term("An assistant"),
        "source": Term("A connected system"),
        "import": Term("An import"),
    },
    # Who said a turn, by its origin, and why such a turn is held back.
    "turn": {
        "person": Term("You", "Something remembered from this message was since corrected or forgotten."),
        "model": Term("Assistant", "This answer may repeat something that has since changed or been forgotten."),
        "source": Term("A tool’s result", "This result may repeat something that has since changed or been forgotten."),
        "import": Term("Imported", "Something that this message is tied to has since changed or been forgotten."),
    },
    # Why some words are held back.
    "cause": {
        "corrected": Term("A memory that said this was corrected."),
        "cleared": Term("This, or a memory that said it, was cleared."),
        "erased": Term("A memory that said this was erased."),
        "outdated": Term("It came from memories that had changed in the meantime."),
        "imported": Term("It was already held back when you imported it."),
        "earlier": Term("It goes with something that was changed or forgotten earlier."),
        "requested": Term("You asked in a chat to forget this."),
    },
    "offered": {
        "other_purpose": Term("Another purpose"),
        "earlier_version": Term(
            "Said so before", "It was corrected, but an earlier wording fits. A tick takes all of it."
        ),
        "protected": Term(
            "Kept apart", "An application relies on this, or it is about something else. A tick takes all of it."
        ),
    },
    "change": {
        "created": Term("Saved"),
        "corrected": Term("Corrected"),
        "reported": Term("Reported again"),
        "rebuilt": Term("Rebuilt"),
        "restored": Term("Restored"),
        "edited": Term("Edited in review"),
    },
    "embedder": {
        "ready": Term("Ready", "A model finds the memories that fit a question, whatever their words.", "good"),
        "missing": Term("Not here yet", "Its model is still on its way. The server keeps trying to fetch it.", "warn"),
        "failed": Term("Not working", "Its model could not be loaded. The server's log says why.", "bad"),
        "off": Term("Off", "Whoever runs Wellkept has turned it off."),
    },
    "judge": {
        "ready": Term("Ready", "A small model on this server checks whether two English texts say the same.", "good"),
        "missing": Term("Not here yet", "Its model is still on its way, or could not be fetched.", "warn"),
        "failed": Term("Not working", "Its model could not be loaded. The server's log says why.", "bad"),
        "off": Term("Off", "Whoever runs Wellkept has turned it off."),
    },
    "trouble": {
        "stopped": Term("No worker is running, so imports, summaries, memories from chats and webhooks all wait."),
        "behind": Term("Background work is falling behind."),
        "failed_jobs": Term("Some background work has failed."),
        "failed_deliveries": Term("Some messages to a webhook are not getting through."),
        "stuck_change": Term("A large change is not getting finished, and the memories that it concerns are closed."),
        "no_model": Term("A model that Wellkept reads memories with is missing, so it finds less than it could."),
    },
    "flag": {
        "qualification_lost": Term("Drops a caveat", "What it rests on was less certain than this sounds.", "warn"),
        "unsupported": Term("Not in its source", "Wellkept could not find this in what it rests on.", "warn"),
        "doubted": Term("May not be what was said", "An automatic reading doubts that its source means this.", "warn"),
        "removed_before": Term("Taken back before", "It seems to say what was removed or turned down.", "warn"),
        "sensitive": Term("Sensitive", "It seems to judge someone, or to guess at their health.", "warn"),
    },
    "reason": {
        "required": Term("Asked for", "The application asked for it by name."),
        "pinned": Term("Pinned", "Pinned memories come first."),
        "profile": Term("About you", "It matters whatever you ask, as an allergy does."),
        "later": Term("Said later", "You said it after something else here, on the same subject."),
        "preference": Term("Preference", "Preferences apply whatever the question."),
        "relevant": Term("Relevant", "It matched the question."),
        "recent": Term("Recent", "There was no question, so the newest were taken."),
        "history": Term("Earlier message", "It was part of the conversation so far, or matched the question."),
    },
    "omission": {
        "stale": Term("Out of date", "Something it rests on had changed.", "warn"),
        "proposed": Term("Not approved", "It was waiting for review.", "info"),
        "expired": Term("Ended", "Its end date had passed."),
        "not_yet_valid": Term("Not started", "Its start date had not come."),
        "other_subject": Term("Other subject", "It is about a subject that was not asked for."),
        "outranked": Term("Outranked", "A more authoritative memory covers the same point."),
        "withheld": Term("Held back", "Something drawn from this message had changed.", "warn"),
        "over_budget": Term("No room", "It did not fit in the space allowed."),
    },
    "recall": {
        "on": Term("Memories used"),
        "paused": Term("Paused", "Using memories was paused, so only shared ones could go in.", "warn"),
        "fresh": Term("Fresh look", "A fresh look was asked for, so only shared memories could go in.", "info"),
    },
    "role": {
        "member": Term("Member", "Has their own memories, and reads shared ones."),
        "staff": Term("Staff", "Also sees which memories went into anyone's answers, without the words."),
        "reviewer": Term("Reviewer", "Also looks after shared memories."),
        "admin": Term("Admin", "Does all of that, and manages people, purposes and keys."),
    },
    "key": {
        "agent": Term("Assistant", "Reads your memories and suggests new ones."),
        "person": Term("Personal", "Does all that you can do. Keep it for your own scripts."),
        "app": Term("Application", "Acts for anyone in your organisation."),
        "source": Term("Connected system", "Reports shared facts, such as test results."),
    },
    "assistant_writes": {
        "supported": Term("Reviewed when in doubt", "What the person's own words support is used at once."),
        "review": Term("Always reviewed", "Everything an assistant wants to remember waits for approval."),
    },
    "review_by": {
        "owner": Term("The person", "Each person reviews what is suggested about them."),
        "reviewers": Term("Reviewers", "Reviewers read and decide what is suggested about anyone."),
    },
    "action": {"create": Term("A new memory"), "correct": Term("A correction"), "erase": Term("An erasure")},
    "proposal": {
        "pending": Term("Waiting", tone="info"),
        "approved": Term("Approved", tone="good"),
        "rejected": Term("Rejected"),
        "outdated": Term("Overtaken", "What it was about changed before anyone decided."),
    },
    "activity": {"read": Term("Read", tone="info"), "change": Term("Changed")},
    # Each follows the name of whoever did it.
    "event": {
        "context.made": Term("fetched memories for an answer"),
        "context.viewed": Term("saw which memories went into an answer, without the words"),
        "context.read": Term("read what went into an answer"),
        "contexts.listed": Term("looked through earlier answers"),
        "link.made": Term("made a link that signs in as you"),
        "factors.reset": Term("removed the second steps that you sign in with"),
        "export.emailed": Term("had a link to your data sent to your email"),
        "export.emailed_elsewhere": Term("had a link to your data sent to an email that they typed in"),
        "export.encrypted": Term("downloaded your data, encrypted to a key that they typed in"),
        "email.changed": Term("changed the email that you sign in with"),
        "record.read": Term("read a memory"),
        "records.listed": Term("looked through memories"),
        "history.read": Term("read a memory’s history"),
        "record.created": Term("saved or suggested a memory"),
        "record.reported": Term("reported a new value"),
        "record.corrected": Term("corrected a memory"),
        "record.changed": Term("changed a memory’s pin, tags or readers"),
        "record.cleared": Term("cleared memories"),
        "record.both_kept": Term("said that two memories are both true"),
        "record.restored": Term("restored memories"),
        "forgetting.requested": Term("held back what you asked in a chat to forget"),
        "withholding.undone": Term("let held-back words be used again"),
        "record.erased": Term("erased memories"),
        "memory.erased": Term("erased all memories"),
        "memory.exported": Term("downloaded a copy of memories"),
        "import.started": Term("handed in a file to import"),
        "import.read": Term("read what is in a file handed in to import"),
        "import.accepted": Term("saved memories from an import"),
        "conversation.private": Term("asked that a conversation not be remembered"),
        "conversation.remembered": Term("let a conversation be remembered again"),
        "summary.requested": Term("asked for a summary"),
        "document.put": Term("put in an edition of a document"),
        "proposal.made": Term("made a suggestion"),
        "proposal.read": Term("read a suggestion"),
        "proposal.approved": Term("approved a suggestion"),
        "proposal.rejected": Term("rejected a suggestion"),
        "recall.paused": Term("paused using memories"),
        "recall.resumed": Term("turned using memories back on"),
        "capture.paused": Term("paused saving new memories"),
        "capture.resumed": Term("turned saving new memories back on"),
        "scope.changed": Term("changed whether assistants must ask"),
        "purpose.changed": Term("changed the purpose’s settings"),
        "turns.sent": Term("had earlier messages sent to the language model"),
        "grant.made": Term("shared answers"),
        "grant.revoked": Term("stopped sharing answers"),
        "hold.placed": Term("placed a hold"),
        "hold.lifted": Term("lifted a hold"),
    },
    # Where a receipt says that words were, or still are. The other stores' names are plain already.
    "store": {
        "records": Term("Memories"),
        "revisions": Term("Every version of their words"),
        "proposals": Term("Suggestions about them"),
        "queries": Term("The questions that they were fetched for"),
        "payloads and replies": Term("Copies of exchanges with a model"),
        "grants": Term("Sharing with staff"),
        "hold": Term("A hold"),
        "messages": Term("Other places that say it"),
        "providers": Term("Model providers"),
        "stored responses": Term("Responses stored at a provider"),
        "fingerprints": Term("A fingerprint"),
        "exports": Term("Downloads"),
    },
    "erasure": {
        "records": Term("Chosen memories"),
        "conversation": Term("A conversation"),
        "scope": Term("A whole purpose"),
        "person": Term("Everything"),
        "identity": Term("A person and their account"),
        "retention": Term("Past the time limit"),
    },
    "period": {
        "records": Term("Memories", "People’s own are erased this long after their last change. Empty keeps them."),
        "messages": Term("Messages", "The words of conversations. Empty keeps them."),
        "queries": Term("Questions", "What was asked when memories were fetched. Empty goes back to the usual period."),
        "payloads": Term("Exchanges with a model", "Exact copies of what was sent and came back, if they are kept."),
        "contexts": Term(
            "Context used",
            "The list of what an assistant was given for each answer. It stays while a reply, a memory or a decision "
            "rests on it. Empty keeps it.",
        ),
        "activity": Term("Activity", "The log of who read or changed each person’s memory. Empty keeps it."),
    },
    "job": {
        "embed": Term("Prepare memories for search"),
        "summarise": Term("Write a summary"),
        "extract": Term("Pick out memories from a conversation"),
        "extend": Term("Add to a conversation’s summary"),
        "import": Term("Read a file to import"),
        "rebuild": Term("Rebuild a summary"),
        "repair": Term("Look for summaries to rebuild"),
        "restate": Term("Look for other places where corrected facts were said"),
    },
    "webhook_event": {
        "record.corrected": Term("Correction", "A memory was corrected."),
        "record.erased": Term("Erasure", "Memories, or a person, were erased."),
        "proposal.created": Term("New suggestion", "Something is waiting for review."),
        "proposal.decided": Term("Review decision", "A suggestion was approved or rejected."),
        "context.outdated": Term("Outdated answer", "Something that went into an answer has changed."),
        "webhook.test": Term("Test"),
    },
    "delivery": {
        "queued": Term("Waiting", tone="info"),
        "delivered": Term("Delivered", tone="good"),
        "failed": Term("Failed", tone="bad"),
    },
    "index_state": {
        "off": Term("Off", "No model is set, so memories are found only by the words in them."),
        "ready": Term("Ready", "A question finds a memory even if it uses other words.", "good"),
        "indexing": Term("Preparing", "The rest are being prepared. Until then they are found by their words.", "busy"),
        "unavailable": Term(
            "Waiting for the model", "The rest are found by their words. Wellkept keeps trying the model.", "bad"
        ),
        "mismatched": Term(
            "Settings differ",
            "Parts of Wellkept are set to different models, so some memories are found only by their words. "
            "Whoever runs it should restart them all with the same settings.",
            "bad",
        ),
    },
    "system": {
        "idle": Term("Running", "It is running, and has no work waiting for your organisation.", "good"),
        "working": Term("Running", "It is running, and working through what is waiting.", "good"),
        "behind": Term(
            "Behind",
            "It is running, but some work has taken longer than usual. If this lasts, tell whoever runs Wellkept.",
            "warn",
        ),
        "stopped": Term(
            "Not running",
            "Saving, recalling, correcting and erasing still work at once. Summaries, imports and webhooks wait.",
            "bad",
        ),
    },
    "import_status": {
        "reading": Term("Reading", tone="busy"),
        "ready": Term("Ready to check", tone="info"),
        "failed": Term("Not imported", tone="bad"),
        "accepted": Term("Imported", tone="good"),
    },
    "import_format": {
        "wellkept": Term("A Wellkept export"),
        "list": Term("A list"),
        "csv": Term("A spreadsheet"),
        "chatgpt": Term("A ChatGPT export"),
        "claude": Term("A Claude export"),
        "json": Term("A JSON file"),
        "mem0": Term("A mem0 export"),
        "mcp": Term("An MCP memory file"),
    },
    "disposition": {
        "offered": Term("Offered", "These are imported unless you untick them.", "good"),
        "held": Term("Held", "These are left out unless you tick them.", "warn"),
        "skipped": Term("Skipped", "These cannot be imported."),
    },
    "export_format": {
        "json": Term("JSON", "everything, with each memory’s history. Wellkept can import it again whole."),
        "csv": Term("CSV", "a table to open in a spreadsheet."),
        "md": Term("Markdown", "a list to read, or to paste into another assistant."),
    },
    "job_status": {
        "queued": Term("Waiting", "It starts when a worker is free.", "busy"),
        "running": Term("Running", "It is under way.", "busy"),
        "done": Term("Done", "It is finished.", "good"),
        "failed": Term("Failed", "It could not be finished.", "bad"),
        "cancelled": Term("Cancelled", "Something changed while it waited, so nothing was saved."),
    },
}

# The groups that an application's customers meet. The catalogues hold their terms, each under its group's name.
TRANSLATED_GROUPS = (
    *("pause", "page", "kind", "state", "origin", "turn", "cause", "offered", "change", "flag", "reason", "omission"),
    *("recall", "role", "key", "action", "proposal", "activity", "event", "store", "erasure", "import_status"),
    *("import_format", "export_format"),
)

# What a list counts, by the English singular and plural that its page names.
COUNTS = {
    "memory,memories": ngettext_lazy("%(count)s memory", "%(count)s memories", "count"),
    "conversation,conversations": ngettext_lazy("%(count)s conversation", "%(count)s conversations", "count"),
    "suggestion,suggestions": ngettext_lazy("%(count)s suggestion", "%(count)s suggestions", "count"),
    "entry,entries": ngettext_lazy("%(count)s entry", "%(count)s entries", "count"),
    "answer,answers": ngettext_lazy("%(count)s answer", "%(count)s answers", "count"),
    "result,results": ngettext_lazy("%(count)s result", "%(count)s results", "count"),
}

# For the refusals whose own words are meant for a programmer, by code.
REFUSALS = {
    "version_conflict": gettext_noop(
        "This memory changed while you were writing. Read what it says now, then save again."
    ),
    "stale_dependency": gettext_noop(
        "One of the memories you chose is not in use any more, so nothing can be built on it."
    ),
    "previously_removed": gettext_noop("This was corrected, cleared or erased before, so it was not saved again."),
    "capture_paused": gettext_noop(
        "Saving new memories is paused, so nothing was saved. You can turn it back on from Home."
    ),
}


def add(groups: dict[str, dict[str, Term]]) -> None:
    """Take in another app's words."""
    for group, terms in groups.items():
        TERMS.setdefault(group, {}).update(terms)


def term(group: str, value: str) -> Term:
    """Return a term in the page's language."""
    found = TERMS[group].get(value) or Term(value.replace("_", " ").capitalize())
    return found._replace(label=pgettext(group, found.label), meaning=pgettext(group, found.meaning))


def choices(group: str, *values: str, explained: bool = False) -> list[tuple[str, Words]]:
    """Return a form's choices: the group's words, or only those named. Each is translated when it is shown."""

    def label(value: str) -> str:
        word = term(group, value)
        return f"{word.label}: {word.meaning}" if explained else word.label

    return [(value, lazy(label, str)(value)) for value in values or TERMS[group]]


def memories(count: int) -> str:
    return ngettext("%(count)s memory", "%(count)s memories", count) % {"count": count}


def amounts(records: int, messages: int = 0, sentences: int = 0) -> str:
    """Count memories, messages and single sentences apart, leaving out those of which there are none."""
    said = [memories(records)] if records or not (messages or sentences) else []
    if messages:
        said.append(ngettext("%(count)s message", "%(count)s messages", messages) % {"count": messages})
    if sentences:
        said.append(ngettext("%(count)s sentence", "%(count)s sentences", sentences) % {"count": sentences})
    if len(said) == 1:
        return said[0]
    return gettext("%(others)s and %(last)s") % {"others": ", ".join(said[:-1]), "last": said[-1]}


def refusal(problem: Problem) -> str:
    if "proposal" in problem.extra:
        return problem.detail.removeprefix(f"Proposal {problem.extra['proposal']}: ")
    return gettext(REFUSALS.get(problem.code) or problem.detail.removeprefix(f"{problem.field}: "))
