"""Registering clients (RFC 7591). Anyone may, since a client gets nothing until a person consents.

The toolkit's own view refuses a client that lists a second grant type, as Claude does, and hands out a token that
never expires for routes that Wellkept does not offer.
"""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from django.db.models import F, Q
from oauth2_provider.models import Application
from pydantic import AfterValidator, BaseModel, Field

from accounts.errors import Invalid
from accounts.inputs import Name, WebAddress
from accounts.locks import writing
from memoryapp.oauth.options import GRANT_TYPES, IDLE_LIFE, SCOPE

LOOPBACK = ("localhost", "127.0.0.1", "::1")
UNUSED_LIFE = timedelta(days=1)


def _safe_for_a_code(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme != "https" and parts.hostname not in LOOPBACK:
        raise ValueError("Give an https address, or an http one on localhost")
    if "@" in parts.netloc or "#" in address:
        raise ValueError("This address cannot hold a user name or a fragment")
    return address


class NewClient(BaseModel):
    """Other fields are passed over, as the RFC asks."""

    redirect_uris: list[Annotated[WebAddress, AfterValidator(_safe_for_a_code)]] = Field(min_length=1, max_length=20)
    client_name: Name | None = None
    grant_types: list[str] = list(GRANT_TYPES)
    token_endpoint_auth_method: Literal["none", "client_secret_post", "client_secret_basic"] = "client_secret_basic"


def register(new: NewClient, now: datetime) -> dict[str, Any]:
    """Save a client, and return what it is told of itself."""
    if "authorization_code" not in new.grant_types:
        raise Invalid("grant_types: It must include authorization_code.", field="grant_types")
    has_secret = new.token_endpoint_auth_method != "none"
    client = Application(
        name=new.client_name or "",
        redirect_uris=" ".join(new.redirect_uris),
        client_type=Application.CLIENT_CONFIDENTIAL if has_secret else Application.CLIENT_PUBLIC,
        authorization_grant_type=Application.GRANT_AUTHORIZATION_CODE,
        registration_source=Application.RegistrationSource.DCR,
        # Hashing is slow, and a public client's secret is never given out.
        hash_client_secret=has_secret,
    )
    secret = {"client_secret": client.client_secret, "client_secret_expires_at": 0} if has_secret else {}
    client.save()
    # `prune` knows a client that was never used by these two being equal.
    Application.objects.filter(id=client.id).update(created=now, updated=now)
    return {
        **new.model_dump(exclude_none=True),
        **secret,
        "client_id": client.client_id,
        "client_id_issued_at": int(now.timestamp()),
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "scope": SCOPE,
    }


def note_use(client: Application, now: datetime) -> None:
    Application.objects.filter(id=client.id).update(updated=now)


def prune(now: datetime) -> None:
    """Drop the clients that hold no code or token: soon if nobody ever consented, and otherwise once long idle."""
    old = Q(updated=F("created"), created__lt=now - UNUSED_LIFE) | Q(updated__lt=now - IDLE_LIFE)
    idle = Application.objects.filter(old, grant=None, refreshtoken=None)
    if idle.exists():
        with writing():
            idle.delete()
