"""Read and check the WELLKEPT_* variables. Each refusal names its variable and never repeats a password."""

import os
import re
import secrets
import tempfile
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from accounts.errors import Invalid

SQLITE_FILE = "wellkept.sqlite3"
SQLITE_OPTIONS = {
    "transaction_mode": "IMMEDIATE",
    "timeout": 60,
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
}


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"WELLKEPT_{name}", "").strip() or default


def words(name: str, default: str = "") -> list[str]:
    return text(name, default).replace(",", " ").split()


def number(name: str, default: int, *, least: int, most: int) -> int:
    given = text(name, str(default))
    if not re.fullmatch(r"[0-9]{1,9}", given) or not least <= int(given) <= most:
        raise ImproperlyConfigured(f"WELLKEPT_{name} must be a whole number from {least} to {most}")
    return int(given)


def fraction(name: str, default: float) -> float:
    given = text(name, str(default))
    if not re.fullmatch(r"0|0?\.[0-9]{1,6}", given):
        raise ImproperlyConfigured(f"WELLKEPT_{name} must be a number from 0 to below 1, like {default}")
    return float(given)


def choice(name: str, default: str, *others: str) -> str:
    given = text(name, default).lower()
    if given not in (default, *others):
        raise ImproperlyConfigured(f"WELLKEPT_{name} must be {' or '.join((default, *others))}")
    return given


def prefix(name: str) -> str:
    """Words to put before a text. A space is added, since one at a variable's end is easily lost."""
    return text(name) and f"{text(name)} "


def api_key(name: str) -> str:
    if not re.fullmatch(r"[!-~]*", text(name)):
        raise ImproperlyConfigured(f"WELLKEPT_{name} must be ASCII with no spaces")
    return text(name)


def flag(name: str) -> bool:
    given = text(name, "false").lower()
    if given not in ("true", "false", "1", "0"):
        raise ImproperlyConfigured(f"WELLKEPT_{name} must be true or false")
    return given in ("true", "1")


def networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(each) for each in words(name)]
    except ValueError:
        raise ImproperlyConfigured(f"WELLKEPT_{name} must list addresses or networks, like ::1,10.0.0.0/8") from None


def proxies() -> list[str]:
    """uvicorn would take a mistyped network or a host's name without a word, and never match it."""
    networks("TRUSTED_PROXIES")
    return words("TRUSTED_PROXIES", "127.0.0.1 ::1")


def location(name: str, default: Path) -> Path:
    try:
        return Path(text(name) or default).expanduser().absolute()
    except RuntimeError:
        raise ImproperlyConfigured(f"WELLKEPT_{name} starts with a home folder that does not exist") from None


def url(name: str, *, schemes: tuple[str, ...], example: str) -> SplitResult | None:
    if not text(name):
        return None
    refusal = ImproperlyConfigured(f"WELLKEPT_{name} must look like {example}")
    try:
        parts = urlsplit(text(name))
        usable = parts.scheme in schemes and parts.port != 0
    except ValueError:
        raise refusal from None
    if not usable:
        raise refusal
    return parts


def data_dir() -> Path:
    folder = location("DATA_DIR", platformdirs.user_data_path("wellkept"))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"WELLKEPT_DATA_DIR: cannot use {folder} as a folder ({error.strerror})") from None
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise ImproperlyConfigured(f"WELLKEPT_DATA_DIR: no permission to write in {folder}")
    return folder


def secret_key(folder: Path) -> str:
    if given := text("SECRET_KEY"):
        if len(given) < 32:
            raise ImproperlyConfigured("WELLKEPT_SECRET_KEY must be at least 32 characters long")
        return given
    path = folder / "secret-key"
    if not path.exists():
        _create_once(path, secrets.token_urlsafe(50))
    kept = path.read_text(errors="replace").strip()
    if len(kept) < 32 or "\N{REPLACEMENT CHARACTER}" in kept or "\0" in kept:
        raise ImproperlyConfigured(f"the secret key {path} is damaged. Delete it, then restore a backup or its key.")
    return kept


