"""What the assistant last asked in a conversation."""

from memoryapp.common.choices import Kind, Origin
from memoryapp.models import Scope
from memoryapp.text import passwords


def awaits_password(scope: Scope | None, conversation: str | None) -> bool:
    """Tell whether the last stored turn is the assistant's, and asks for a password."""
    if scope is None or conversation is None:
        return False
    turns = scope.records.filter(conversation=conversation, kind=Kind.MESSAGE).order_by("-position")
    origin, text = turns.values_list("head__origin", "head__text").first() or (None, None)
    return origin == Origin.MODEL and passwords.is_asked_for(text or "")
