"""What an adapter does with a chat while Wellkept is down."""

from typing import Literal, get_args

from wellkept.errors import ServerError, Unreachable

WhenDown = Literal["raise", "continue", "continue_unmended"]
"""`continue` gives the model only the present turn, since the earlier ones cannot be mended."""

DOWN = (Unreachable, ServerError)


def checked_choice(when_down: WhenDown) -> WhenDown:
    if when_down not in get_args(WhenDown):
        raise ValueError(f"when_down must be one of {', '.join(get_args(WhenDown))}.")
    return when_down