def _create_once(path: Path, content: str) -> None:
    """Write a file that only its owner can read. Of several processes starting at once, the first wins."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return


def public_url() -> str:
    """The address that the operator gave, or an empty string."""
    parts = url("URL", schemes=("http", "https"), example="https://memory.example.com")
    if parts is None:
        return ""
    if not parts.hostname or parts.path.strip("/") or parts.query or parts.fragment or parts.username:
        raise ImproperlyConfigured("WELLKEPT_URL must be a host with no path, like https://memory.example.com")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def https_only() -> bool:
    if flag("HTTPS_ONLY") and not public_url().startswith("https://"):
        raise ImproperlyConfigured("WELLKEPT_HTTPS_ONLY needs a WELLKEPT_URL that starts with https://")
    return flag("HTTPS_ONLY")


def metrics_token() -> str:
    if not re.fullmatch(r"([!-~]{16,})?", text("METRICS_TOKEN")):
        raise ImproperlyConfigured("WELLKEPT_METRICS_TOKEN must be at least 16 ASCII characters with no spaces")
    return text("METRICS_TOKEN")


def database(folder: Path) -> dict[str, Any]:
    parts = url("DATABASE_URL", schemes=("postgres", "postgresql"), example="postgres://user:password@host/wellkept")
    if parts is None:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": folder / SQLITE_FILE,
            "OPTIONS": SQLITE_OPTIONS,
            "CONN_MAX_AGE": None,
            "TEST": {"NAME": str(folder / "test.sqlite3")},
        }
    config = environ.Env.db_url_config(text("DATABASE_URL"))
    options = {"application_name": "wellkept", "connect_timeout": 5} | config.get("OPTIONS", {})
    return config | {"OPTIONS": options, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def broker(folder: Path) -> dict[str, Any]:
    if url("BROKER_URL", schemes=("redis", "rediss"), example="redis://host:6379/0"):
        # A request rings the broker once and briefly. The sweep sends whatever that loses.
        options = {"socket_connect_timeout": 1, "socket_timeout": 2, "max_retries": 0}
        return {"broker_url": text("BROKER_URL"), "broker_transport_options": options}
    queue = folder / "queue"
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": "memoryapp.project.broker:Transport",
        "broker_transport_options": {
            "data_folder_in": str(queue / "messages"),
            "data_folder_out": str(queue / "messages"),
            "control_folder": str(queue / "control"),
            "polling_interval": 0.05,
        },
    }


def email() -> dict[str, Any]:
    schemes = ("smtp", "smtp+tls", "smtp+ssl", "consolemail")
    given = url("EMAIL_URL", schemes=schemes, example="smtp+tls://user:password@host:587")
    return dict(environ.Env.email_url_config(text("EMAIL_URL") if given else "consolemail://"))


def service_url(name: str, example: str) -> str:
    """The address of a service that Wellkept calls, or an empty string."""
    parts = url(name, schemes=("http", "https"), example=example)
    if parts and (not parts.hostname or "@" in parts.netloc or parts.query or parts.fragment):
        raise ImproperlyConfigured(f"WELLKEPT_{name} must look like {example}, with no password or query")
    return text(name)


def embedding_url() -> str:
    given = service_url("EMBEDDING_URL", "http://127.0.0.1:8080/v1").rstrip("/")
    if given and not text("EMBEDDING_MODEL"):
        raise ImproperlyConfigured("WELLKEPT_EMBEDDING_URL needs WELLKEPT_EMBEDDING_MODEL: the model's name there")
    return given


def llm_providers() -> dict[str, dict[str, str]]:
    def endpoint(name: str, usual: str, *, hosted: bool) -> dict[str, str]:
        key = api_key(f"{name}_KEY")
        return {"url": service_url(f"{name}_URL", usual) or (usual if hosted else ""), "key": key}

    return {
        "openai": endpoint("OPENAI", "https://api.openai.com/v1", hosted=True),
        "anthropic": endpoint("ANTHROPIC", "https://api.anthropic.com", hosted=True),
        "compatible": endpoint("COMPATIBLE", "http://127.0.0.1:8080/v1", hosted=False),
    }


def llm_choice() -> tuple[str, str, str]:
    """The operator's provider, model and models file, checked now and not at the first request."""
    provider, model, models_file = text("LLM_PROVIDER"), text("LLM_MODEL"), text("MODELS_FILE")
    if model and not provider:
        raise ImproperlyConfigured("WELLKEPT_LLM_MODEL needs WELLKEPT_LLM_PROVIDER")
    if provider or models_file:
        from memoryapp.llm import registry

        known = registry.load(models_file)
        try:
            if provider:
                registry.choose(known, provider, model)
        except Invalid as error:
            name = "PROVIDER" if error.field == "provider" else "MODEL"
            raise ImproperlyConfigured(f"WELLKEPT_LLM_{name}: {error.detail}") from None
    return provider, model, models_file


def otlp_headers() -> dict[str, str]:
    pairs = [unquote(pair).strip() for pair in text("OTLP_HEADERS").split(",") if pair.strip()]
    if not all(re.fullmatch(r"[A-Za-z0-9_-]+=[!-~][ -~]*", pair) for pair in pairs):
        raise ImproperlyConfigured("WELLKEPT_OTLP_HEADERS must look like name=value,name=value")
    return dict(pair.split("=", 1) for pair in pairs)
