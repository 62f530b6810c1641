"""The budget explorer. Its question goes by POST, so that it is in no address, history or log."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.http import HttpResponse

from accounts.inputs import parse
from memoryapp.activity.log import Read, note_all_shown
from memoryapp.common import limits
from memoryapp.conversations.inputs import ConversationFilter
from memoryapp.conversations.queries import Conversation, list_conversations
from memoryapp.explorer.explore import NOT_CHOSEN, NewExploration, PolicyResult, explore
from memoryapp.panel import wording
from memoryapp.panel.fields import filled
from memoryapp.panel.once import changes_nothing
from memoryapp.panel.page import Visit, explaining, page
from memoryapp.panel.wording import Term
from memoryapp.recall import history
from memoryapp.recall.bar import Share, shares
from memoryapp.scopes.queries import purpose_names

STEP, USUAL_BUDGET, LARGEST_BUDGET = 50, 1000, 8000

wording.add(
    {
        "history": {
            "auto": Term("The usual", "The latest messages, and those from other conversations that match."),
            "full": Term("Whole conversation", "Every message that fits, from the newest back."),
            "recent": Term("Recent messages", f"The last {history.RECENT_TURNS} messages at most."),
            "summary": Term("Summary, then the latest", "A summary stands in for the older messages."),
            "selective": Term("Matching messages", "Those that match the question, from any conversation."),
            "none": Term("Memories only", "No messages at all."),
        },
        "omission": {NOT_CHOSEN: Term("Not chosen", "This way of choosing does not take it.")},
    }
)


class ExplorerForm(forms.Form):
    query = forms.CharField(
        label="Question",
        required=False,
        widget=forms.SearchInput(
            {"placeholder": "What might you ask an assistant?", "autocomplete": "off", "dir": "auto"}
        ),
    )
    purpose = forms.ChoiceField(label="Purpose")
    conversation = forms.CharField(label="Conversation", required=False, strip=False, widget=forms.Select)
    budget_tokens = forms.IntegerField(
        label="Budget",
        min_value=STEP,
        max_value=LARGEST_BUDGET,
        step_size=STEP,
        widget=forms.NumberInput({"type": "range"}),
    )
    unlimited = forms.BooleanField(label="No limit", required=False)

    def __init__(self, data: dict[str, Any], purposes: list[str], chats: list[Conversation]) -> None:
        """Start at the latest conversation, and go to a purpose's latest when the purpose changes."""
        data = {"purpose": chats[0].purpose if chats else purposes[0], "budget_tokens": USUAL_BUDGET} | data
        names = {chat.name: chat.name for chat in chats if chat.purpose == data["purpose"]}
        names[""] = "None"
        self.relisted = data.get("listed", data["purpose"]) != data["purpose"]
        if self.relisted or data.get("conversation") not in names:
            data["conversation"] = next(iter(names))
        super().__init__(data)
        self.fields["purpose"] = forms.ChoiceField(label="Purpose", choices=[(name, name) for name in purposes])
        self.fields["conversation"].widget.choices = list(names.items())


@changes_nothing
@page("GET", "POST")
def explorer(visit: Visit) -> HttpResponse:
    if not (purposes := purpose_names(visit.actor)):
        return visit.show("explorer/explorer")
    form = ExplorerForm(visit.request.POST.dict(), purposes, list(_conversations(visit)))
    if form.is_valid():
        with explaining(form):
            asked = filled(form)
            if asked.pop("unlimited"):
                del asked["budget_tokens"]
            found = explore(actor=visit.actor, new=parse(NewExploration, asked), now=visit.now)
            room = found.budget_tokens or max(outcome.tokens for outcome in found.outcomes)
            columns = [_column(outcome, room) for outcome in found.outcomes]
            return visit.show("explorer/explorer", form=form, found=found, columns=columns)
    return visit.show("explorer/explorer", form=form)


def _column(outcome: PolicyResult, room: int) -> tuple[PolicyResult, list[Share]]:
    note_all_shown(Read.RECORDS, (line.record for line in (*outcome.kept, *outcome.dropped)))
    return outcome, shares(((line.reason, line.tokens) for line in outcome.kept), outcome.tokens, room)


def _conversations(visit: Visit) -> Iterator[Conversation]:
    cursor = None
    while True:
        found = list_conversations(visit.actor, ConversationFilter(limit=limits.PAGE, cursor=cursor), visit.now)
        yield from found.items
        if not (cursor := found.next_cursor):
            return
