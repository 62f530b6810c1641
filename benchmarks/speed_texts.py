"""Made-up memories and questions, the same on every run, with a few common words and many rare ones."""

import random
from itertools import accumulate

_OPENINGS = ("I", "My sister", "We", "Our team", "My neighbour", "The landlord", "A colleague", "My doctor")
_VERBS = (
    "booked,cancelled,repaired,ordered,recommended,lost,painted,borrowed,sold,visited,planned,reviewed,cooked,"
    "measured,insured,returned,photographed,planted,rented,tested"
)
_THINGS = (
    "bicycle,flight,kitchen,invoice,piano,garden,passport,laptop,recipe,contract,tent,camera,boiler,novel,train,"
    "wedding,workshop,server,jacket,vaccine,mortgage,kayak,lecture,bakery,printer,hotel,puppy,telescope,roof,concert"
)
_REASONS = (
    "because the old one broke,after a long talk about money,before the summer holiday,although it was expensive,"
    "to save time in the morning,as a birthday present,while it was raining,on the advice of a friend,"
    "since the deadline moved,for the second time this year"
)
_SYLLABLES = "ba,ren,to,mi,sal,ver,don,ka,lu,ster,ford,an,el,wick,or,pe,ha,ly,ton,ric"
_NAMES = 5000


class Texts:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._asked: set[str] = set()
        syllables = random.Random(0)
        self._names = ["".join(syllables.choices(_SYLLABLES.split(","), k=3)).title() for _ in range(_NAMES)]
        self._weights = list(accumulate(1 / rank for rank in range(1, _NAMES + 1)))

    def _pick(self, choices: str) -> str:
        return self._random.choice(choices.split(","))

    def _name(self) -> str:
        return self._random.choices(self._names, cum_weights=self._weights)[0]

    def memory(self) -> str:
        who, done, thing = self._random.choice(_OPENINGS), self._pick(_VERBS), self._pick(_THINGS)
        return f"{who} {done} the {thing} in {self._name()} with {self._name()} {self._pick(_REASONS)}."

    def memories(self, count: int) -> list[str]:
        distinct: dict[str, None] = {}
        while len(distinct) < count:
            distinct[self.memory()] = None
        return list(distinct)

    def question(self) -> str:
        """No question comes twice."""
        while (asked := f"Who {self._pick(_VERBS)} the {self._pick(_THINGS)} in {self._name()}?") in self._asked:
            pass
        self._asked.add(asked)
        return asked
