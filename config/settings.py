"""Every setting comes from the environment; docs/settings.md lists them."""

import math
from pathlib import Path

import environ
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured

from config import addresses, storages
from config.home import descant_home, generated_secret, runtime_folder

env = environ.Env()


def positive(name: str, default: float) -> float:
    text = env.str(name, "") or str(default)
    try:
        if 0 < (value := type(default)(text)) < math.inf:
            return value
    except ValueError:
        pass
    kind = "whole number" if isinstance(default, int) else "number"
    raise ImproperlyConfigured(f"{name} must be a {kind} above zero, not {text!r}.")


def one_of(name: str, default: str, *others: str) -> str:
    if (value := env.str(name, "").lower() or default) not in (default, *others):
        allowed = f"{', '.join((default, *others[:-1]))} or {others[-1]}"
        raise ImproperlyConfigured(f"{name} must be {allowed}, not {value!r}.")
    return value


def count(name: str, default: int) -> int:
    return int(positive(name, default))


def optional(name: str, default: float = 0) -> float:
    """Zero turns it off."""
    return positive(name, 0.0) if (text := env.str(name, "")).strip("0.") else 0 if text else default


def json_object(name: str) -> dict[str, object]:
    try:
        return dict(env.json(name, {}))
    except (TypeError, ValueError) as error:
        raise ImproperlyConfigured(f"{name} must be a JSON object: {error}") from error


DESCANT_HOME = descant_home()
DESCANT_RUNTIME = runtime_folder(DESCANT_HOME)
# Not through `env`, which would take a key that starts with `$` for the name of another variable.
SECRET_KEY_IS_GIVEN = bool(env.ENVIRON.get("SECRET_KEY"))
SECRET_KEY = env.ENVIRON.get("SECRET_KEY") or generated_secret(DESCANT_HOME / "secret_key")
SECRET_KEY_FALLBACKS = [key for key in env.ENVIRON.get("SECRET_KEY_FALLBACKS", "").split(",") if key]
ALLOWED_HOSTS = env.list("DESCANT_ALLOWED_HOSTS", default=["127.0.0.1", "localhost", "[::1]"])

# Models
DEFAULT_BRAIN, DEFAULT_CLONE = "anthropic/claude-sonnet-5-5", "anthropic/claude-haiku-5-5"
DESCANT_BRAIN_MODEL = env.str("DESCANT_BRAIN_MODEL", "") or DEFAULT_BRAIN
DESCANT_CLONE_MODEL = env.str("DESCANT_CLONE_MODEL", "") or DEFAULT_CLONE
DESCANT_SELECTION = env.bool("DESCANT_SELECTION", True)
DESCANT_SELECTION_MODEL = env.str("DESCANT_SELECTION_MODEL", "") or DESCANT_CLONE_MODEL
DESCANT_FIXED_MODEL = env.str("DESCANT_FIXED_MODEL", "") or DESCANT_CLONE_MODEL
DESCANT_FALLBACK_MODEL = env.str("DESCANT_FALLBACK_MODEL", "")
DESCANT_EMBEDDING_MODEL = env.str("DESCANT_EMBEDDING_MODEL", "") or "sentence-transformers/all-MiniLM-L6-v2"
DESCANT_THINKING = env.bool("DESCANT_THINKING", True)
DESCANT_MODEL_ATTEMPTS = count("DESCANT_MODEL_ATTEMPTS", 4)
DESCANT_MODEL_PRICES = json_object("DESCANT_MODEL_PRICES")
DESCANT_PROMPT_CACHING = env.bool("DESCANT_PROMPT_CACHING", True)
DESCANT_BRAIN_EFFORT = one_of("DESCANT_BRAIN_EFFORT", "medium", "low", "high", "xhigh", "max")
DESCANT_CLONE_EFFORT = one_of("DESCANT_CLONE_EFFORT", "medium", "low", "high")
DESCANT_CLAUDE_ROUTE = one_of("DESCANT_CLAUDE_ROUTE", "auto", "direct", "litellm")
DESCANT_OPENAI_ROUTE = one_of("DESCANT_OPENAI_ROUTE", "auto", "direct", "litellm")
DESCANT_PROVIDER_EMBEDDER = "agents.llm.embeddings.embed"

