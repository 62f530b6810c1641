import logging
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from accounts.locks import writing
from accounts.models import Person
from accounts.watching import watched

logger = logging.getLogger(__name__)


class Adapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def set_password(self, user: Person, password: str) -> None:
        # Hashing is slow, so it comes before the lock.
        user.set_password(password)
        with writing(), watched(user, timezone.now()):
            user.save(update_fields=["password"])

    def get_reset_password_from_key_url(self, key: str) -> str:
        """Build the link on the public address, never on the request's Host header."""
        person, _, token = key.partition("-")
        return f"{settings.PUBLIC_URL}{reverse('account_reset_password_from_key', args=[person, token])}"

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        site = {"name": "Wellkept", "domain": urlsplit(settings.PUBLIC_URL).netloc}
        try:
            super().send_mail(template_prefix, email, context | {"current_site": site})
        except OSError as error:
            # An error page would tell a stranger that the address has an account.
            logger.error("An email was not sent (%s). Check WELLKEPT_EMAIL_URL.", type(error).__name__)

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """Count failures by email alone. allauth adds the Host header, which the caller can vary."""
        return str(credentials.get("email", "")).lower()
