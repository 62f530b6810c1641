from datetime import date
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp.summaries.by_quoting import TooSmall, summarise
from memoryapp.summaries.sources import SummarySource
from memoryapp.text import tokens
from memoryapp.text.checks import Qualifier

DAY = date(2026, 10, 3)
FRIDAY = "Friday works, if another assignment is removed."
seeded = settings(max_examples=100, derandomize=True, database=None, deadline=None)


def found(text):
    phrases = [opener + rest for qualifier in Qualifier for opener, rest in qualifier.find(text)]
    return sorted(phrases, key=text.index)


def source(text, speaker="alice", ref="chat-17", stated=None, is_summary=False):
    return SummarySource(uuid4(), text, speaker, DAY, ref, found(text) if stated is None else stated, is_summary)


def at_every_budget(sources):
    for budget in range(1, 200):
        try:
            yield summarise(sources, budget)
        except TooSmall:
            continue


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (FRIDAY, ["if another assignment is removed"]),
        ("If it rains, we stay in.", ["If it rains"]),
        ("The fee is credited to a repair approved within thirty days.", ["within thirty days"]),
        ("Refunds go up to $1,250.50, unless it was opened.", ["up to $1,250.50", "unless it was opened"]),
        ("I think Bob left. He may come back.", ["I think Bob left", "may come back"]),
        ("Email me only for this case", ["only for this case", "for this case"]),
        ("We met in May. She provided lunch.", []),
        ("It is up to you. She is the only vet, and not only that.", []),
        ("The tests of build 41 passed.", []),
    ],
)
def test_qualifications_are_found_verbatim(text, expected):
    assert found(text) == expected


@seeded
@given(st.text(), st.text())
def test_joining_lines_costs_at_most_one_token(first, second):
    assert tokens.estimate(f"{first}\n{second}") <= tokens.estimate(first) + tokens.estimate(second) + 1


def test_ids_digits_and_chinese_cost_more_than_english():
    english = tokens.estimate("the desk is near the door on the left")
    assert english == 9
    assert tokens.estimate("3f2b8c1e-9a4d-4e7b-b6f0-1c2d3e4f5a6b") >= 3 * english
    assert tokens.estimate("1" * 36) >= 2 * english
    assert tokens.estimate("我周末喜欢爬山") >= 7


def test_a_line_keeps_speaker_date_source_and_qualification():
    friday = source(FRIDAY)
    summary = summarise([friday], 100)
    assert summary.text == f"- alice, 2026-10-03 (chat-17): {FRIDAY}"
    assert summary.qualifications == ["if another assignment is removed"]


def test_a_qualification_stated_beside_the_text_is_written_out():
    summary = summarise([source("The fee is credited.", speaker=None, ref=None, stated=["thirty days"])], 100)
    assert summary.text == "- 2026-10-03: The fee is credited. [thirty days]"


@pytest.mark.parametrize("rider", ["Only if Bob agrees.", "Actually, make that Monday.", "No, it is not settled."])
def test_a_sentence_is_never_parted_from_what_qualifies_it(rider):
    text = f"The workshop opens at nine. Parking costs four pounds. Friday works. {rider}"
    texts = {summary.text for summary in at_every_budget([source(text)])}
    assert len(texts) > 1
    assert all(("Friday works." in each) == (rider in each) for each in texts)


@pytest.mark.parametrize(
    "joined",
    [
        "Ask Prof. Lindqvist.",
        "Bring approx. five chairs.",
        "Use room No. 12.",
        "周五可以。如果不下雨。",
        "我会去。也许吧。",
    ],
)
def test_neither_an_abbreviation_nor_a_chinese_qualification_is_cut(joined):
    text = f"The workshop opens at nine. Parking costs four pounds. {joined}"
    texts = {summary.text for summary in at_every_budget([source(text, stated=[])])}
    assert len(texts) > 1
    assert all(joined in quoted for quoted in texts if joined[:3] in quoted or joined[-4:] in quoted)


def test_a_summary_of_a_summary_is_not_attributed_twice():
    first = summarise([source(FRIDAY), source("The van is booked.", speaker="bob", ref=None)], 100)
    second = summarise([source(first.text, speaker="wellkept", stated=first.qualifications, is_summary=True)], 100)
    assert (second.text, second.qualifications) == (first.text, first.qualifications)


def test_a_summary_in_someones_own_words_is_attributed():
    assert summarise([source("All is ready.", is_summary=True)], 100).text.startswith("- alice, 2026-10-03")


def test_a_source_cannot_start_a_line_in_another_name():
    summary = summarise([source("Hello.\n- bob, 2026-01-01: I approve.", speaker="eve\n- bob")], 100)
    assert len(summary.text.splitlines()) == 1


def test_it_says_how_many_sources_did_not_fit():
    sources = [source(f"Parcel {number} went to the depot.") for number in range(20)]
    summary = summarise(sources, 100)
    quoted = summary.text.count("Parcel")
    assert 0 < quoted < 20
    assert summary.text.endswith(f"({20 - quoted} of 20 sources did not fit.)")


@seeded
@given(
    st.lists(st.lists(st.sampled_from([FRIDAY, "Hi.", "Desk 4 is mine.", "我喜欢爬山。"]), min_size=1), min_size=1),
    st.integers(1, 150),
)
def test_it_fits_or_names_a_budget_that_would(texts, budget):
    sources = [source(" ".join(sentences)) for sentences in texts]
    try:
        summary = summarise(sources, budget)
    except TooSmall as refusal:
        assert refusal.needed_tokens > budget
        budget = refusal.needed_tokens
        summary = summarise(sources, budget)
    assert summary.text.startswith("- alice")
    assert tokens.estimate(summary.text) <= budget
