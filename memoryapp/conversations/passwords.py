"""Finding the passwords that only the turns around them give away: a bare answer, and a reply that repeats one."""

from collections.abc import Callable, Sequence

from memoryapp.conversations.offers import Offer
from memoryapp.text import passwords, secrets

# Each is looked for in every reply, so a pasted list is not followed to its end.
_FOLLOWED = 16


def note_passwords(offers: Sequence[Offer], was_asked: Callable[[], bool]) -> None:
    """Note on each offer the passwords of its exchange. `was_asked` tells of the turn before the first one."""
    before = None
    given: set[str] = set()
    for offer in offers:
        for turn in offer.message.turns:
            if turn.role == "user":
                given = set(sorted(secrets.passwords_in(turn.text))[:_FOLLOWED]) if offer.redacted else set()
                value = passwords.bare_value(turn.text)
                if value and (was_asked() if before is None else passwords.is_asked_for(before)):
                    given.add(value)
            before = turn.text if turn.role == "assistant" else ""
            offer.passwords |= given
