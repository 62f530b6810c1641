"""How much the suite does. `make test` is short and always the same; `.ci/full` is long and freshly seeded."""

import os

import pytest
from django.apps import apps
from django.conf import settings as django_settings
from django.contrib.auth.management import create_permissions
from django.contrib.contenttypes.management import create_contenttypes
from django.db import connection
from django.db.models.signals import post_migrate

from memoryapp.llm import judge
from memoryapp.search import embedder
from tests.support.servers import missing

__all__ = [
    "_local_models",
    "_logged_statements",
    "_quick_flushes",
    "pytest_addoption",
    "pytest_report_header",
    "pytest_runtest_setup",
]

SEED = int(os.environ.get("WELLKEPT_TEST_SEED") or 0)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked `long`")
    parser.addoption("--several-machines", action="store_true", help="serve the browser from PostgreSQL and Redis")
    parser.addoption("--real-model", action="store_true", help="give every test the real embedding model")


def pytest_report_header():
    return f"WELLKEPT_TEST_SEED={SEED}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("long"):
        pytest.skip("It is long. Run .ci/full, or pass --long.")


@pytest.fixture(autouse=True)
def _local_models(request):
    """Runs before a test's other fixtures, so one of those can still choose another model, or none."""
    marked = request.node.get_closest_marker("real_model")
    if marked or request.config.getoption("real_model"):
        request.getfixturevalue("settings").EMBEDDING_MODEL = django_settings.REAL_EMBEDDING_MODEL
        if not embedder.available():
            missing("The embedding model")
    if marked:
        request.getfixturevalue("settings").JUDGE_MODEL = django_settings.REAL_JUDGE_MODEL
        judge.download()
        if judge.state() != "ready":
            missing("The judge")


@pytest.fixture(scope="session", autouse=True)
def _quick_flushes():
    """Each flush of the test database makes every app's permissions again. Only those of `memoryapp` are used."""
    post_migrate.disconnect(create_contenttypes)
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.connect(create_permissions, sender=apps.get_app_config("memoryapp"))


@pytest.fixture(scope="session", autouse=True)
def _logged_statements():
    """psycopg does not keep the text of every statement, and tests read it from Django's log of queries."""
    operations = type(connection.ops)
    as_run = operations.last_executed_query
    operations.last_executed_query = lambda self, cursor, sql, params: as_run(self, cursor, sql, params) or sql