# Engines
DESCANT_ENGINE = env.str("DESCANT_ENGINE", "").lower() or "brain"
DESCANT_FIXED_PERCENT = optional("DESCANT_FIXED_PERCENT")
DESCANT_ENGINE_FALLBACK = env.bool("DESCANT_ENGINE_FALLBACK", True)
if DESCANT_ENGINE not in ("brain", "fixed") or DESCANT_FIXED_PERCENT > 100:
    raise ImproperlyConfigured(
        "DESCANT_ENGINE must be brain or fixed, and DESCANT_FIXED_PERCENT at most 100."
    )

# Limits of a turn
DESCANT_CLONE_SECONDS = positive("DESCANT_CLONE_SECONDS", 45.0)
DESCANT_STEP_SECONDS = positive("DESCANT_STEP_SECONDS", 120.0)
DESCANT_TURN_SECONDS = positive("DESCANT_TURN_SECONDS", 240.0)
DESCANT_CLONES_AT_ONCE = count("DESCANT_CLONES_AT_ONCE", 8)
DESCANT_BRAIN_CALLS = count("DESCANT_BRAIN_CALLS", 25)
DESCANT_CLONE_CALLS = count("DESCANT_CLONE_CALLS", 8)
DESCANT_SELECTION_SECONDS = positive("DESCANT_SELECTION_SECONDS", 2.0)
DESCANT_CONTEXT_TOKENS = count("DESCANT_CONTEXT_TOKENS", 60_000)
DESCANT_RUN_BUDGET_USD = optional("DESCANT_RUN_BUDGET_USD")
DESCANT_MONTH_BUDGET_USD = optional("DESCANT_MONTH_BUDGET_USD")
DESCANT_MESSAGE_CHARS = count("DESCANT_MESSAGE_CHARS", 16_000)
DESCANT_QUEUED_MESSAGES = count("DESCANT_QUEUED_MESSAGES", 20)

# Limits of a query
DESCANT_QUERY_SECONDS = positive("DESCANT_QUERY_SECONDS", 30.0)
DESCANT_QUERY_BYTES = count("DESCANT_QUERY_BYTES", 8 * 2**20)
DESCANT_QUERY_ROWS = count("DESCANT_QUERY_ROWS", 10_000)
DESCANT_RESULT_ROWS = count("DESCANT_RESULT_ROWS", 1_000)
DESCANT_RESULT_CACHE_SECONDS = optional("DESCANT_RESULT_CACHE_SECONDS", 15)
DESCANT_SOURCE_CONNECTIONS = count("DESCANT_SOURCE_CONNECTIONS", 20)
DESCANT_BREAKER_FAILURES = count("DESCANT_BREAKER_FAILURES", 3)
DESCANT_BOARD_SECONDS = positive("DESCANT_BOARD_SECONDS", 60.0)
DESCANT_BREAKER_SECONDS = positive("DESCANT_BREAKER_SECONDS", 15.0)

# Processes
DESCANT_LEASE_SECONDS = positive("DESCANT_LEASE_SECONDS", 8.0)
DESCANT_STEP_ATTEMPTS = count("DESCANT_STEP_ATTEMPTS", 6)
DESCANT_DATABASE_POOL = count("DESCANT_DATABASE_POOL", 10)
DESCANT_NAMESPACE = env.str("DESCANT_NAMESPACE", "") or "descant"
DESCANT_TRANSCRIPT_CACHE_SECONDS = optional("DESCANT_TRANSCRIPT_CACHE_SECONDS", 1800)
DESCANT_ABANDON_SECONDS = optional("DESCANT_ABANDON_SECONDS", 60)
DESCANT_METRICS_TOKEN = env.str("DESCANT_METRICS_TOKEN", "")
DESCANT_DRAIN_SECONDS = positive("DESCANT_DRAIN_SECONDS", 20.0)

