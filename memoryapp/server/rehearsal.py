"""Doing at start-up what a process would otherwise do once, in the middle of someone's first recall."""

from django.urls import resolve

from memoryapp.search import languages, loading, topics
from memoryapp.text.succession import Reading, may_replace


def rehearse() -> None:
    """Import and compile what recalls need. It touches no table, and asks no model."""
    resolve("/api/v1/contexts")
    loading.statement()
    topics.compile_cues()
    languages.language_of("dentist")
    may_replace(Reading("I live in Leeds, and my car is a Golf."), Reading("Actually, I moved to York. I sold it."))
