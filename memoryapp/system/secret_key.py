"""The secret key: every process must have the one that the database is used with, and it can be replaced.

Digests of removed words cannot be made again, since the words are gone. So they stay keyed with the installation's
first secret key, which a rotation stores encrypted with the new one. Ledgers and backups of any age then still fit.
"""

from contextlib import suppress

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import connection
from django.utils.crypto import salted_hmac

from accounts import factors
from accounts.errors import Conflict
from accounts.locks import writing
from accounts.tokens import decrypted, encrypted
from memoryapp.models import Installation, Webhook

IF_LOST = "If it is gone for good, see `wellkept rotate-key --help`."


def agree_on_key() -> None:
    """Refuse a secret key that the database is not used with. Otherwise read the key that digests are made with."""
    if not is_databases_key(settings.SECRET_KEY):
        raise Conflict(
            "this database is used with another secret key. Give every process the same WELLKEPT_SECRET_KEY, or put"
            f" back the file {settings.KEY_FILE}. To change the key, set WELLKEPT_OLD_SECRET_KEY to the one in use and"
            f" run `wellkept rotate-key`. {IF_LOST}"
        )
    stored = _stored("digest_key")
    settings.DIGEST_KEY = decrypted(stored) if stored else None


def note_key() -> None:
    """Make this process's secret key the database's, if that has none yet."""
    if "digest_key" in _columns() and _stored("key_digest") is None:
        Installation.objects.update_or_create(id=1, defaults={"key_digest": _digest_of(settings.SECRET_KEY)})


def is_databases_key(secret_key: str) -> bool:
    return _stored("key_digest") in (None, _digest_of(secret_key))


def change_key(old: str, new: str) -> None:
    """Encrypt with the new secret key all that the old one protects, and make it the database's."""
    with writing():
        stored = _stored("digest_key")
        digest_key = decrypted(stored, old) if stored else old
        fields = {"key_digest": _digest_of(new), "digest_key": encrypted(digest_key, new)}
        Installation.objects.update_or_create(id=1, defaults=fields)
        factors.encrypt_again(old, new)
        for webhook in Webhook.objects.all():
            # One that was encrypted with a lost key stays unreadable until an admin replaces it.
            with suppress(InvalidToken):
                webhook.secret = encrypted(decrypted(webhook.secret, old), new)
                webhook.old_secrets = {
                    encrypted(decrypted(secret, old), new): until for secret, until in webhook.old_secrets.items()
                }
                webhook.save(update_fields=["secret", "old_secrets"])


def give_up_key(new: str) -> None:
    """Make a new secret key the database's, without the old one. Digests and encrypted secrets are void."""
    fields = {"key_digest": _digest_of(new), "digest_key": None}
    columns = _columns()
    Installation.objects.update(**{name: value for name, value in fields.items() if name in columns})


def _digest_of(secret_key: str) -> str:
    return salted_hmac("wellkept.installation", "", secret=secret_key, algorithm="sha256").hexdigest()


def _stored(column: str) -> str | None:
    return Installation.objects.values_list(column, flat=True).first() if column in _columns() else None


def _columns() -> set[str]:
    """Return the installation's columns, as the key is checked before any migration can use it."""
    table = Installation._meta.db_table
    if table not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:
        return {column.name for column in connection.introspection.get_table_description(cursor, table)}
