import hashlib
import secrets

from django.utils.crypto import salted_hmac


def new_token(prefix: str = "") -> str:
    return prefix + secrets.token_hex(24)


def token_in(authorization: str, scheme: str = "Bearer") -> str:
    """The token of an Authorization header. It is empty if there is none, or the scheme is another."""
    given, _, token = authorization.partition(" ")
    return token.strip() if given.lower() == scheme.lower() else ""


def token_digest(token: str) -> str:
    """Tokens are long and random, so a fast hash is enough, and they outlive a change of the secret key."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def keyed_digest(use: str, content: str) -> str:
    """A digest of someone's words that cannot be guessed at without the installation's secret key."""
    return salted_hmac(f"wellkept.{use}", content, algorithm="sha256").hexdigest()
