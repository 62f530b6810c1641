"""Reading a model's answer, which is the gate's JSON or any other text."""

import re
from dataclasses import dataclass

from accounts.inputs import storable
from gate.decision import validation

_FENCE = re.compile(r"\A```\w*|```\Z")
_VERDICT = re.compile(r"verdict\W{1,10}(proceed|hold|insufficient.evidence)\b", re.IGNORECASE)
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """`listed` are the ids under `evidence_ids`, and `mentioned` those in the wording, which may be of anything."""

    wording: str
    qualifications: list[str]
    verdicts: set[str]
    listed: list[str]
    mentioned: list[str]


def read(text: str) -> Reading:
    answer = validation.answer_in(_FENCE.sub("", text.strip()))
    if answer and storable(answer):
        wording, notes = answer["explanation"], answer["qualifications"]
        mentioned = ids_in(" ".join([wording, *notes]))
        return Reading(_ID.sub("", wording), notes, {answer["verdict"]}, answer["evidence_ids"], mentioned)
    return Reading(_ID.sub("", text), [], {verdict.lower() for verdict in _VERDICT.findall(text)}, [], ids_in(text))


def ids_in(text: str) -> list[str]:
    return [found.lower() for found in _ID.findall(text)]
