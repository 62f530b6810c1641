"""The WELLKEPT_* variables. Each refusal names its variable and never repeats a password."""

import os
import re
import tempfile
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from accounts.errors import Invalid
from accounts.tokens import new_secret_key
from memoryapp.common.files import has_content
from memoryapp.llm import registry
from memoryapp.llm.onnx import MULTILINGUAL_MODEL

SQLITE_FILE = "wellkept.sqlite3"
KEY_FILE = "secret-key"
INSTALLED_FILE = "installed"
MULTILINGUAL_FLOOR = 0.33
KEY_LENGTH = 32


def _url(*schemes: str) -> AfterValidator:
    """Check a URL and leave it as written. pydantic's own types rewrite one, and refuse a socket folder as a host."""

    def check(url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in schemes or parts.port == 0 or (parts.scheme.startswith("http") and not parts.hostname):
            raise ValueError
        return url

    return AfterValidator(check)


def _like(example: str) -> Any:
    return Field("", description=f"It must look like {example}")


def _expanded(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError("It starts with a home folder that does not exist") from None


def _headers(text: str) -> dict[str, str]:
    pairs = [unquote(pair).strip() for pair in text.split(",") if pair.strip()]
    if not all(re.fullmatch(r"[A-Za-z0-9_-]+=[!-~][ -~]*", pair) for pair in pairs):
        raise ValueError("It must look like name=value,name=value")
    return dict(pair.split("=", 1) for pair in pairs)


def _roles(text: str) -> dict[str, str]:
    pairs = [pair.rpartition("=") for pair in text.split(",")]
    if not all(value.strip() for value, _, _ in pairs):
        raise ValueError
    return {value.strip(): role.strip() for value, _, role in pairs}


LISTED = BeforeValidator(lambda text: text.replace(",", " ").split())
ANY_CASE = BeforeValidator(str.lower)
Location = Annotated[Path, AfterValidator(_expanded)]
Networks = Annotated[
    list[IPv4Network | IPv6Network],
    LISTED,
    Field(description="It must list addresses or networks, like ::1,10.0.0.0/8"),
]
ApiKey = Annotated[str, Field(pattern=r"^[!-~]+$", description="It must be ASCII with no spaces")]
ServiceUrl = Annotated[
    str,
    Field(pattern=r"^[^/]+//[^/@?#]+(/[^?#]*)?$"),
    _url("http", "https"),
    Field(description="It must look like http://127.0.0.1:8080/v1, with no password or query"),
]
PublicUrl = Annotated[str, Field(pattern=r"^[^/]+//[^/@?#]+/*$"), ANY_CASE, _url("http", "https")]
# A space is added, since one at a variable's end is easily lost.
Prefix = Annotated[str, AfterValidator(lambda words: f"{words} ")]


class Environment(BaseSettings):
    """A field's `description`, where it has one, is the message for a bad value."""

    # Case matters, so that the demo and `eval` can remove a real installation's variables by name.
    model_config = SettingsConfigDict(
        env_prefix="WELLKEPT_",
        case_sensitive=True,
        enable_decoding=False,
        validate_default=False,
        hide_input_in_errors=True,
    )

    DATA_DIR: Location = Field(default_factory=lambda: platformdirs.user_data_path("wellkept").absolute())
    LEDGER_FILE: Location | None = None
    URL: PublicUrl = _like("https://memory.example.com, with no path")
    DATABASE_URL: Annotated[str, _url("postgres", "postgresql")] = _like("postgres://user:password@host/wellkept")
    DATABASE_TIMEOUT: int = Field(60, ge=1, le=86_400)
    BROKER_URL: Annotated[str, _url("redis", "rediss")] = _like("redis://host:6379/0")
    SECRET_KEY: str = Field("", min_length=KEY_LENGTH)
    # Read only by `rotate-key`.
    OLD_SECRET_KEY: str = Field("", min_length=KEY_LENGTH)
    SEARCH_CACHE_MB: int = Field(200, ge=1, le=1_000_000)
    EMAIL_URL: Annotated[str, _url("smtp", "smtp+tls", "smtp+ssl", "consolemail")] = _like(
        "smtp+tls://user:password@host:587"
    )
    EMAIL_FROM: str = ""
    ALLOWED_HOSTS: Annotated[list[str], LISTED] = []
    # uvicorn would take a mistyped network or a host's name without a word, and never match it.
    TRUSTED_PROXIES: Networks = [ip_network("127.0.0.1"), ip_network("::1")]
    HTTPS_ONLY: bool = False
    # Longer than a proxy keeps an idle connection, or it could send a request down one that is being closed.
    KEEP_ALIVE_SECONDS: int = Field(620, ge=1, le=86_400)
    LOG_FORMAT: Annotated[Literal["plain", "json"], ANY_CASE] = "plain"
    METRICS_TOKEN: ApiKey = Field("", min_length=16, description="It must be 16 or more ASCII characters, no spaces")
    WEBHOOK_NETWORKS: Networks = []
    # Set by `serve --demo` itself.
    DEMO: bool = False

    OIDC_URL: ServiceUrl = _like("https://id.example.com/realms/mesa, the provider's issuer")
    OIDC_CLIENT_ID: str = ""
    OIDC_CLIENT_SECRET: str = ""
    OIDC_TENANT: str = ""
    OIDC_NAME: str = "your organisation"
    OIDC_SCOPES: Annotated[list[str], LISTED] = ["openid", "profile", "email"]
    OIDC_ADD_PEOPLE: Annotated[Literal["none", "with-role", "all"], ANY_CASE] = "none"
    OIDC_HANDLE_CLAIM: str = "preferred_username"
    OIDC_GROUPS_CLAIM: str = ""
    OIDC_ROLES_CLAIM: str = "groups"
    OIDC_ROLES: Annotated[dict[str, Literal["member", "staff", "reviewer", "admin"]], BeforeValidator(_roles)] = Field(
        {},
        description="It must look like it-team=admin,helpdesk=staff. The roles are member, staff, reviewer and admin",
    )

    JUDGE_MODEL: str = "cross-encoder/nli-deberta-v3-xsmall"
    EMBEDDING_MODEL: str = "Xenova/all-MiniLM-L6-v2"
    EMBEDDING_URL: ServiceUrl = ""
    EMBEDDING_KEY: ApiKey = ""
    EMBEDDING_TIMEOUT_MS: int = Field(1000, ge=10, le=60_000)
    EMBEDDING_CHARS: int = Field(2000, ge=100, le=100_000)
    EMBEDDING_POOLING: Annotated[Literal["mean", "cls"], ANY_CASE] = "mean"
    EMBEDDING_QUERY_PREFIX: Prefix = ""
    EMBEDDING_DOCUMENT_PREFIX: Prefix = ""
    EMBEDDING_FLOOR: float = Field(0.3, ge=0, lt=1)
    EMBEDDING_EDITION: str = ""
    RERANK_MODEL: str = "none"

    OPENAI_URL: ServiceUrl = "https://api.openai.com/v1"
    OPENAI_KEY: ApiKey = ""
    ANTHROPIC_URL: ServiceUrl = "https://api.anthropic.com"
    ANTHROPIC_KEY: ApiKey = ""
    COMPATIBLE_URL: ServiceUrl = ""
    COMPATIBLE_KEY: ApiKey = ""
    PROXY_URL: ServiceUrl = ""
    PROXY_KEY: ApiKey = ""
    PROXY_MODEL: str = ""
    LLM_PROVIDER: str = ""
    LLM_MODEL: str = ""
    LLM_EFFORT: Annotated[str, ANY_CASE] = ""
    LLM_THREADS: int = Field(2, ge=1, le=64)
    MODELS_FILE: str = ""
    LLM_COUNT_TOKENS: bool = False
    LLM_TIMEOUT: int = Field(120, ge=1, le=3600)
    LLM_RETRIES: int = Field(2, ge=0, le=5)
    LLM_TIMEOUT_TOTAL: int = Field(240, ge=1, le=3600)
    OTLP_URL: ServiceUrl = ""
    OTLP_HEADERS: Annotated[dict[str, str], BeforeValidator(_headers)] = {}

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, values: dict[str, str]) -> dict[str, str]:
        return {name: value.strip() for name, value in values.items() if value.strip()}

    @model_validator(mode="after")
    def _check_single_sign_on(self) -> Self:
        given = sorted(name for name in self.model_fields_set if name.startswith("OIDC_"))
        for name in ("OIDC_URL", "OIDC_CLIENT_ID", "OIDC_TENANT"):
            if given and name not in given:
                raise ImproperlyConfigured(f"WELLKEPT_{given[0]} needs WELLKEPT_{name}")
        # TLS is what proves that an ID token came from the provider.
        provider = urlsplit(self.OIDC_URL)
        if provider.scheme == "http" and provider.hostname not in ("localhost", "127.0.0.1", "::1"):
            raise ImproperlyConfigured("WELLKEPT_OIDC_URL must start with https://, unless it is on this machine")
        if self.OIDC_ADD_PEOPLE == "with-role" and not self.OIDC_ROLES:
            raise ImproperlyConfigured("WELLKEPT_OIDC_ADD_PEOPLE=with-role needs WELLKEPT_OIDC_ROLES")
        return self

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.HTTPS_ONLY and not self.URL.startswith("https://"):
            raise ImproperlyConfigured("WELLKEPT_HTTPS_ONLY needs a WELLKEPT_URL that starts with https://")
        if self.EMBEDDING_URL and "EMBEDDING_MODEL" not in self.model_fields_set:
            raise ImproperlyConfigured("WELLKEPT_EMBEDDING_URL needs WELLKEPT_EMBEDDING_MODEL: the model's name there")
        if self.EMBEDDING_MODEL == "multilingual" and not self.EMBEDDING_URL:
            self.EMBEDDING_MODEL = MULTILINGUAL_MODEL
        if self.EMBEDDING_MODEL == MULTILINGUAL_MODEL and "EMBEDDING_FLOOR" not in self.model_fields_set:
            self.EMBEDDING_FLOOR = MULTILINGUAL_FLOOR
        for name in ("LLM_MODEL", "LLM_EFFORT"):
            if getattr(self, name) and not self.LLM_PROVIDER:
                raise ImproperlyConfigured(f"WELLKEPT_{name} needs WELLKEPT_LLM_PROVIDER")
        # Checked now, and not at the first request.
        known_models = registry.load(self.MODELS_FILE)
        try:
            if self.LLM_PROVIDER:
                registry.choose(known_models, self.LLM_PROVIDER, self.LLM_MODEL, self.LLM_EFFORT or None)
        except Invalid as error:
            name = str(error.field).upper() if error.field in ("provider", "effort") else "MODEL"
            raise ImproperlyConfigured(f"WELLKEPT_LLM_{name}: {error.detail}") from None
        return self


def read() -> Environment:
    try:
        return Environment()
    except ValidationError as failure:
        error = failure.errors()[0]
    name = str(error["loc"][0])
    cause = Environment.model_fields[name].description or error["msg"].removeprefix("Value error, ")
    raise ImproperlyConfigured(f"WELLKEPT_{name}: {cause}")


def make_data_dir(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"WELLKEPT_DATA_DIR: cannot use {folder} as a folder ({error.strerror})") from None
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise ImproperlyConfigured(f"WELLKEPT_DATA_DIR: no permission to write in {folder}")
    return folder


def stored_secret_key(folder: Path) -> str | None:
    """Return the key in the data folder, making it on the first start. None means that an installation has lost it."""
    path = folder / KEY_FILE
    # In this order, as another first start makes the key before anything else.
    in_use = has_content(folder / SQLITE_FILE) or (folder / INSTALLED_FILE).exists()
    if not path.exists():
        if in_use:
            return None
        _create_once(path, new_secret_key())
    key = path.read_text(errors="replace").strip()
    if len(key) < KEY_LENGTH or "\N{REPLACEMENT CHARACTER}" in key or "\0" in key:
        raise ImproperlyConfigured(f"the secret key {path} is damaged. Delete it, then restore a backup or its key.")
    return key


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
