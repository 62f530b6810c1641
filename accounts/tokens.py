import base64
import hashlib
import secrets

from cryptography.fernet import Fernet
from django.conf import settings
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
    """Digest someone's words so that they cannot be guessed without the secret key. A rotation changes no digest."""
    return salted_hmac(f"wellkept.{use}", content, secret=settings.DIGEST_KEY, algorithm="sha256").hexdigest()


def new_secret_key() -> str:
    return secrets.token_urlsafe(50)


def encrypted(secret: str, secret_key: str | None = None) -> str:
    """Encrypt a secret for the database, under the installation's secret key unless another is given."""
    return _cipher(secret_key).encrypt(secret.encode()).decode()


def decrypted(stored: str, secret_key: str | None = None) -> str:
    """Undo `encrypted`. Under another key, raise cryptography's InvalidToken."""
    return _cipher(secret_key).decrypt(stored).decode()


def _cipher(secret_key: str | None) -> Fernet:
    derived = salted_hmac("wellkept.encryption", "", secret=secret_key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(derived))
