"""One-time links, and the few allauth pages that Wellkept offers. There is no sign-up."""

from typing import Any

from allauth.account import views as allauth
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.utils.module_loading import import_string

from accounts.signin import views
from accounts.signin.views import View, in_person_only


def _when_asked(name: str) -> View:
    """Import a view at its first request, so that no start waits for WebAuthn's or OpenID Connect's libraries."""

    def view(request: HttpRequest, **parts: Any) -> HttpResponse:
        found: View = import_string(f"accounts.signin.{name}")
        return found(request, **parts)

    return view


def _factor_page(name: str) -> View:
    return in_person_only(_when_asked(f"factor_pages.{name}"))


factor_pages = [
    path("", _factor_page("overview"), name="mfa_index"),
    path("ask/", _when_asked("factor_pages.ask"), name="mfa_authenticate"),
    path("confirm/", _factor_page("ask_again"), name="mfa_reauthenticate"),
    path("confirm/passkey/", _factor_page("ask_again_for_passkey"), name="mfa_reauthenticate_webauthn"),
    path("app/add/", _factor_page("add_app"), name="mfa_activate_totp"),
    path("app/remove/", _factor_page("remove_app"), name="mfa_deactivate_totp"),
    path("passkeys/add/", _factor_page("add_passkey"), name="mfa_add_webauthn"),
    path("passkeys/<int:pk>/remove/", _factor_page("remove_passkey"), name="mfa_remove_webauthn"),
    path("codes/", _factor_page("recovery_codes"), name="mfa_view_recovery_codes"),
    path("codes/new/", _factor_page("new_recovery_codes"), name="mfa_generate_recovery_codes"),
]

login = allauth.LoginView.as_view(extra_context={"provider_name": lambda: settings.OIDC_URL and settings.OIDC_NAME})

password_pages = [
    path("confirm/", in_person_only(allauth.reauthenticate), name="account_reauthenticate"),
    path("change/", in_person_only(allauth.password_change), name="account_change_password"),
    path("set/", in_person_only(allauth.password_set), name="account_set_password"),
    path("reset/", in_person_only(allauth.password_reset), name="account_reset_password"),
    path("reset/done/", allauth.password_reset_done, name="account_reset_password_done"),
    path("reset/key/done/", allauth.password_reset_from_key_done, name="account_reset_password_from_key_done"),
    re_path(
        r"^reset/key/(?P<uidb36>[0-9a-f]{32})-(?P<key>[-\w]+)/$",
        in_person_only(allauth.password_reset_from_key),
        name="account_reset_password_from_key",
    ),
]

urlpatterns = [
    path("link/<str:token>", views.link, name="link"),
    path("setup/<str:token>", views.setup, name="setup"),
    path("account/login/", login, name="account_login"),
    path("account/logout/", allauth.logout, name="account_logout"),
    path("account/inactive/", allauth.account_inactive, name="account_inactive"),
    path("account/password/", include(password_pages)),
    path("account/two-step/", include(factor_pages)),
    path("account/sso/", _when_asked("sso.begin"), name="sso_begin"),
    path("account/sso/connect/", in_person_only(_when_asked("sso.connect")), name="sso_connect"),
    path("account/sso/callback/", _when_asked("sso.callback"), name="sso_callback"),
]
