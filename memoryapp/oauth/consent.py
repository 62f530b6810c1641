"""Reading a client's request for consent, and making the address that takes the person's answer back to it."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.http import HttpRequest
from oauth2_provider.exceptions import FatalClientError, OAuthToolkitError
from oauth2_provider.models import Application
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauthlib.common import add_params_to_uri

from accounts.actor import Actor
from accounts.errors import Forbidden, Invalid
from accounts.inputs import NewKey
from memoryapp.oauth import addresses, clients, tokens
from memoryapp.oauth.options import SCOPE

S256_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
START_AGAIN = "Remove Wellkept from the assistant, and add it again."


class Unanswerable(Exception):
    """A known client asked wrongly. `address` tells it so."""

    def __init__(self, request: HttpRequest, redirect_uri: str, error: str, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail
        self.address = _with_error(request, redirect_uri, error, detail)


@dataclass(frozen=True)
class Asked:
    request: HttpRequest
    actor: Actor
    client: Application
    credentials: dict[str, Any]

    @property
    def host(self) -> str:
        """Return the host that gets the code, in ASCII so that it cannot pass for another. A name proves nothing."""
        return str(urlsplit(self.credentials["redirect_uri"]).hostname).encode("idna").decode()

    @property
    def is_local(self) -> bool:
        return self.host in clients.LOOPBACK

    def allow(self, new: NewKey) -> str:
        # A code's `claims` come back at its exchange. Nothing else reads them, as OpenID Connect is off.
        carried = {"claims": tokens.consent_to(new, self.actor.require_person()), "nonce": ""}
        core = get_oauthlib_core()
        return str(core.create_authorization_response(self.request, [SCOPE], self.credentials | carried, True)[0])

    def decline(self) -> str:
        return _with_error(self.request, self.credentials["redirect_uri"], "access_denied", "The person declined.")


def read_request(request: HttpRequest, actor: Actor) -> Asked:
    if not actor.in_person:
        raise Forbidden("You came here through an application. Sign in to Wellkept yourself to connect an assistant.")
    try:
        _, credentials = get_oauthlib_core().validate_authorization_request(request)
    except FatalClientError as failure:
        cause = failure.oauthlib_error.description
        raise Invalid(f"Wellkept does not know this assistant or its address ({cause}) {START_AGAIN}") from None
    except OAuthToolkitError as failure:
        error = failure.oauthlib_error
        raise Unanswerable(request, error.redirect_uri, error.error, error.description or error.error) from None
    except ValueError:
        raise Invalid(f"The address of this page is damaged. {START_AGAIN}") from None
    client, redirect_uri = credentials.pop("request").client, credentials["redirect_uri"]
    if credentials["code_challenge_method"] != "S256" or not S256_CHALLENGE.fullmatch(credentials["code_challenge"]):
        raise Unanswerable(request, redirect_uri, "invalid_request", "Send a code_challenge made by the method S256.")
    resources = request.GET.getlist("resource") or [addresses.resource(request)]
    if not all(addresses.names_resource(request, address) for address in resources):
        detail = f"The only resource here is {addresses.resource(request)}."
        raise Unanswerable(request, redirect_uri, "invalid_target", detail)
    return Asked(request, actor, client, credentials | {"resource": resources})


def _with_error(request: HttpRequest, redirect_uri: str, error: str, detail: str) -> str:
    told = {"error": error, "error_description": detail, "iss": addresses.issuer(request)}
    state = {"state": request.GET["state"]} if "state" in request.GET else {}
    return str(add_params_to_uri(redirect_uri, list((told | state).items())))
