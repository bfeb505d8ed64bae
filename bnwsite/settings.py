"""Django's settings. docs/deployment.md lists the environment variables that feed them."""

import hashlib
import os
from pathlib import Path
from urllib.parse import urlsplit

from django.utils.functional import lazy

from bnwsite import environment

BNW_HOME = environment.home()
BNW_DEFAULT_HOST = "127.0.0.1"
BNW_DEFAULT_PORT = 8400
BNW_PUBLIC_URL = environment.public_url()
BNW_REDIS_URL = environment.redis_url()
BNW_OUTBOUND_PROXY = environment.outbound_proxy()
BNW_FILE_STORAGE = environment.file_storage()
_DATABASE_URL = os.environ.get("BNW_DATABASE_URL", "").strip()
_THREADS = 24 if BNW_REDIS_URL else 48 if _DATABASE_URL else 96  # PostgreSQL allows 100 connections.
BNW_CALL_THREADS = environment.whole_number("BNW_CALL_THREADS", _THREADS)
BNW_MCP_WAIT_SECONDS = environment.whole_number("BNW_MCP_WAIT_SECONDS", 25)
BNW_ACCESS_TOKEN_SECONDS = environment.whole_number("BNW_ACCESS_TOKEN_SECONDS", 900)
BNW_CELERY_TASK = "bnwsite.celery_app.run_invocation"
BNW_BACKENDS = {
    "tool.rest": "rest_tools.backend.RestBackend",
    "tool.mcp": "autopilot.backends.mcp.McpBackend",
    "inference.chat": "autopilot.backends.inference.InferenceBackend",
}
BNW_KINDS = {
    "tool.rest": "rest_tools.kind.RestKind",
    "tool.mcp": "autopilot.backends.mcp.kind.McpKind",
    "inference.chat": "autopilot.backends.inference.kind.ModelKind",
}

DATABASES = {"default": environment.database(BNW_HOME, _DATABASE_URL)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    }
}


def _secret_key() -> str:
    from autopilot.home import KEYS_FILE, home_path
    from autopilot.people.node import node_keys
    from autopilot.startup import open_node

    if not home_path(KEYS_FILE).exists():  # `check --deploy` may be the first command on this home.
        open_node()
    return node_keys().derive("django secret key").hex()


# Lazy, so that reading the settings never opens BNW_HOME.
SECRET_KEY = lazy(_secret_key, str)()
DEBUG = False

INSTALLED_APPS = [
    "django.contrib.admin.apps.SimpleAdminConfig",  # The URLs load its pages, so commands need not.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "bnwsite",
    "autopilot",
    "rest_tools",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "bnwsite.signin.middleware.ConsoleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
# The admin looks in that list for three layers which ConsoleMiddleware holds.
SILENCED_SYSTEM_CHECKS = ["admin.E408", "admin.E409", "admin.E410"]
ROOT_URLCONF = "bnwsite.urls"
APPEND_SLASH = False

# A wheel holds these two folders inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # Served from where they are installed, with no collectstatic step.

LOGIN_URL = "/sign-in/"
SESSION_ENGINE = "bnwsite.signin.sessions"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
# Browsers keep cookies by host, whatever the port, so two nodes on 127.0.0.1 need names of their own.
_COOKIE = "bnw_" + hashlib.sha256(os.fsencode(BNW_PUBLIC_URL or BNW_HOME)).hexdigest()[:12]
if BNW_PUBLIC_URL.startswith("https://"):
    _COOKIE = f"__Host-{_COOKIE}"  # No other host under the same domain can then set it.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = f"{_COOKIE}_session", f"{_COOKIE}_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "bnwsite.views.stale_form"
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **{name: ["'none'"] for name in ("default-src", "base-uri", "frame-ancestors")},
        **{name: ["'self'"] for name in ("script-src", "style-src", "img-src", "connect-src", "form-action")},
        "manifest-src": ["'self'"],
    }
}
DATA_UPLOAD_MAX_NUMBER_FIELDS = 100_100  # A ticked box for each operation of the largest document.

# Checking the Host header keeps a web page from reaching this node by pointing its own name at 127.0.0.1.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if BNW_PUBLIC_URL:
    _public = urlsplit(BNW_PUBLIC_URL)
    ALLOWED_HOSTS.append(_public.netloc.removesuffix(f":{_public.port}"))
    CSRF_TRUSTED_ORIGINS = [BNW_PUBLIC_URL]
if BNW_PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # The proxy redirects to HTTPS, and other names under the owner's domain are not ours to bind.
    SILENCED_SYSTEM_CHECKS += ["security.W005", "security.W008", "security.W021"]

TIME_ZONE = "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["autopilot.doors.api.rendering.ExactJson"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "autopilot.doors.api.base.handle_exception",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "BNW local API",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": ["autopilot.doors.api.document.add_error_answers"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": "bnwsite.logs.DiscreetFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Django logs the path of each refused request as a warning, and a path can hold a mistyped secret.
    "loggers": {
        "django": {"level": "ERROR"},
        "authlib": {"level": "WARNING"},  # Below that it logs the tokens that it issues.
        # The caller is told what to set. Django's line would advise a setting that is not the owner's.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}
BNW_LOG_LEVEL = environment.log_level()
