"""The production settings, as docs/operate/deployment.md gives them."""

import re
import runpy
import secrets
import traceback
from datetime import timedelta
from pathlib import Path

import pytest
from django.core import checks, mail
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.utils import timezone

from accounts.people import add_person
from memoryapp import tasks
from memoryapp.models import Installation
from memoryapp.project import environment
from memoryapp.project.checks import missing_settings
from memoryapp.system.installation import claim_retention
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
@pytest.mark.long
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
    ("name", "value", "cause"),
    [
        ("URL", "memory.example.com", "look like https://"),
        ("URL", "https://example.com/memory", "no path"),
        ("URL", "https://me:hunter2@example.com", "look like https://"),
        ("URL", "https://:8000", "look like https://"),
        ("DATABASE_URL", "mysql://me:hunter2@localhost/db", "look like postgres://"),
        ("DATABASE_URL", "postgres://me:hunter2@localhost:port/db", "look like postgres://"),
        ("DATABASE_URL", "postgres://me:hunter2/db", "look like postgres://"),
        ("BROKER_URL", "amqp://me:hunter2@localhost", "look like redis://"),
        ("EMAIL_URL", "localhost", "look like smtp"),
        ("SECRET_KEY", "hunter2", "at least 32"),
        ("HTTPS_ONLY", "true", "needs a WELLKEPT_URL"),
        ("LOG_FORMAT", "xml", "'plain' or 'json'"),
        ("METRICS_TOKEN", "hunter2", "16 or more"),
        ("METRICS_TOKEN", "hunter2 hunter2 hunter2", "no spaces"),
        ("TRUSTED_PROXIES", "nginx", "addresses or networks"),
        ("TRUSTED_PROXIES", "10.0.0.5/8", "addresses or networks"),
        ("DATA_DIR", "~no-such-user/data", "home folder"),
        pytest.param("DATA_DIR", __file__, "as a folder", id="DATA_DIR-a-file"),
        ("LEDGER_FILE", "~no-such-user/ledger", "home folder"),
        ("SEARCH_CACHE_MB", "1.5", "integer"),
        ("EMBEDDING_URL", "http://127.0.0.1:9/v1", "needs WELLKEPT_EMBEDDING_MODEL"),
        ("EMBEDDING_FLOOR", "1", "less than 1"),
        ("EMBEDDING_FLOOR", "nan", "less than 1"),
        ("EMBEDDING_POOLING", "max", "'mean' or 'cls'"),
        ("LLM_PROVIDER", "other", "one of openai"),
        ("LLM_MODEL", "gpt-6-sol", "needs WELLKEPT_LLM_PROVIDER"),
        ("COMPATIBLE_URL", "http://me:hunter2@127.0.0.1/v1", "no password"),
        ("COMPATIBLE_URL", "http://127.0.0.1/v1?key=hunter2", "or query"),
        ("OPENAI_KEY", "hunter2\nX: y", "ASCII"),
        ("OTLP_HEADERS", "Basic hunter2", "name=value"),
        ("LLM_RETRIES", "6", "equal to 5"),
        ("LLM_COUNT_TOKENS", "maybe", "boolean"),
    ],
)
def test_a_bad_setting_is_named_in_one_line_that_holds_no_secret(name, value, cause, settings_from):
    with pytest.raises(ImproperlyConfigured, match=f"^WELLKEPT_{name}.*{cause}.*$") as refused:
        settings_from({name: value})
    assert "hunter2" not in "".join(traceback.format_exception(refused.value))


@pytest.mark.parametrize(
    ("name", "value", "setting", "read"),
    [
        ("URL", " HTTPS://Memory.Example.com:8443/ ", "PUBLIC_URL", "https://memory.example.com:8443"),
        ("URL", "http://[::1]:8000", "PUBLIC_URL", "http://[::1]:8000"),
        ("LOG_FORMAT", "JSON", "LOG_FORMAT", "json"),
        ("LLM_COUNT_TOKENS", "True", "LLM_COUNT_TOKENS", True),
        ("LLM_COUNT_TOKENS", "0", "LLM_COUNT_TOKENS", False),
        ("LLM_RETRIES", "  ", "LLM_RETRIES", 2),
        ("LLM_RETRIES", "03", "LLM_RETRIES", 3),
        ("EMBEDDING_FLOOR", ".5", "EMBEDDING_FLOOR", 0.5),
        ("EMBEDDING_QUERY_PREFIX", "query:", "EMBEDDING_QUERY_PREFIX", "query: "),
        ("EMBEDDING_EDITION", "null", "EMBEDDING_EDITION", "null"),
        ("TRUSTED_PROXIES", "10.0.0.0/8, ::1 10.1.2.3", "TRUSTED_PROXIES", ["10.0.0.0/8", "::1/128", "10.1.2.3/32"]),
        ("LEDGER_FILE", "~/ledger", "LEDGER_FILE", Path.home() / "ledger"),
        ("OTLP_URL", "http://127.0.0.1:4318", "OTLP_URL", "http://127.0.0.1:4318"),
    ],
)
def test_a_setting_is_read_however_it_is_spelt(name, value, setting, read, settings_from):
    assert settings_from({name: value})[setting] == read


def test_a_password_in_a_url_is_percent_encoded(settings_from):
    read = settings_from(
        {"DATABASE_URL": "postgres://me:p%40ss@127.0.0.1/db", "EMAIL_URL": "smtp+tls://me:p%40ss@127.0.0.1:587"}
    )
    assert (read["DATABASES"]["default"]["PASSWORD"], read["EMAIL_HOST_PASSWORD"]) == ("p@ss", "p@ss")


@pytest.mark.parametrize("content", [b"", bytes(67), b"\xff" * 67])
def test_a_damaged_key_file_is_named(content, tmp_path):
    (tmp_path / "secret-key").write_bytes(content)
    with pytest.raises(ImproperlyConfigured, match="secret-key is damaged"):
        environment.stored_secret_key(tmp_path)


def test_https_only_redirects_everything_but_the_probes(db, settings_from, settings):
    for name, value in settings_from(documented()).items():
        if name.startswith("SECURE_"):
            setattr(settings, name, value)
    browser = Client()
    assert browser.get("/api/v1/me").url == "https://memory.example.com/api/v1/me"
    assert [browser.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 404]
    assert browser.get("/account/login/", secure=True)["Strict-Transport-Security"].startswith("max-age=31536000")


@pytest.mark.parametrize(("logs", "terminal"), [("json", True), ("plain", False)])
def test_a_reset_link_is_not_printed_into_collected_logs(
    db, settings_from, settings, capsys, caplog, monkeypatch, logs, terminal
):
    monkeypatch.setattr("os.isatty", lambda _: terminal)
    settings.EMAIL_BACKEND = settings_from({"LOG_FORMAT": logs})["EMAIL_BACKEND"]
    add_person(tenant="mesa", handle="ines", email="ines@example.com", now=timezone.now())
    assert Client().post("/account/password/reset/", {"email": "ines@example.com"}).status_code == 302
    assert caplog.messages == ["An email was not sent. Set WELLKEPT_EMAIL_URL."]
    assert (capsys.readouterr().out, mail.outbox) == ("", [])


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
