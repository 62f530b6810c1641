"""A connector's side of OAuth, through Django's test client."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.test import Client, RequestFactory
from django.utils import timezone

from memoryapp.oauth import tokens

CALLBACK = "http://localhost:7777/callback"
RESOURCE = "http://testserver/mcp"
VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
CHOICES = {"name": "Desk", "default_purpose": "cooking", "saving": "ask"}


def register(**fields):
    usual = {"client_name": "Desk", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    return Client().post("/oauth/register", usual | fields, content_type="application/json")


def told(address):
    return dict(parse_qsl(urlsplit(address).query))


def sent_to(response):
    return response["Refresh"].removeprefix("0; url=")


def actor_of(issued, **headers):
    return tokens.authenticate(RequestFactory().post("/mcp", headers=headers), issued["access_token"], timezone.now())[
        0
    ]


class Connector:
    def __init__(self, **fields):
        registered = register(**fields).json()
        self.identity = {name: registered[name] for name in ("client_id", "client_secret") if name in registered}

    def address(self, **changes):
        asked = {
            "client_id": self.identity["client_id"],
            "response_type": "code",
            "redirect_uri": CALLBACK,
            "state": "s 1",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": RESOURCE,
        }
        return "/oauth/authorize?" + urlencode({name: value for name, value in (asked | changes).items() if value})

    def code(self, visitor, **changes):
        return told(sent_to(visitor.client.post(self.address(**changes), CHOICES)))["code"]

    def post(self, route, **form):
        body = urlencode(self.identity | form)
        return Client().post(f"/oauth/{route}", body, content_type="application/x-www-form-urlencoded")

    def exchange(self, code, **changes):
        usual = {"grant_type": "authorization_code", "code": code, "redirect_uri": CALLBACK, "code_verifier": VERIFIER}
        return self.post("token", **usual | changes).json()

    def connect(self, visitor, **changes):
        return self.exchange(self.code(visitor, **changes))

    def refresh(self, issued):
        return self.post("token", grant_type="refresh_token", refresh_token=issued["refresh_token"]).json()