# Retention
DESCANT_RETENTION_DAYS = optional("DESCANT_RETENTION_DAYS")
DESCANT_AUDIT_DAYS = optional("DESCANT_AUDIT_DAYS")

# Admission
DESCANT_WORKER_RUNS = count("DESCANT_WORKER_RUNS", 64)
DESCANT_RUNS = count("DESCANT_RUNS", 200)
DESCANT_RUNS_PER_TENANT = count("DESCANT_RUNS_PER_TENANT", 25)
DESCANT_QUEUE = count("DESCANT_QUEUE", 2000)
DESCANT_QUEUE_PER_TENANT = count("DESCANT_QUEUE_PER_TENANT", 200)
DESCANT_SCHEDULED_RUNS = count("DESCANT_SCHEDULED_RUNS", 16)
DESCANT_SCHEDULED_RUNS_PER_TENANT = count("DESCANT_SCHEDULED_RUNS_PER_TENANT", 4)
# Enough for every place's clones, so that a turn which has begun never waits for a thread.
DESCANT_WORKER_THREADS = count(
    "DESCANT_WORKER_THREADS", (DESCANT_WORKER_RUNS + DESCANT_SCHEDULED_RUNS) * DESCANT_CLONES_AT_ONCE
)

# Schedules
DESCANT_SCHEDULES_PER_TENANT = count("DESCANT_SCHEDULES_PER_TENANT", 200)
DESCANT_SCHEDULE_MIN_MINUTES = count("DESCANT_SCHEDULE_MIN_MINUTES", 1)
DESCANT_SCHEDULE_LATENESS_SECONDS = positive("DESCANT_SCHEDULE_LATENESS_SECONDS", 6 * 3600.0)
DESCANT_SCHEDULE_SECONDS = positive("DESCANT_SCHEDULE_SECONDS", 600.0)
DESCANT_SCHEDULE_CONTINUATIONS = int(optional("DESCANT_SCHEDULE_CONTINUATIONS", 2))
DESCANT_SCHEDULE_FAILURES = count("DESCANT_SCHEDULE_FAILURES", 3)

# Alerts
DESCANT_ALERTS_PER_TENANT = count("DESCANT_ALERTS_PER_TENANT", 200)
DESCANT_ALERTS_PER_TICK = count("DESCANT_ALERTS_PER_TICK", 50)
DESCANT_ALERTS_AT_ONCE = count("DESCANT_ALERTS_AT_ONCE", 8)

# The sandbox
DESCANT_SANDBOX = one_of("DESCANT_SANDBOX", "local", "daytona", "off")
DESCANT_SANDBOX_SECONDS = positive("DESCANT_SANDBOX_SECONDS", 60.0)
DESCANT_SANDBOX_MEMORY_MB = count("DESCANT_SANDBOX_MEMORY_MB", 1024)
DESCANT_SANDBOX_PROCESSES = count("DESCANT_SANDBOX_PROCESSES", 128)
DESCANT_SANDBOX_DISK_MB = count("DESCANT_SANDBOX_DISK_MB", 512)
DESCANT_SANDBOX_OUTPUT_MB = count("DESCANT_SANDBOX_OUTPUT_MB", 100)
DESCANT_SANDBOX_KEEP_HOURS = positive("DESCANT_SANDBOX_KEEP_HOURS", 24.0)
DESCANT_SANDBOXES_AT_ONCE = count("DESCANT_SANDBOXES_AT_ONCE", 4)
DESCANT_SANDBOXES_PER_TENANT = count("DESCANT_SANDBOXES_PER_TENANT", 20)
DESCANT_SANDBOX_PIP_INDEX = env.str("DESCANT_SANDBOX_PIP_INDEX", "")
DESCANT_SANDBOX_NPM_REGISTRY = env.str("DESCANT_SANDBOX_NPM_REGISTRY", "")
DESCANT_SANDBOX_REGISTRY_FILES = env.list("DESCANT_SANDBOX_REGISTRY_FILES", default=[])
DESCANT_SANDBOX_PIP_PACKAGES = env.list("DESCANT_SANDBOX_PIP_PACKAGES", default=[])
DESCANT_SANDBOX_NPM_PACKAGES = env.list("DESCANT_SANDBOX_NPM_PACKAGES", default=[])
DESCANT_CODE_ROWS = count("DESCANT_CODE_ROWS", 250_000)
DAYTONA_API_KEY = env.str("DAYTONA_API_KEY", "")

