"""The real settings, pointed at a throwaway data folder and away from any real installation."""

import gc
import os
import tempfile

gc.set_threshold(50_000)  # As the `wellkept` command does.

_folder = tempfile.TemporaryDirectory(prefix="wellkept-test-", ignore_cleanup_errors=True)
os.environ["WELLKEPT_DATA_DIR"] = _folder.name
for _name in ("DATABASE_URL", "BROKER_URL", "EMAIL_URL", "URL", "SECRET_KEY", "LEDGER_FILE", "WEBHOOK_NETWORKS"):
    os.environ.pop(f"WELLKEPT_{_name}", None)
for _name in ("HTTPS_ONLY", "LOG_FORMAT", "METRICS_TOKEN"):
    os.environ.pop(f"WELLKEPT_{_name}", None)
_outbound = tuple(
    f"WELLKEPT_{name}_" for name in ("OPENAI", "ANTHROPIC", "COMPATIBLE", "LLM", "MODELS", "OTLP", "PROXY")
)
for _name in [
    name
    for name in os.environ
    if name.startswith((*_outbound, "WELLKEPT_EMBEDDING_", "WELLKEPT_JUDGE_", "WELLKEPT_RERANK_", "WELLKEPT_OIDC_"))
]:
    del os.environ[_name]

_database = os.environ.get("WELLKEPT_TEST_DATABASE") or "sqlite"
if _database == "postgresql":
    # A socket folder where nothing listens, until tests/support/servers.py starts a server and gives its address.
    os.environ["WELLKEPT_DATABASE_URL"] = f"postgres://wellkept@/{_folder.name}/wellkept"
elif _database != "sqlite":
    raise SystemExit("WELLKEPT_TEST_DATABASE must be sqlite or postgresql.")

from memoryapp.project.settings import *  # noqa: E402, F403

# Search is by keyword and there is no judge, except in tests that have the marker `real_model`.
REAL_EMBEDDING_MODEL, EMBEDDING_MODEL = EMBEDDING_MODEL, "none"  # noqa: F405
REAL_JUDGE_MODEL, JUDGE_MODEL = JUDGE_MODEL, "none"  # noqa: F405

if _database == "sqlite":
    # Tests of durability kill real processes, which do not read this file and still wait for the disk.
    _options = DATABASES["default"]["OPTIONS"]  # noqa: F405
    DATABASES["default"]["OPTIONS"] = _options | {"init_command": f"{_options['init_command']}; PRAGMA synchronous=OFF"}  # noqa: F405

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Otherwise each test client would begin by listing every static file.
