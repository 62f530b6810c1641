import os
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import environ

from accounts.tokens import new_secret_key
from memoryapp.common import limits
from memoryapp.oauth.options import REGISTRATION_RATE, toolkit_options
from memoryapp.project import broker, environment

# The wheel carries templates/ and static/ beside this file; a checkout keeps them at its top.
_here = Path(__file__).resolve().parent
ASSETS_DIR = _here if (_here / "templates").is_dir() else _here.parent.parent

_env = environment.read()
DATA_DIR = environment.make_data_dir(_env.DATA_DIR)
KEY_FILE, INSTALLED_FILE = DATA_DIR / environment.KEY_FILE, DATA_DIR / environment.INSTALLED_FILE
_key = _env.SECRET_KEY or environment.stored_secret_key(DATA_DIR)
# With the key lost, Django gets one that is stored nowhere, and only the commands that mend this will run.
SECRET_KEY, SECRET_KEY_IS_LOST = _key or new_secret_key(), _key is None
OLD_SECRET_KEY = _env.OLD_SECRET_KEY
# What digests are keyed with once the secret key has been rotated. `agree_on_key` reads it from the database.
DIGEST_KEY: str | None = None
LEDGER_FILE = _env.LEDGER_FILE or DATA_DIR / "ledger.sqlite3"
SECRET_KEY_IS_GIVEN = bool(_env.SECRET_KEY)
LOG_FORMAT = _env.LOG_FORMAT
METRICS_TOKEN = _env.METRICS_TOKEN
SEARCH_CACHE_BYTES = _env.SEARCH_CACHE_MB * 1_000_000
DEBUG = False

# Without WELLKEPT_URL, links lead to where `serve` listens, or last did, which it notes in ADDRESS_FILE.
CONFIGURED_URL = _env.URL.rstrip("/")
ADDRESS_FILE = DATA_DIR / "address"
PUBLIC_URL = CONFIGURED_URL or (ADDRESS_FILE.read_text() if ADDRESS_FILE.exists() else "http://127.0.0.1:8000")
_public_host = urlsplit(PUBLIC_URL).hostname or ""
ALLOWED_HOSTS = [
    f"[{_public_host}]" if ":" in _public_host else _public_host,
    *("localhost", "127.0.0.1", "[::1]"),
    *_env.ALLOWED_HOSTS,
]
TRUSTED_PROXIES = [str(network) for network in _env.TRUSTED_PROXIES]
KEEP_ALIVE_SECONDS = _env.KEEP_ALIVE_SECONDS

INSTALLED_APPS = [
    "accounts",
    "memoryapp",
    "gate",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    # Also where no provider is set, so that deleting a person reaches the rows from when one was.
    "allauth.socialaccount",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "guardian",
    "memoryapp.oauth.apps.Toolkit",
    "rest_framework",
]
MIDDLEWARE = [
    "memoryapp.project.traffic.note_route",
    "django.middleware.security.SecurityMiddleware",
    "memoryapp.project.middleware.api_shortcut",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "accounts.signin.middleware.page_headers",
    "memoryapp.panel.once.SubmitOnce",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "accounts.signin.middleware.session_actor",
    "memoryapp.panel.language.choose_language",
    "memoryapp.panel.oversize.refuse_oversize",
]
ROOT_URLCONF = "memoryapp.project.urls"
APPEND_SLASH = False
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.BODY_BYTES

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["memoryapp.panel.tags", "memoryapp.panel.seen", "django.templatetags.i18n"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "memoryapp.home.menu.frame",
                "memoryapp.branding.brands.page_brand",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

if _env.DATABASE_URL:
    _database = environ.Env.db_url_config(_env.DATABASE_URL)
    _database |= {"ENGINE": "memoryapp.server.postgresql", "CONN_HEALTH_CHECKS": True}
    _database["OPTIONS"] = {"application_name": "wellkept", "connect_timeout": 5} | _database.get("OPTIONS", {})
else:
    _database = {
        "ENGINE": "memoryapp.server.sqlite",
        "NAME": DATA_DIR / environment.SQLITE_FILE,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        },
        "TEST": {"NAME": str(DATA_DIR / "test.sqlite3")},
    }
