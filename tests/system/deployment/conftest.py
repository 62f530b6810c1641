import pytest
from django.db import connection

from tests.clients.conftest import live, live_for_the_session

__all__ = ["live", "live_for_the_session"]

once = pytest.mark.skipif(connection.vendor != "sqlite", reason="It uses no test database, so one run is enough.")
