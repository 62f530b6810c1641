"""The production settings, as docs/operate/deployment.md gives them."""

import re
import runpy
import secrets
from datetime import timedelta
from pathlib import Path

import pytest
from django.core import checks, mail
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from accounts.people import add_person
from memoryapp import tasks
from memoryapp.models import Installation
from memoryapp.project import environment
from memoryapp.project.checks import missing_settings
from memoryapp.system.installation import agree_on_key, claim_retention
from tests.system.deployment.conftest import once

ROOT = Path(__file__).parents[3]


def documented():
    exports = dict(
        re.findall(r"^export WELLKEPT_(\w+)=(\S+)", (ROOT / "docs/operate/deployment.md").read_text(), re.MULTILINE)
    )
    return {name: secrets.token_hex(32) if value == "..." else value for name, value in exports.items()}


@pytest.fixture
def settings_from(monkeypatch):
    """Read the settings file afresh under these variables. Nothing is connected to."""

    def read(variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"WELLKEPT_{name}", value)
        return runpy.run_path(str(Path(environment.__file__).with_name("settings.py")))

    return read


@once
def test_check_deploy_finds_nothing(installation):
    # The check connects to nothing. Should that ever change, it stays on this machine.
    variables = {name: re.sub(r"\w+\.internal", "127.0.0.1", value) for name, value in documented().items()}
    check = installation.run("check", "--deploy", "--fail-level", "DEBUG", **variables)
    assert (check.output, check.errors, check.status) == ("System check identified no issues (0 silenced).\n", "", 0)


@pytest.mark.parametrize("name", ["SECRET_KEY", "BROKER_URL", "HTTPS_ONLY"])
def test_check_deploy_names_what_is_left_out(name, settings_from, monkeypatch):
    read = settings_from(documented() | {name: ""})
    monkeypatch.setattr("memoryapp.project.checks.settings", type("Settings", (), read))
    assert [warning.hint for warning in missing_settings()] == [f"Set WELLKEPT_{name}."]
    assert missing_settings in checks.registry.registry.deployment_checks


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HTTPS_ONLY", "true"),
        ("LOG_FORMAT", "xml"),
        ("METRICS_TOKEN", "short"),
        ("TRUSTED_PROXIES", "nginx"),
        ("TRUSTED_PROXIES", "10.0.0.5/8"),
        ("DATA_DIR", "~no-such-user/data"),
        ("LEDGER_FILE", "~no-such-user/ledger"),
    ],
)
def test_a_bad_setting_is_named(name, value, settings_from):
    with pytest.raises(ImproperlyConfigured, match=f"WELLKEPT_{name}"):
        settings_from({name: value})


@pytest.mark.parametrize("content", [b"", bytes(67), b"\xff" * 67])
def test_a_damaged_key_file_is_named(content, tmp_path, monkeypatch):
    monkeypatch.delenv("WELLKEPT_SECRET_KEY", raising=False)
    (tmp_path / "secret-key").write_bytes(content)
    with pytest.raises(ImproperlyConfigured, match="secret-key is damaged"):
        environment.secret_key(tmp_path)


def test_https_only_redirects_everything_but_the_probes(db, settings_from, settings):
    for name, value in settings_from(documented()).items():
        if name.startswith("SECURE_"):
            setattr(settings, name, value)
    browser = Client()
    assert browser.get("/api/v1/me").url == "https://memory.example.com/api/v1/me"
    assert [browser.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 404]
    assert browser.get("/account/login/", secure=True)["Strict-Transport-Security"].startswith("max-age=31536000")


def test_a_reset_link_is_not_printed_into_collected_logs(db, settings_from, settings, capsys, caplog):
    settings.EMAIL_BACKEND = settings_from({"LOG_FORMAT": "json"})["EMAIL_BACKEND"]
    add_person(tenant="mesa", handle="ines", email="ines@example.com", now=timezone.now())
    assert Client().post("/account/password/reset/", {"email": "ines@example.com"}).status_code == 302
    assert caplog.messages == ["An email was not sent. Set WELLKEPT_EMAIL_URL."]
    assert (capsys.readouterr().out, mail.outbox) == ("", [])


@pytest.mark.postgresql
@pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL is shared between machines.")
def test_a_machine_that_made_its_own_key_is_refused_and_a_given_key_may_change(db, settings, caplog):
    agree_on_key()
    settings.SECRET_KEY = secrets.token_hex(32)
    with pytest.raises(CommandError, match="same WELLKEPT_SECRET_KEY"):
        call_command("migrate", verbosity=0)
    settings.SECRET_KEY_IS_GIVEN = True
    for _ in range(2):
        agree_on_key()
    assert caplog.text.count("not the key last used") == 1


def test_of_several_workers_one_enforces_retention_in_each_period(db, monkeypatch):
    passes = []
    monkeypatch.setattr("memoryapp.retention.enforce.enforce", passes.append)
    for _ in range(3):
        tasks.retain()
    assert len(passes) == 1
    began = Installation.objects.get().retained_at
    assert [claim_retention(began + timedelta(minutes=after)) for after in (5, 10, 15, 20)] == [
        False,
        True,
        False,
        True,
    ]
