"""One server and one browser for the whole folder. A journey brings its own people, so any order will do."""

from contextlib import ExitStack

import pytest
from django.db import connection

from tests.support.servers import postgresql, redis
from tests.system.browser.demo import running_demo


@pytest.fixture(scope="package")
def running(request, tmp_path_factory):
    if connection.vendor == "postgresql":
        pytest.skip("These tests bring their own database. Pass --several-machines to run them on PostgreSQL.")
    with ExitStack() as stack:
        settings = {}
        if request.config.getoption("several_machines"):
            settings = {
                "DATABASE_URL": f"postgres://wellkept@127.0.0.1:{stack.enter_context(postgresql())}/postgres",
                "BROKER_URL": stack.enter_context(redis(tmp_path_factory.mktemp("redis"))),
            }
        yield stack.enter_context(running_demo(tmp_path_factory.mktemp("demo"), **settings))


@pytest.fixture
def demo(running):
    running.faults.clear()
    yield running
    running.close_pages()
    assert running.faults == []
