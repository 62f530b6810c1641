import logging
import time
from typing import Any, cast
from urllib.parse import urlsplit

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from accounts.links import SESSION_LIMITS
from accounts.locks import writing
from accounts.models import Person
from accounts.watching import watched

logger = logging.getLogger(__name__)

SIGNED_IN_AT = "wellkept_signed_in_at"


class Adapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def post_login(self, request: HttpRequest, user: Person, **details: Any) -> HttpResponse:
        request.session[SIGNED_IN_AT] = time.time()
        if limits := (details["signal_kwargs"] or {}).get("limits"):
            request.session[SESSION_LIMITS] = limits
        return cast(HttpResponse, super().post_login(request, user, **details))

    def is_reauthentication_required(self, *, app: str) -> bool:
        """Ask again before a way in changes, unless they have just signed in or there is nothing to ask for."""
        if app != "allauth.socialaccount" and not super().is_reauthentication_required(app=app):
            return False
        signed_in_for = time.time() - self.request.session.get(SIGNED_IN_AT, 0)
        is_fresh = signed_in_for < app_settings.REAUTHENTICATION_TIMEOUT
        return not is_fresh and bool(self.get_reauthentication_methods(self.request.user))

    def get_reauthentication_methods(self, user: Person) -> list[dict[str, Any]]:
        """Take no password in place of a second factor, as a sign-in that has no password can set one."""
        methods = super().get_reauthentication_methods(user)
        return [method for method in methods if method["id"] != "reauthenticate"] or list(methods)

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
