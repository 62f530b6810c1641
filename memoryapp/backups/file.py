"""A backup: a zip of a manifest, the SQLite database and the secret key. Every later release must open every format."""

import shutil
import zlib
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel

from accounts.errors import Invalid

FORMAT = 1
MANIFEST, DATABASE, SECRET_KEY = "wellkept-backup.json", "wellkept.sqlite3", "secret-key"
SMALL_BYTES = 2**16
ZIP_HEADER_BYTES = 30


class Versioned(BaseModel):
    """What the manifest of every format has."""

    format: int


class Manifest(Versioned):
    wellkept: str
    made_at: AwareDatetime


@dataclass(frozen=True)
class Backup:
    made_at: datetime
    secret_key: str


def write(path: Path, database: Path, backup: Backup) -> None:
    manifest = Manifest(format=FORMAT, wellkept=version("wellkept"), made_at=backup.made_at)
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json())
        archive.writestr(SECRET_KEY, backup.secret_key)
        archive.write(database, DATABASE)


def unpack(path: Path, database: Path) -> Backup:
    """Write out its database. The zip's checksums cover every byte of that and of the key."""
    try:
        with path.open("rb") as file:
            # The first entry's name follows its header, so even a backup that lost its end can be recognised.
            ours = MANIFEST.encode() in file.read(ZIP_HEADER_BYTES + len(MANIFEST))
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    if not ours:
        raise Invalid(f"{path} is not a Wellkept backup.")
    try:
        with ZipFile(path) as archive:
            manifest = _small(archive, MANIFEST)
            if (found := Versioned.model_validate_json(manifest).format) > FORMAT:
                raise Invalid(f"{path} is from a newer Wellkept (backup format {found}). Upgrade first.")
            backup = Backup(Manifest.model_validate_json(manifest).made_at, _small(archive, SECRET_KEY))
            with archive.open(DATABASE) as packed, database.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError):
        raise Invalid(f"{path} is cut short or damaged.") from None
    return backup


def _small(archive: ZipFile, name: str) -> str:
    if archive.getinfo(name).file_size > SMALL_BYTES:
        raise BadZipFile
    with archive.open(name) as entry:
        return entry.read(SMALL_BYTES).decode()
