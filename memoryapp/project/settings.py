from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from memoryapp.common import limits
from memoryapp.project import environment

# The wheel carries templates/ and static/ beside this file; a checkout keeps them at its top.
_here = Path(__file__).resolve().parent
ASSETS_DIR = _here if (_here / "templates").is_dir() else _here.parent.parent

DATA_DIR = environment.data_dir()
SECRET_KEY = environment.secret_key(DATA_DIR)
LEDGER_FILE = environment.location("LEDGER_FILE", DATA_DIR / "ledger.sqlite3")
SECRET_KEY_IS_GIVEN = bool(environment.text("SECRET_KEY"))
LOG_FORMAT = environment.choice("LOG_FORMAT", "plain", "json")
METRICS_TOKEN = environment.metrics_token()
SEARCH_CACHE_BYTES = environment.number("SEARCH_CACHE_MB", 200, least=1, most=1_000_000) * 1_000_000
DEBUG = False

# Without WELLKEPT_URL, links lead to wherever `serve` last listened, which it notes in ADDRESS_FILE.
CONFIGURED_URL = environment.public_url()
ADDRESS_FILE = DATA_DIR / "address"
PUBLIC_URL = CONFIGURED_URL or (ADDRESS_FILE.read_text() if ADDRESS_FILE.exists() else "http://127.0.0.1:8000")
_public_host = urlsplit(PUBLIC_URL).hostname or ""
ALLOWED_HOSTS = [
    f"[{_public_host}]" if ":" in _public_host else _public_host,
    *("localhost", "127.0.0.1", "[::1]"),
    *environment.words("ALLOWED_HOSTS"),
]
TRUSTED_PROXIES = environment.proxies()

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
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "guardian",
    "rest_framework",
]
MIDDLEWARE = [
    "memoryapp.project.traffic.note_route",
    "django.middleware.security.SecurityMiddleware",
    "memoryapp.project.middleware.api_shortcut",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "accounts.signin.middleware.page_headers",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "accounts.signin.middleware.session_actor",
    "django_htmx.middleware.HtmxMiddleware",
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
            "builtins": ["memoryapp.panel.tags"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "memoryapp.home.menu.frame",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

DATABASES = {"default": environment.database(DATA_DIR)}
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

AUTH_USER_MODEL = "accounts.Person"
AUTHENTICATION_BACKENDS = [
    "allauth.account.auth_backends.AuthenticationBackend",
    "guardian.backends.ObjectPermissionBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
ANONYMOUS_USER_NAME = None
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "panel:home"
LOGOUT_REDIRECT_URL = "account_login"
PASSWORD_RESET_TIMEOUT = 60 * 60
ACCOUNT_ADAPTER = "accounts.signin.adapter.Adapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Wellkept] "

# Cookies ignore the port, so the demo names its own and cannot sign anyone out of a real installation.
_cookie = "wellkept_demo" if environment.text("DEMO") else "wellkept"
SESSION_COOKIE_NAME = f"{_cookie}_session"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
CSRF_TRUSTED_ORIGINS = [CONFIGURED_URL] if CONFIGURED_URL else []
# Addresses hold one-time tokens and search words. "no-referrer" would also blank the Origin that CSRF checks need.
SECURE_REFERRER_POLICY = "strict-origin"
SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = environment.https_only()
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if SECURE_SSL_REDIRECT else 0
SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
# Probes and Prometheus call each process directly: by any address, and over plain HTTP.
PROBE_PATHS = ("/healthz", "/readyz", "/metrics")
SECURE_REDIRECT_EXEMPT = [f"^{path[1:]}$" for path in PROBE_PATHS]

globals().update(environment.email())
if LOG_FORMAT == "json" and not environment.text("EMAIL_URL"):
    EMAIL_BACKEND = "memoryapp.project.logs.UnsentEmail"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = environment.text("EMAIL_FROM", f"wellkept@{_public_host}")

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

EMBEDDING_MODEL = environment.text("EMBEDDING_MODEL", "Xenova/all-MiniLM-L6-v2")
EMBEDDING_POOLING = environment.choice("EMBEDDING_POOLING", "mean", "cls")
EMBEDDING_QUERY_PREFIX = environment.prefix("EMBEDDING_QUERY_PREFIX")
EMBEDDING_DOCUMENT_PREFIX = environment.prefix("EMBEDDING_DOCUMENT_PREFIX")
EMBEDDING_FLOOR = environment.fraction("EMBEDDING_FLOOR", 0.3)
EMBEDDING_EDITION = environment.text("EMBEDDING_EDITION")
EMBEDDING_URL = environment.embedding_url()
EMBEDDING_KEY = environment.api_key("EMBEDDING_KEY")
EMBEDDING_TIMEOUT_MS = environment.number("EMBEDDING_TIMEOUT_MS", 1000, least=10, most=60_000)
EMBEDDING_CHARS = environment.number("EMBEDDING_CHARS", 2000, least=100, most=100_000)

LLM_PROVIDERS = environment.llm_providers()
LLM_PROVIDER, LLM_MODEL, LLM_MODELS_FILE = environment.llm_choice()
LLM_COUNT_TOKENS = environment.flag("LLM_COUNT_TOKENS")
LLM_RETRIES = environment.number("LLM_RETRIES", 2, least=0, most=5)
LLM_TIMEOUT = environment.number("LLM_TIMEOUT", 120, least=1, most=3600)
LLM_TIMEOUT_TOTAL = environment.number("LLM_TIMEOUT_TOTAL", 240, least=1, most=3600)
OTLP_URL = environment.service_url("OTLP_URL", "http://127.0.0.1:4318/v1/traces")
OTLP_HEADERS = environment.otlp_headers()
WEBHOOK_NETWORKS = environment.networks("WEBHOOK_NETWORKS")

SWEEP_SECONDS = 5
RETENTION_SECONDS = 600
CELERY = environment.broker(DATA_DIR) | {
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