DATABASES = {"default": _database | {"CONN_MAX_AGE": None}}
DATABASE_TIMEOUT = _env.DATABASE_TIMEOUT
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# Holds the sign-in throttle, which every process must share. A small cache would let a flood evict it.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "wellkept_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
TIME_ZONE = "UTC"
USE_TZ = True
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("es", "Español"), ("de", "Deutsch")]
LANGUAGE_COOKIE_NAME = "wellkept_language"

AUTH_USER_MODEL = "accounts.Person"
AUTHENTICATION_BACKENDS = [
    "allauth.account.auth_backends.AuthenticationBackend",
    # Nothing calls `has_perm`, but guardian's own system check fails without its backend.
    "guardian.backends.ObjectPermissionBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
ANONYMOUS_USER_NAME = None
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "panel:try" if _env.DEMO else "panel:home"
LOGOUT_REDIRECT_URL = "account_login"
PASSWORD_RESET_TIMEOUT = 60 * 60
ACCOUNT_ADAPTER = "accounts.signin.adapter.Adapter"
ACCOUNT_FORMS = {"set_password": "accounts.signin.forms.FirstPasswordForm"}
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Wellkept] "
ACCOUNT_REAUTHENTICATION_METHODS = {"password", "mfa"}
MFA_ADAPTER = "accounts.signin.factor_pages.Adapter"
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_TOTP_TOLERANCE = 1
# allauth guards against a stranger who signs up with someone's address, and there is no sign-up.
MFA_ALLOW_UNVERIFIED_EMAIL = True
SOCIALACCOUNT_ADAPTER = "accounts.signin.sso.Adapter"
OIDC_URL, OIDC_NAME, OIDC_TENANT = _env.OIDC_URL.rstrip("/"), _env.OIDC_NAME, _env.OIDC_TENANT
OIDC_CLIENT_ID, OIDC_CLIENT_SECRET, OIDC_SCOPES = _env.OIDC_CLIENT_ID, _env.OIDC_CLIENT_SECRET, _env.OIDC_SCOPES
OIDC_ADD_PEOPLE, OIDC_HANDLE_CLAIM = _env.OIDC_ADD_PEOPLE, _env.OIDC_HANDLE_CLAIM
OIDC_GROUPS_CLAIM, OIDC_ROLES_CLAIM, OIDC_ROLES = _env.OIDC_GROUPS_CLAIM, _env.OIDC_ROLES_CLAIM, _env.OIDC_ROLES

# Cookies ignore the port, so the demo names its own and cannot sign anyone out of a real installation.
_cookie = "wellkept_demo" if _env.DEMO else "wellkept"
SESSION_COOKIE_NAME = f"{_cookie}_session"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
CSRF_TRUSTED_ORIGINS = [CONFIGURED_URL] if CONFIGURED_URL else []
# Addresses hold one-time tokens and search words. "no-referrer" would also blank the Origin that CSRF checks need.
SECURE_REFERRER_POLICY = "strict-origin"
SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _env.HTTPS_ONLY
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if SECURE_SSL_REDIRECT else 0
SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
# Probes and Prometheus call each process directly: by any address, and over plain HTTP.
PROBE_PATHS = ("/healthz", "/readyz", "/metrics")
SECURE_REDIRECT_EXEMPT = [f"^{path[1:]}$" for path in PROBE_PATHS]

globals().update(environ.Env.email_url_config(_env.EMAIL_URL or "consolemail://"))
# A reset link is as good as a password, so it is shown at a terminal, and never left in a log.
if not _env.EMAIL_URL and (LOG_FORMAT == "json" or not os.isatty(1)):
    EMAIL_BACKEND = "memoryapp.project.logs.UnsentEmail"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = _env.EMAIL_FROM or f"wellkept@{_public_host}"

OAUTH2_PROVIDER = toolkit_options(CONFIGURED_URL)
ACCOUNT_RATE_LIMITS = {"register_client": REGISTRATION_RATE}

REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "memoryapp.api.schema.Schema"}
SPECTACULAR_SETTINGS = {
    "TITLE": "Wellkept",
    "DESCRIPTION": "Memory for AI assistants, where a correction reaches everything built on the old value.",
    "VERSION": version("wellkept"),
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "REDOC_DIST": "SIDECAR",
    "POSTPROCESSING_HOOKS": ["memoryapp.api.schema.add_components"],
}

JUDGE_MODEL = _env.JUDGE_MODEL
EMBEDDING_MODEL = _env.EMBEDDING_MODEL
EMBEDDING_POOLING = _env.EMBEDDING_POOLING
EMBEDDING_QUERY_PREFIX = _env.EMBEDDING_QUERY_PREFIX
EMBEDDING_DOCUMENT_PREFIX = _env.EMBEDDING_DOCUMENT_PREFIX
EMBEDDING_FLOOR = _env.EMBEDDING_FLOOR
EMBEDDING_EDITION = _env.EMBEDDING_EDITION
EMBEDDING_URL = _env.EMBEDDING_URL.rstrip("/")
EMBEDDING_KEY = _env.EMBEDDING_KEY
EMBEDDING_TIMEOUT_MS = _env.EMBEDDING_TIMEOUT_MS
EMBEDDING_CHARS = _env.EMBEDDING_CHARS
RERANK_MODEL = _env.RERANK_MODEL

LLM_PROVIDERS = {
    "openai": {"url": _env.OPENAI_URL, "key": _env.OPENAI_KEY},
    "anthropic": {"url": _env.ANTHROPIC_URL, "key": _env.ANTHROPIC_KEY},
    "compatible": {"url": _env.COMPATIBLE_URL, "key": _env.COMPATIBLE_KEY},
}
LLM_PROVIDER, LLM_MODEL, LLM_MODELS_FILE = _env.LLM_PROVIDER, _env.LLM_MODEL, _env.MODELS_FILE
LLM_EFFORT, LLM_THREADS = _env.LLM_EFFORT, _env.LLM_THREADS
PROXY = {"url": _env.PROXY_URL, "key": _env.PROXY_KEY, "model": _env.PROXY_MODEL}
LLM_COUNT_TOKENS = _env.LLM_COUNT_TOKENS
LLM_RETRIES = _env.LLM_RETRIES
LLM_TIMEOUT = _env.LLM_TIMEOUT
LLM_TIMEOUT_TOTAL = _env.LLM_TIMEOUT_TOTAL
OTLP_URL = _env.OTLP_URL
OTLP_HEADERS = _env.OTLP_HEADERS
WEBHOOK_NETWORKS = _env.WEBHOOK_NETWORKS

SWEEP_SECONDS = 5
RETENTION_SECONDS = 600
CELERY = broker.options(_env.BROKER_URL, DATA_DIR / "queue") | {
    "imports": ["memoryapp.tasks"],
    "task_ignore_result": True,
    "task_publish_retry": False,
    "broker_connection_timeout": 1,
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
    "worker_enable_remote_control": False,
    "beat_schedule": {
        "sweep": {"task": "wellkept.sweep", "schedule": SWEEP_SECONDS, "options": {"expires": SWEEP_SECONDS}},
        "reindex": {"task": "wellkept.reindex", "schedule": SWEEP_SECONDS, "options": {"expires": SWEEP_SECONDS}},
        "retain": {"task": "wellkept.retain", "schedule": RETENTION_SECONDS, "options": {"expires": RETENTION_SECONDS}},
    },
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "memoryapp.project.logs.PlainFormatter"},
        "json": {"()": "memoryapp.project.logs.JsonFormatter"},
    },
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "memoryapp": {"level": "INFO" if LOG_FORMAT == "json" else "WARNING"},
        "django": {"level": "WARNING"},
        "django.request": {"level": "ERROR"},
        # These can quote whole requests, and OPENAI_LOG or ANTHROPIC_LOG would override a mere level.
        **{
            name: {"handlers": ["nowhere"], "propagate": False}
            for name in ("openai", "anthropic", "httpx2", "httpcore2")
        },
    },
}
