"""allauth's pages for second factors, with their secrets encrypted and each change noted in the ledger."""

from collections.abc import Callable
from typing import Any, cast

import qrcode
from allauth.account.stages import LoginStageController
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.base import views as base
from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.stages import AuthenticateStage
from allauth.mfa.totp import views as totp
from allauth.mfa.webauthn import views as passkeys
from cryptography.fernet import InvalidToken
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse_lazy
from django.utils import timezone
from django.views.decorators.http import require_http_methods
from qrcode.image.svg import SvgPathFillImage

from accounts.factors import changing_proofs
from accounts.models import Person
from accounts.signin.claims import is_connected
from accounts.tokens import decrypted, encrypted

View = Callable[..., HttpResponse]


class Adapter(DefaultMFAAdapter):
    error_messages = DefaultMFAAdapter.error_messages | {
        "incorrect_code": "That code is wrong, or has been used. Try the next one.",
        "cannot_generate_recovery_codes": "Add an authenticator app or a passkey first.",
        "key_lost": "Your codes no longer work, as the server lost its key. Ask an admin to reset your second steps.",
    }

    def encrypt(self, text: str) -> str:
        return encrypted(text)

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return decrypted(encrypted_text)
        except InvalidToken:
            raise self.validation_error("key_lost") from None

    def get_totp_issuer(self) -> str:
        return "Wellkept"

    def build_totp_svg(self, url: str) -> str:
        """Draw the code on white, since a camera cannot read it on the dark theme."""
        return str(qrcode.make(url, image_factory=SvgPathFillImage).to_string(encoding="unicode"))

    def generate_authenticator_name(self, user: Person, type: str) -> str:
        return "My passkey"


class Overview(base.IndexView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        provider = settings.OIDC_URL and {"name": settings.OIDC_NAME, "connected": is_connected(self.request.user)}
        return {**super().get_context_data(**kwargs), "provider": provider}


def _noting_changes(view: View) -> View:
    def page(request: HttpRequest, **parts: Any) -> HttpResponse:
        person = _whose(request) if request.method == "POST" else None
        try:
            if person is None:
                return view(request, **parts)
            with changing_proofs(person, timezone.now()):
                return view(request, **parts)
        except ValidationError as unreadable:
            messages.error(request, unreadable.messages[0])
            return redirect("mfa_index")

    return require_http_methods(["GET", "HEAD", "POST"])(page)


def _whose(request: HttpRequest) -> Person | None:
    """Return who is signed in, or who is being asked for their second factor."""
    if isinstance(request.user, Person):
        return request.user
    stage = LoginStageController.enter(request, AuthenticateStage.key)
    return cast(Person, stage.login.user) if stage else None


overview = Overview.as_view()
ask = _noting_changes(base.authenticate)
ask_again = _noting_changes(base.reauthenticate)
ask_again_for_passkey = passkeys.reauthenticate_webauthn
add_app = _noting_changes(totp.activate_totp)
remove_app = _noting_changes(totp.deactivate_totp)
add_passkey = _noting_changes(passkeys.add_webauthn)
remove_passkey = _noting_changes(passkeys.RemoveWebAuthnView.as_view(success_url=reverse_lazy("mfa_index")))
recovery_codes = _noting_changes(codes.view_recovery_codes)
new_recovery_codes = _noting_changes(codes.generate_recovery_codes)
