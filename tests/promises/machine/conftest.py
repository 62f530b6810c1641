from datetime import UTC, datetime

import pytest
import time_machine


@pytest.fixture
def clock(transactional_db, settings):
    """A clock that moves only when told, over a database that really commits and a search by keywords alone."""
    settings.EMBEDDING_MODEL = "none"
    with time_machine.travel(datetime(2030, 1, 7, 9, tzinfo=UTC), tick=False) as traveller:
        yield traveller
