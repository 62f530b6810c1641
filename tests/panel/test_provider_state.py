"""A decision's page shows its chain, its summaries and its citations, and the form asks for them."""

import pytest

from gate.models import Assessment
from memoryapp.jobs.worker import run_pending
from tests.panel.test_gate import load_test, proceed  # noqa: F401
from tests.panel.visitors import words
from tests.support.provider import citing


@pytest.fixture
def evidence(load_test):  # noqa: F811
    return load_test("passed")


def asks(visitor, **form):
    visitor.sends("assess", policy="release", applies_to="build-41", question="Ready?", **form)
    run_pending()
    made = Assessment.objects.latest("created_at").id
    return made, visitor.opens("decision", made)


def test_the_page_shows_the_chain_and_the_cached_tokens(morgan, evidence, provider):
    provider.will_say(proceed(evidence))
    first, page = asks(morgan, provider="openai:send", chain="on", cache="on")
    assert f"follows={first}" in page.content.decode()
    assert "20 of them from the cache" in words(asks(morgan, provider="openai:send", cache="on")[1])
    page = words(asks(morgan, provider="openai:send", chain="on", follows=first)[1])
    assert "Continued" in page and all(name in page for name in provider.state.stored)


def test_the_page_shows_the_summary_and_the_citations_apart_from_the_rules(morgan, evidence, provider):
    provider.act = citing(provider, proceed(evidence), [("It passed. ", "load test"), ("All did.", "Invented.")])
    first, _ = asks(morgan, provider="anthropic:send")
    page = words(asks(morgan, provider="anthropic:send", follows=first, compaction="on_demand", citations="on")[1])
    rules, rest = page.split("The explanation and its citations")
    assert "Met" in rules and "Not checked" not in rules
    assert "Citation 1 The load test passed." in rest and "Unknown source" in rest
    assert "Attempt 1. There is no judge to read it. Not checked" in rest
