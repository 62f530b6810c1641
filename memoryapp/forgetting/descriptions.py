"""Finding what fits a description, such as "my ex" or "anything about my health"."""

from memoryapp.changes.matches import Basis, Match
from memoryapp.models import Scope
from memoryapp.text.sentences import gist, sentence_spans

_ASKING = gist("anything everything forget")


def fitting(scope: Scope, about: str) -> list[Match]:
    """Find the sentences and clauses of a scope that fit a description. It changes nothing, and needs no lock."""
    wanted = gist(about) - _ASKING
    rows = scope.records.filter(blanked=False).exclude(status="erased").order_by("position")
    return [
        Match(record, version, start, end, None, Basis.MEANING)
        for record, version, text in rows.values_list("id", "version", "head__text")
        for start, end in sentence_spans(text)
        if wanted and wanted <= gist(text[start:end])
    ]
