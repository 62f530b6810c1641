"""Compares a model's wording with the words that it retells. The word lists behind these names are private."""

from memoryapp.text.checks.framing import hypothesis, premise
from memoryapp.text.checks.qualifications import Qualifier
from memoryapp.text.checks.retelling import Original, drawn_on, drops_qualification, is_question, misstates, overstated
from memoryapp.text.checks.sensitive import is_sensitive

__all__ = [
    "Original",
    "Qualifier",
    "drawn_on",
    "drops_qualification",
    "hypothesis",
    "is_question",
    "is_sensitive",
    "misstates",
    "overstated",
    "premise",
]
