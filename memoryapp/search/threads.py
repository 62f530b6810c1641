"""Which records come just before and after each other in a conversation."""

import numpy as np

from memoryapp.search.corpus import Floats, Mask, Slots
from memoryapp.search.view import View

# The farthest step that may be asked for.
REACH = 2


class Threads:
    """A view's conversations laid along one line, with gaps between them, so that a neighbour is a step away."""

    def __init__(self, view: View, scopes: list[Slots]) -> None:
        self.rows: Slots = np.concatenate(scopes)
        self.opens: Mask = np.concatenate([_opens(view, rows) for rows in scopes])
        self._starts = np.flatnonzero(self.opens)
        self._sizes = np.diff(self._starts, append=len(self.rows))
        places = np.arange(len(self.rows)) + np.repeat(REACH * np.arange(1, len(self._starts) + 1), self._sizes)
        self._line = np.full(places[-1] + 1 + REACH, view.size)
        self._line[places] = self.rows
        self._places = np.zeros(view.size, np.intp)
        self._places[self.rows] = places
        # Like a record in no conversation, one that is not fit for use does nothing for its neighbours.
        self.lends: Mask = view.usable & (self._places > 0)

    def beside(self, rows: Slots, steps: Slots) -> Slots:
        """For each step in turn, the row so far after each of these. Where there is none, one past the view's last."""
        return self._line.take(np.add.outer(steps, self._places[rows]).ravel())

    def best(self, values: Floats) -> Floats:
        """Given a value for each of `rows`, the highest in its conversation."""
        return np.repeat(np.maximum.reduceat(values, self._starts), self._sizes)


def threads_of(view: View) -> Threads | None:
    scopes = list(view.conversations())
    return Threads(view, scopes) if scopes else None


def _opens(view: View, rows: Slots) -> Mask:
    conversation = view.columns["conversation"][rows]
    return np.append(True, conversation[1:] != conversation[:-1])
