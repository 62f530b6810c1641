"""The machine notices when a protection is missing, so its passing means something."""

import pytest

from tests.promises.machine.machine import replay, search
from tests.promises.machine.protections import PROTECTIONS

each_protection = pytest.mark.parametrize("protection", PROTECTIONS.values(), ids=list(PROTECTIONS))


@each_protection
@pytest.mark.long
def test_steps_that_pass_with_a_protection_fail_without_it(clock, monkeypatch, protection):
    replay(clock, protection.steps)
    protection.switch_off(monkeypatch)
    with pytest.raises(AssertionError, match=protection.complaint):
        replay(clock, protection.steps)


@pytest.mark.long
@pytest.mark.protections
@each_protection
def test_random_search_notices_a_missing_protection(clock, monkeypatch, protection):
    """The seeds are fixed, since fresh ones could miss a protection by chance."""
    protection.switch_off(monkeypatch)
    with pytest.raises(AssertionError):
        for seed in range(30):
            search(clock, seed)
