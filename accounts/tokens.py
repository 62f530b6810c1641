import hashlib
import secrets

from django.utils.crypto import salted_hmac


def new_token(prefix: str = "") -> str:
    return prefix + secrets.token_hex(24)


def token_in(authorization: str, scheme: str = "Bearer") -> str:
    """Return the token of an Authorization header, or "" if it has none under this scheme."""
    given, _, token = authorization.partition(" ")
    return token.strip() if given.lower() == scheme.lower() else ""


def token_digest(token: str) -> str:
    """Hash a token. It is long and random, so a fast hash will do, and it must outlive a change of the secret key."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def keyed_digest(use: str, content: str) -> str:
    """Digest someone's words so that they cannot be guessed without the installation's secret key."""
    return salted_hmac(f"wellkept.{use}", content, algorithm="sha256").hexdigest()
