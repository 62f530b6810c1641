"""Replacing the secret key, whether it is kept in the data folder or given as WELLKEPT_SECRET_KEY."""

from django.conf import settings
from django.core.management import call_command

from accounts.errors import Conflict
from accounts.tokens import new_secret_key
from memoryapp.common import files
from memoryapp.system import secret_key


def rotate_key(*, old_is_lost: bool) -> bool:
    """Change to the given key, or else to a new one in the data folder. Return whether the old one was at hand."""
    # The new key is on disk before the database takes it, so that running this again mends a crash at any step.
    next_file = settings.KEY_FILE.with_suffix(".next")
    stored = [path.read_text().strip() for path in (settings.KEY_FILE, next_file) if path.exists()]
    given = [settings.SECRET_KEY] if settings.SECRET_KEY_IS_GIVEN else []
    old = next(filter(secret_key.is_databases_key, filter(None, [settings.OLD_SECRET_KEY, *stored, *given])), None)
    if old is None and not old_is_lost:
        raise Conflict(
            "no key at hand is the one that this database is used with. Set WELLKEPT_OLD_SECRET_KEY to it. A backup"
            f" holds it as `secret-key`. {secret_key.IF_LOST}"
        )
    if old in given:
        raise Conflict(
            "WELLKEPT_SECRET_KEY is the key that this database is already used with. Set it to the new key, and"
            " WELLKEPT_OLD_SECRET_KEY to this one."
        )
    if not given and not next_file.exists():
        with files.replacing(next_file) as draft:
            draft.write_text(new_secret_key())
    new = given[0] if given else next_file.read_text().strip()

    if old is None:
        secret_key.give_up_key(new)
    settings.SECRET_KEY = old or new
    call_command("migrate", verbosity=0)
    if old:
        secret_key.change_key(old, new)
    settings.SECRET_KEY = new
    secret_key.agree_on_key()

    if given:
        for path in (settings.KEY_FILE, next_file):
            path.unlink(missing_ok=True)
    else:
        files.move(next_file, settings.KEY_FILE)
    return old is not None
