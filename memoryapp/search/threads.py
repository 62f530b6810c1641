"""Which records come just before and after each other in a conversation."""

import numpy as np

from memoryapp.search.arrays import Floats, Mask, Slots
from memoryapp.search.view import View

FARTHEST_STEP = 2


class Threads:
    """A view's conversations laid along one line, with gaps between them, so that a neighbour is a step away."""

    def __init__(self, view: View, scopes: list[Slots]) -> None:
        self.rows: Slots = np.concatenate(scopes)
        opens: Mask = np.concatenate([_opens(view, rows) for rows in scopes])
        self._starts = opens.nonzero()[0]
        # Each row's conversation, counted from 1.
        self._numbers = opens.cumsum()
        offsets = np.arange(len(self.rows)) + FARTHEST_STEP * self._numbers
        self._places = offsets
        self._line = np.full(offsets[-1] + 1 + FARTHEST_STEP, view.size)
        self._line[offsets] = self.rows
        self._offsets = np.zeros(view.size, np.intp)
        self._offsets[self.rows] = offsets
        # Like a record in no conversation, one that is not fit for use does nothing for its neighbours.
        self.lends: Mask = view.usable & (self._offsets > 0)

    def beside(self, rows: Slots, steps: Slots) -> Slots:
        """Return the rows that are each of `steps` after `rows`. A missing neighbour is the row number `view.size`."""
        return self._line.take(np.add.outer(steps, self._offsets[rows]).ravel())

    def earlier(self, values: Floats, turns: int, otherwise: Floats) -> Floats:
        """Give each of `rows` the value of the row so many turns before it, or `otherwise` where there is none."""
        first, second = slice(None, -abs(turns)), slice(abs(turns), None)
        taking, giving = (second, first) if turns > 0 else (first, second)
        found = otherwise.copy()
        np.copyto(found[taking], values[giving], where=self._places[taking] - self._places[giving] == turns)
        return found

    def best(self, values: Floats) -> Floats:
        """Replace the value of each of `rows` with the highest value in its conversation."""
        return np.maximum.reduceat(values, self._starts).take(self._numbers - 1)


def _opens(view: View, rows: Slots) -> Mask:
    conversation = view.columns["conversation"][rows]
    opens = np.ones(len(rows), np.bool_)
    np.not_equal(conversation[1:], conversation[:-1], out=opens[1:])
    return opens
