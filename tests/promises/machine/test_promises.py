"""Random use of the service, checked against the reference model after every step."""

import pytest

from tests.promises.machine.machine import SEEDS, search
from tests.support.options import SEED

pytestmark = [pytest.mark.machine, pytest.mark.postgresql]


@pytest.mark.parametrize("seed", range(SEED, SEED + SEEDS))
def test_the_service_does_what_the_reference_model_does(clock, seed):
    search(clock, seed)
