import pytest

from memoryapp.text.succession import Reading, Verdict, verdict


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ("my daughter Isla is 7", "oops sorry she's 9 not 7", Verdict.UNSURE),
        ("The party is on Friday.", "Whoops, Saturday, not Friday.", Verdict.UNSURE),
        ("my daughter Isla is 7", "Sorry, I'm not sure.", None),
        ("I live in Glasgow", "settled in Edinburgh now", Verdict.UNSURE),
        ("I work at Deloitte", "work for Monzo these days", Verdict.UNSURE),
        ("I live in Glasgow", "live in hope", None),
    ],
)
def test_a_terse_change_casts_doubt_and_retires_nothing(earlier, later, expected):
    assert verdict(Reading(earlier), Reading(later), just_before=True) == expected