# Files and media
STORAGES = {
    **global_settings.STORAGES,
    "artifacts": storages.for_artifacts(env.str("DESCANT_FILES_URL", ""), DESCANT_HOME),
}
DESCANT_FILE_BYTES = count("DESCANT_FILE_BYTES", 256 * 2**20)
DESCANT_TENANT_FILE_BYTES = count("DESCANT_TENANT_FILE_BYTES", 5 * 2**30)
DESCANT_UPLOAD_BYTES = count("DESCANT_UPLOAD_BYTES", 25 * 2**20)
DESCANT_FILE_DAYS = optional("DESCANT_FILE_DAYS", 0)
DESCANT_EXPORT_ROWS = count("DESCANT_EXPORT_ROWS", 1_000_000)
DESCANT_EXPORT_SECONDS = positive("DESCANT_EXPORT_SECONDS", 90.0)
DESCANT_MEDIA_PER_DAY = count("DESCANT_MEDIA_PER_DAY", 50)
DESCANT_MEDIA_AT_ONCE = count("DESCANT_MEDIA_AT_ONCE", 4)
DESCANT_MEDIA_SECONDS = count("DESCANT_MEDIA_SECONDS", 600)

# The chat and embedding
DESCANT_SUGGESTED_QUESTIONS = [
    text.strip() for text in env.ENVIRON.get("DESCANT_SUGGESTED_QUESTIONS", "").split("|") if text.strip()
]
DESCANT_LANGUAGES_DIR = Path(env.str("DESCANT_LANGUAGES_DIR", "") or DESCANT_HOME / "languages")
# `descant demo` gives this to its own processes. The sign-in form still checks each password.
DESCANT_DEMO_LOGINS = env.json("DESCANT_DEMO_LOGINS", default=[])
DESCANT_REQUESTS_PER_MINUTE = optional("DESCANT_REQUESTS_PER_MINUTE", 12_000)
DESCANT_SIGN_IN_ATTEMPTS = optional("DESCANT_SIGN_IN_ATTEMPTS", 10)
CORS_ALLOWED_ORIGINS = addresses.origins(env.list("DESCANT_ALLOWED_ORIGINS", default=[]))
CORS_URLS_REGEX = r"^/(d/|api/v1/(?!host/))"  # A server key has no business in a browser.
CORS_ALLOW_HEADERS = ["authorization", "content-type", "idempotency-key", "last-event-id"]
CORS_EXPOSE_HEADERS = ["retry-after"]

