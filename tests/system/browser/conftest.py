"""One server and one browser for the whole folder. A journey brings its own people, so any order will do."""

import pytest
from django.db import connection

from tests.system.browser.demo import running_demo


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    if connection.vendor == "postgresql":
        pytest.skip("The demo always runs on SQLite, so these tests belong to that run.")
    with running_demo(tmp_path_factory.mktemp("demo")) as demo:
        yield demo


@pytest.fixture
def demo(running):
    running.faults.clear()
    yield running
    running.close_pages()
    assert running.faults == []
