"""The addresses that tokens are bound to. Without WELLKEPT_URL they follow the request's host, as the toolkit's do."""

from django.conf import settings
from django.http import HttpRequest


def issuer(request: HttpRequest) -> str:
    return settings.CONFIGURED_URL or f"{request.scheme}://{request.get_host()}"


def resource(request: HttpRequest) -> str:
    return f"{issuer(request)}/mcp"


def names_resource(request: HttpRequest, address: str) -> bool:
    return address.rstrip("/").lower() in (resource(request).lower(), issuer(request).lower())


def challenge(request: HttpRequest) -> str:
    """Return the WWW-Authenticate header that tells a client where to sign in."""
    return f'Bearer resource_metadata="{issuer(request)}/.well-known/oauth-protected-resource/mcp"'
