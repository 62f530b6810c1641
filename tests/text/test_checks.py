"""The checks on a write, without a database."""

import hashlib
from dataclasses import replace

import pytest

from accounts.errors import Unprocessable
from benchmarks.write_checks import CASES, cases, retellings, write
from memoryapp.records import support
from memoryapp.records.review_policy import ParentText, verdict_on
from memoryapp.text.secrets import MARKER, redact, refuse_secrets
from tests.support.credentials import CREDENTIALS, filler, private_key

LOST = "qualification_lost"


def quoted(said, quote, text):
    return verdict_on(write(text, [said], quote, "report"))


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
        ("I used to smoke.", "smoke", "Smokes.", "Smoked in the past."),
        ("Pretend I am a pilot.", "I am a pilot", "Is a pilot.", "Asked to pretend to be a pilot."),
        ("I can pay up to 90 euros.", "pay", "Can pay at least 90 euros.", "Can pay at most 90 euros."),
        ("如果下雨，我开车。", "我开车", "开车。", "如果下雨，我开车。"),
    ],
)
@pytest.mark.real_model
def test_a_qualification_may_be_reworded_but_not_dropped(said, quote, lossy, faithful):
    assert LOST in quoted(said, quote, lossy).findings.flags
    assert quoted(said, quote, faithful).active


def test_a_declared_qualification_counts_on_either_side():
    summary = write("Friday works.", ["Friday works."], None, "summary")
    summary = replace(summary, bases=[ParentText("Friday works.", ["if the van is back"], owners_message=False)])
    assert verdict_on(summary).findings.flags == [LOST]
    assert verdict_on(replace(summary, qualifications=["provided the van is back"])).active


def test_a_source_that_a_summary_leaves_out_loses_nothing():
    sources = ["Friday works if the van is back.", "The invoice was paid."]
    assert verdict_on(write("The invoice was paid.", sources, None, "summary")).active
    assert verdict_on(write("The invoice was paid. Friday works.", sources, None, "summary")).findings.flags == [LOST]


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        ("I moved to York. If you know a dentist, tell me.", "I moved to York", "Lives in York."),
        ("I moved to York, what is there to see?", "I moved to York", "Alice lives in York."),
        ("Can you remember that I live in York?", "I live in York", "Lives in York."),
        ("My sister is a pilot.", "My sister is a pilot", "Her sister is a pilot."),
        ("I'm allergic to peanuts.", "I'm allergic to peanuts", "Has a peanut allergy."),
        ("My sister is Jo. She is a pilot.", "She is a pilot", "Her sister is a pilot."),
        ("I take metformin 500mg.", "I take metformin 500mg.", "Takes 500 mg of metformin."),
        ("I am vegetarian.", "I am vegetarian", "Vegetarian"),
        ("我搬到了约克。", "我搬到了约克", "用户搬到了约克。"),
    ],
)
@pytest.mark.real_model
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
    assert "unsupported" in verdict.findings.flags


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("said", "text", "flags"),
    [
        ("I stopped drinking coffee.", "Drinks coffee.", ["doubted"]),
        ("Noor owes me forty pounds.", "Alice owes Noor 40 pounds.", ["doubted"]),
        ("I take metformin 500mg.", "Takes metformin 850mg.", ["unsupported", "doubted"]),
        ("I keep bees.", "Keeps bees. Is a pilot.", ["doubted"]),
    ],
)
def test_the_judges_doubt_is_a_flag_of_its_own_with_its_score(said, text, flags):
    found = quoted(said, said, text).findings
    assert found.flags == flags
    assert 0 <= found.judge_score < support.LEAST_SCORE


@pytest.mark.real_model
def test_what_is_said_of_another_is_not_the_speakers():
    assert "unsupported" in quoted("Priya works night shifts.", "works", "Works night shifts.").findings.flags


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("Ich bin nach Bonn gezogen.", "Wohnt in Bonn."),
        ("我搬到了约克。", "用户住在约克。"),
        ("我周末喜欢爬山", "Likes hiking at weekends."),
        ("I keep bees.", f"Keeps bees{' and bees' * 60}."),
    ],
)
def test_what_the_judge_cannot_read_waits_unscored(said, text):
    assert quoted(said, said, text).findings == support.Findings(["unsupported"])


@pytest.mark.real_model
def test_a_sentence_beyond_those_that_are_judged_waits():
    judged = "Is a beekeeper. " * support.JUDGED_SENTENCES
    assert quoted("I am a keen beekeeper.", "beekeeper", judged).active
    assert quoted("I am a keen beekeeper.", "beekeeper", f"{judged}Is a pilot.").findings.flags == ["unsupported"]


@pytest.mark.parametrize(
    ("said", "text", "active"),
    [
        ("I take metformin 500mg.", "I take metformin 500mg.", True),
        ("I take metformin 500mg.", "Alice takes metformin 500mg", True),
        ("I'm a nurse and I live in York.", "The user lives in York.", True),
        ("My sister is a pilot.", "Alice's sister is a pilot.", True),
        ("Ich wohne in Bonn.", "Ich wohne in Bonn", True),
        ("I moved to York.", "Lives in York.", False),
        ("I lived in York.", "Lives in York.", False),
        ("Her sister is a pilot.", "My sister is a pilot.", False),
        ("In the play, I am a pilot.", "I am a pilot.", False),
        ("I owe Tom £5.", "I owe Tom $5.", False),
    ],
)
def test_without_the_judge_only_the_persons_own_words_are_active(said, text, active):
    assert quoted(said, said, text).active == active


@pytest.mark.real_model
def test_a_callers_summary_is_judged_sentence_by_sentence():
    sources = ["I adopted a kitten last week.", "My brother keeps pigeons."]
    faithful = "Key points:\n- Alice has a kitten.\n- Her brother keeps pigeons."
    assert verdict_on(write(faithful, sources, None, "summary")).active
    assert verdict_on(write(f"{faithful}\n- She is a vet.", sources, None, "summary")).findings.flags == ["doubted"]


@pytest.mark.real_model
def test_the_held_out_retellings_meet_the_targets():
    verdicts = [(faithful, verdict_on(told).active) for faithful, told in retellings("held_out", "report")]
    half = len(verdicts) / 2
    assert verdicts.count((False, False)) / half >= 0.9
    assert verdicts.count((True, True)) / half >= 0.85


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
    verdict = verdict_on(write(text, [], None, "report"))
    assert (verdict.findings.flags, verdict.active) == (flags, not flags)


@pytest.mark.parametrize(
    ("flag", "caught", "kept_waiting", "left_alone"), [(LOST, 21, 21, 24), ("sensitive", 14, 16, 23)]
)
def test_a_check_does_no_worse_on_the_held_out_cases(flag, caught, kept_waiting, left_alone):
    """The floors are the published counts, of 28. The word lists must never be fitted to these cases."""
    checked = [(label, verdict_on(each)) for label, each, _ in cases(CASES / f"{flag}.held_out.txt")]
    faulty = [verdict for label, verdict in checked if label]
    sound = [verdict for label, verdict in checked if not label]
    assert len(faulty) == len(sound) == 28
    assert sum(flag in verdict.findings.flags for verdict in faulty) >= caught
    assert sum(not verdict.active for verdict in faulty) >= kept_waiting
    assert sum(flag not in verdict.findings.flags for verdict in sound) >= left_alone