# Integrations
DESCANT_PUBLIC_URL = env.str("DESCANT_PUBLIC_URL", "").rstrip("/")
DESCANT_PRIVATE_HOSTS = env.list("DESCANT_PRIVATE_HOSTS", default=[])
DESCANT_INTEGRATION_SECONDS = positive("DESCANT_INTEGRATION_SECONDS", 30.0)
DESCANT_MCP_ATTEMPTS = count("DESCANT_MCP_ATTEMPTS", 3)
DESCANT_MCP_BACKOFF_SECONDS = positive("DESCANT_MCP_BACKOFF_SECONDS", 0.25)
DESCANT_MCP_TOOLS_SECONDS = positive("DESCANT_MCP_TOOLS_SECONDS", 300.0)
DESCANT_APPROVAL_DAYS = positive("DESCANT_APPROVAL_DAYS", 7.0)
DESCANT_APPROVAL_REMINDER_MINUTES = positive("DESCANT_APPROVAL_REMINDER_MINUTES", 10.0)
DESCANT_FLOWER_URL = env.str("DESCANT_FLOWER_URL", "")
DESCANT_CHAT_URL = env.str("DESCANT_CHAT_URL", "")
EMAIL_URL = env.str("EMAIL_URL", "")
vars().update(addresses.email(EMAIL_URL))
DEFAULT_FROM_EMAIL = env.str("DESCANT_EMAIL_FROM", "") or "descant@localhost"

DATABASE_URL = env.str("DATABASE_URL", "")
DATABASES = {"default": addresses.database(DATABASE_URL, DESCANT_DATABASE_POOL)}
REDIS_URL = addresses.redis(env.str("REDIS_URL", ""))
CHANNEL_LAYERS = addresses.channel_layers(REDIS_URL, DESCANT_NAMESPACE)

INSTALLED_APPS = [
    "workspace.tenants",
    "workspace.keys",
    "workspace.files",
    "workspace.artifacts",
    "workspace.knowledge",
    "datasources.stores",
    "datasources.metrics",
    "datasources.integrations",
    "datasources.integrations.media",
    "approvals",
    "agents",
    "agents.verified",
    "agents.boards",
    "agents.sharing",
    "agents.insights",
    "agents.chat.web",
    "scheduler",
    "config.ops",
    "drf_spectacular_sidecar",  # Swagger UI's files.
    "config.admin_site.AdminConfig",
    *(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions", "messages")),
]
DESCANT_TOOLS_FROM = ["agents.boards.tool.tools", "scheduler.tools.tools"]
DESCANT_EACH_TICK = ["scheduler.tasks.tick", "agents.runs.sweeper.sweep", "agents.insights.tasks.tick"]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "config.http.probes.HostCheck",
    "django.middleware.csrf.CsrfViewMiddleware",
    "agents.chat.web.throttling.SignInLimit",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
_PROCESSORS = [
    "django.template.context_processors.request",
    *(f"django.contrib.{app}.context_processors.{app}" for app in ("auth", "messages")),
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": _PROCESSORS},
    }
]
STATIC_URL = "/static/"
LOGIN_URL = "chat"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
CSRF_TRUSTED_ORIGINS = [DESCANT_PUBLIC_URL] if DESCANT_PUBLIC_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = DESCANT_PUBLIC_URL.startswith("https:")
if env.bool("DESCANT_BEHIND_TLS_PROXY", False):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$"]  # Probes don't come through the proxy.
    SECURE_HSTS_SECONDS = 365 * 86_400
    # HSTS for subdomains, and preloading, would bind hosts that are not Descant's.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
APPEND_SLASH = False
ROOT_URLCONF = "config.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "EXCEPTION_HANDLER": "agents.api.base.handle_exception",
    "UNAUTHENTICATED_USER": None,
    "UNICODE_JSON": False,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(name)s%(in_run)s: %(message)s"},
        "json": {"()": "workspace.runtime.telemetry.JsonFormatter"},
    },
    "filters": {
        "links": {"()": "workspace.artifacts.redaction.HideLinks"},
        "runs": {"()": "workspace.runtime.telemetry.AddRunId"},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": "json" if env.bool("DESCANT_LOG_JSON", False) else "plain",
            "filters": ["links", "runs"],
        }
    },
    "root": {"handlers": ["stderr"], "level": env.str("DESCANT_LOG_LEVEL", "WARNING").upper()},
    "loggers": {"django.request": {"level": "ERROR"}, "psycopg.pool": {"level": "ERROR"}},
}
