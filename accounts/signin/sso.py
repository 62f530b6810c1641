"""Single sign-on. allauth speaks OpenID Connect with the provider, and `claims` decides who gets in."""

import logging
from typing import Any, NoReturn

from allauth.account.decorators import reauthentication_required
from allauth.account.utils import get_next_redirect_url
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialLogin
from allauth.socialaccount.providers.base import AuthError, AuthProcess
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET
from requests import RequestException

from accounts.errors import Problem, Unauthenticated
from accounts.signin import claims
from accounts.signin.views import sign_in

logger = logging.getLogger(__name__)


class Protocol(OpenIDConnectOAuth2Adapter):
    def get_provider(self) -> "Provider":
        return Provider(self.request)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        """Build the address on the public one, never on the request's Host header."""
        return f"{settings.PUBLIC_URL}{reverse('sso_callback')}"


class Provider(OpenIDConnectProvider):
    oauth2_adapter_class = Protocol

    def __init__(self, request: HttpRequest) -> None:
        if not settings.OIDC_URL:
            raise Http404
        scopes = list(dict.fromkeys(["openid", *settings.OIDC_SCOPES]))
        app = SocialApp(
            provider=self.id,
            provider_id=claims.provider_id(),
            name=settings.OIDC_NAME,
            client_id=settings.OIDC_CLIENT_ID,
            secret=settings.OIDC_CLIENT_SECRET,
            settings={"server_url": settings.OIDC_URL, "scope": scopes, "oauth_pkce_enabled": True},
        )
        super().__init__(request, app=app)

    def sociallogin_from_response(self, request: HttpRequest, response: dict[str, Any]) -> SocialLogin:
        """Carry the claims beside the account, where allauth does not store them."""
        said = claims.Claims(response.get("id_token", {}), response["userinfo"])
        if not said.id_token.get("sub") or said.userinfo.get("sub") != said.id_token["sub"]:
            raise OAuth2Error("The ID token and the UserInfo answer must name the same subject.")
        login = SocialLogin(account=SocialAccount(provider=self.sub_id, uid=said.uid), provider=self)
        login.claims = said
        return login


class Adapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        """Finish the sign-in here, in place of allauth's sign-up."""
        try:
            response = _finish(request, sociallogin)
        except Problem as problem:
            response = _refused(request, problem.detail, problem.status)
        raise ImmediateHttpResponse(response)

    def on_authentication_error(
        self, request: HttpRequest, provider: Provider, error: str, exception: Exception | None, **details: Any
    ) -> NoReturn:
        if exception:
            raise ImmediateHttpResponse(_provider_failed(request, exception))
        cause = "The sign-in was cancelled or refused there." if error == AuthError.CANCELLED else None
        if cause is None and "error" in request.GET:
            cause = "The provider refused the request. An admin should check Wellkept's client and scopes there."
        cause = cause or "This sign-in took too long, was used already, or began in another browser."
        raise ImmediateHttpResponse(_refused(request, cause, 401))


def _finish(request: HttpRequest, login: SocialLogin) -> HttpResponse:
    if login.state.get("process") != AuthProcess.CONNECT:
        person = claims.admit(claims=login.claims, now=timezone.now())
        return sign_in(request, person, then=login.state.get("next"))
    actor = getattr(request, "actor", None)
    if actor is None or str(actor.person_id) != login.state["data"]:
        raise Unauthenticated("You were signed out meanwhile. Sign in, and connect again.")
    claims.connect(actor=actor, claims=login.claims, now=timezone.now())
    messages.success(request, f"You can now sign in with {settings.OIDC_NAME}.")
    return redirect("mfa_index")


def _refused(request: HttpRequest, cause: str, status: int) -> HttpResponse:
    return render(request, "socialaccount/refused.html", {"cause": cause}, status=status)


def _provider_failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error(
        "Single sign-on failed (%s). Check WELLKEPT_OIDC_URL, the client's id and secret, and this machine's clock.",
        type(error).__name__,
    )
    return _refused(request, "The provider could not be reached, or its answer was not accepted. Tell an admin.", 502)


@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    """Go to the provider. A link leads here, as our content security policy lets no form end at another host."""
    try:
        return redirect(Provider(request).redirect(request, AuthProcess.LOGIN, get_next_redirect_url(request)).url)
    except (RequestException, KeyError) as error:
        return _provider_failed(request, error)


@require_GET
@reauthentication_required(app="allauth.socialaccount")
def connect(request: HttpRequest) -> HttpResponse:
    """Show the way to the provider. It takes a press on this page, so no other site can make the connection."""
    try:
        address = Provider(request).redirect(request, AuthProcess.CONNECT, data=str(request.user.pk)).url
    except (RequestException, KeyError) as error:
        return _provider_failed(request, error)
    return render(request, "socialaccount/connect.html", {"address": address, "name": settings.OIDC_NAME})


@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    view = OAuth2CallbackView.adapter_view(Protocol(request, claims.provider_id()))
    try:
        response: HttpResponse = view(request)
    except RequestException as error:
        return _provider_failed(request, error)
    return response
