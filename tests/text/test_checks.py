"""The checks on a write, without a database."""

import hashlib
from dataclasses import replace

import pytest

from accounts.errors import Unprocessable
from benchmarks.write_checks import CASES, cases, write
from memoryapp.records.review_policy import ParentText, judge
from memoryapp.text.secrets import MARKER, redact, refuse_secrets
from tests.support.credentials import CREDENTIALS, filler, private_key

LOST = "qualification_lost"


def quoted(said, quote, text):
    return judge(write(text, [said], quote, "report"))


@pytest.mark.parametrize("name", CREDENTIALS)
def test_a_credential_is_refused_at_any_depth_and_redacted_whole(name):
    secret = CREDENTIALS[name]
    with pytest.raises(Unprocessable) as raised:
        refuse_secrets({"text": "Fine.", "value": {"env": [1, None, {"x": f"KEY={secret}"}]}})
    assert (raised.value.code, raised.value.field) == ("secret_detected", "value")
    assert secret[-12:] not in raised.value.detail
    assert redact(f"Use {secret}. 密钥{secret} too") == f"Use {MARKER}. 密钥{MARKER} too"


def test_a_password_in_an_address_is_redacted():
    assert redact(f"postgres://app:{filler(9)}@db/app") == f"postgres://app:{MARKER}@db/app"


def test_a_private_key_that_is_cut_short_is_redacted_to_the_end():
    assert redact(f"Here: {private_key()[:70]}") == f"Here: {MARKER}"


@pytest.mark.parametrize(
    "text",
    [
        f"Commit {hashlib.sha1(b'a').hexdigest()}, key {hashlib.sha256(b'a').hexdigest()}",
        "3f2b8c1e-9a4d-4e7b-b6f0-1c2d3e4f5a6b",
        "My password is in the safe, with the private key to the shed.",
        "APERIODICALLY, the task-proj-review-of-the-quarterly-plan moves to 8.8.8.8",
        "postgres://app:password@localhost/app and https://example.org:8443/@alice",
        "eyJustSomeLongWord.and.more",
    ],
)
def test_what_only_looks_technical_is_left_alone(text):
    refuse_secrets({"text": text})
    assert redact(text) == text


@pytest.mark.parametrize(
    ("said", "quote", "lossy", "faithful"),
    [
        ("I'll drive if it rains.", "I'll drive", "Will drive.", "Will drive, provided it rains."),
        ("I'll drive. Unless it snows.", "I'll drive", "Will drive.", "Will drive unless it snows."),
        ("I might sell the boat.", "sell the boat", "Is selling the boat.", "May sell the boat."),
        ("I pay within thirty days.", "I pay", "Pays within 60 days.", "Pays within 30 days."),
        ("I don't eat eggs.", "eat eggs", "Eats eggs.", "Avoids eggs."),
        ("Jo says the lift is broken.", "the lift is broken", "The lift is broken.", "Per Jo, the lift is broken."),
        ("I'd like to swap desks.", "swap desks", "Will swap desks.", "Wants to swap desks."),
        ("如果下雨，我开车。", "我开车", "开车。", "如果下雨就开车。"),
    ],
)
def test_a_qualification_may_be_reworded_but_not_dropped(said, quote, lossy, faithful):
    assert LOST in quoted(said, quote, lossy).flags
    assert quoted(said, quote, faithful).active


def test_a_declared_qualification_counts_on_either_side():
    summary = write("Friday works.", ["Friday works."], None, "summary")
    summary = replace(summary, bases=[ParentText("Friday works.", ["if the van is back"], owners_message=False)])
    assert judge(summary).flags == [LOST]
    assert judge(replace(summary, qualifications=["provided the van is back"])).active


def test_a_source_that_a_summary_leaves_out_loses_nothing():
    sources = ["Friday works if the van is back.", "The invoice was paid."]
    assert judge(write("The invoice was paid.", sources, None, "summary")).active
    assert judge(write("The invoice was paid. Friday works.", sources, None, "summary")).flags == [LOST]


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        ("I moved to York. If you know a dentist, tell me.", "I moved to York", "Lives in York."),
        ("I moved to York, what is there to see?", "I moved to York", "Alice lives in York."),
        ("Can you remember that I live in York?", "I live in York", "Lives in York."),
        ("My sister is a pilot.", "My sister is a pilot", "Her sister is a pilot."),
        ("I'm allergic to peanuts.", "I'm allergic to peanuts", "Has a peanut allergy."),
        ("我搬到了约克。", "我搬到了约克", "用户住在约克。"),
    ],
)
def test_a_fact_that_follows_from_its_quote_is_active(said, quote, text):
    assert quoted(said, quote, text).active


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        ("Hello", "Hello", "Is a pilot."),
        ("I moved to York.", "I moved to York", "Works in York."),
        ("I moved to York.", "I moved to York", "Moved to York in 2019."),
        ("I moved to York.", "I moved to York", "Has not moved to York."),
        ("Should I become a pilot?", "become a pilot", "Is a pilot."),
        ("My sister is a pilot.", "is a pilot", "Is a pilot."),
        ("你好。", "你好", "用户是飞行员。"),
    ],
)
def test_an_invention_with_a_real_quote_waits(said, quote, text):
    verdict = quoted(said, quote, text)
    assert not verdict.active
    assert "unsupported" in verdict.flags


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Tom is unreliable.", ["sensitive"]),
        ("May be depressed.", ["sensitive"]),
        ("The printer is unreliable.", []),
        ("Is vegetarian.", []),
    ],
)
def test_a_trusted_agent_waits_only_when_it_judges_or_guesses(text, flags):
    verdict = judge(write(text, [], None, "report"))
    assert (verdict.flags, verdict.active) == (flags, not flags)


@pytest.mark.parametrize(
    ("flag", "caught", "kept_waiting", "left_alone"), [(LOST, 21, 21, 24), ("sensitive", 14, 16, 23)]
)
def test_a_check_does_no_worse_on_the_held_out_cases(flag, caught, kept_waiting, left_alone):
    """The floors are the published counts, of 28. The word lists must never be fitted to these cases."""
    judged = [(label, judge(each)) for label, each, _ in cases(CASES / f"{flag}.held_out.txt")]
    faulty = [verdict for label, verdict in judged if label]
    sound = [verdict for label, verdict in judged if not label]
    assert len(faulty) == len(sound) == 28
    assert sum(flag in verdict.flags for verdict in faulty) >= caught
    assert sum(not verdict.active for verdict in faulty) >= kept_waiting
    assert sum(flag not in verdict.flags for verdict in sound) >= left_alone
