"""What `wellkept check --deploy` adds to Django's own: which WELLKEPT_* variable a deployment lacks."""

from typing import Any

from django.conf import settings
from django.core import checks


def missing_settings(**_: Any) -> list[checks.CheckMessage]:
    several = "postgresql" in settings.DATABASES["default"]["ENGINE"]
    faults = [
        (not settings.CONFIGURED_URL, "WELLKEPT_URL", "Links lead to wherever this machine last listened."),
        (several and not settings.SECRET_KEY_IS_GIVEN, "WELLKEPT_SECRET_KEY", "Only this machine has the secret key."),
        (
            several and not str(settings.CELERY["broker_url"]).startswith("redis"),
            "WELLKEPT_BROKER_URL",
            "Jobs are announced in this machine's data folder, so a worker elsewhere starts them late.",
        ),
        (not settings.SECURE_SSL_REDIRECT, "WELLKEPT_HTTPS_ONLY", "Plain HTTP is answered, and HSTS is off."),
    ]
    return [
        checks.Warning(message, hint=f"Set {name}.", id=f"wellkept.W{number:03}")
        for number, (found, name, message) in enumerate(faults, 1)
        if found
    ]
