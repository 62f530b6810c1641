"""Judges a model's wording against the words that it retells. The word lists behind these names are private."""

from memoryapp.text.checks.qualifications import Qualifier
from memoryapp.text.checks.retelling import Original, drawn_on, drops_qualification, is_question
from memoryapp.text.checks.sensitive import is_sensitive
from memoryapp.text.checks.support import keeps_order, others_named, supports

__all__ = [
    "Original",
    "Qualifier",
    "drawn_on",
    "drops_qualification",
    "is_question",
    "is_sensitive",
    "keeps_order",
    "others_named",
    "supports",
]
