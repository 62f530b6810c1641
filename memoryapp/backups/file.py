"""A backup: a zip of a manifest, the SQLite database and the secret key. Every later release must open every format."""

import shutil
import tarfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel

from accounts.errors import Invalid
from memoryapp.backups import encryption

FORMAT = 1
MANIFEST, DATABASE, SECRET_KEY = "wellkept-backup.json", "wellkept.sqlite3", "secret-key"
SMALL_BYTES = 2**16
PASSWORD_FLAG = 1
GZIP = b"\x1f\x8b"
# A zip can hold itself, so the unwrapping must end.
WRAPPINGS = 8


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


def unpack(path: Path, database: Path, identities: Sequence[Path] = ()) -> Backup:
    """Write out its database, through any encryption and zips around it. Checksums cover that and the key."""
    source = path
    for depth in range(WRAPPINGS):
        inner, beginning = database.with_name(f"unwrapped-{depth}"), _beginning(source)
        if beginning.startswith(encryption.BEGINNINGS):
            encryption.decrypt(source, inner, identities, str(path))
        elif not beginning.startswith(b"PK"):
            break
        elif backup := _unzip(source, database, inner, str(path)):
            return backup
        source = inner
    if (tarfile.is_tarfile(source) and not beginning.startswith(b"\0")) or beginning.startswith(GZIP):
        raise Invalid(f"{path} is a tar or gzip archive. Unpack it, and restore the backup that is inside.")
    raise Invalid(f"{path} is not a Wellkept backup.")


def _beginning(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(64)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def _unzip(path: Path, database: Path, inner: Path, name: str) -> Backup | None:
    """Read the backup in a zip, in whichever folder it is. If it only holds another backup's file, write that out."""
    try:
        with ZipFile(path) as archive:
            entry = _entry_to_follow(archive, name)
            if any(member.flag_bits & PASSWORD_FLAG for member in archive.infolist()):
                raise Invalid(f"{name} is protected by a password. Unzip it, and zip its contents again without one.")
            if PurePosixPath(entry).name != MANIFEST:
                _write_out(archive, entry, inner)
                return None
            manifest, folder = _small(archive, entry), entry.removesuffix(MANIFEST)
            if (found := Versioned.model_validate_json(manifest).format) > FORMAT:
                raise Invalid(f"{name} is from a newer Wellkept (backup format {found}). Upgrade first.")
            if missing := [part for part in (SECRET_KEY, DATABASE) if folder + part not in archive.namelist()]:
                raise Invalid(f"{name} lacks {missing[0]}, which a backup has beside {MANIFEST}.")
            _write_out(archive, folder + DATABASE, database)
            return Backup(Manifest.model_validate_json(manifest).made_at, _small(archive, folder + SECRET_KEY))
    except NotImplementedError:
        raise Invalid(f"{name} is compressed in a way that cannot be read. Unzip it, and zip it again.") from None
    except (BadZipFile, zlib.error, LZMAError, EOFError, ValueError):
        raise Invalid(f"{name} is cut short or damaged.") from None


def _entry_to_follow(archive: ZipFile, name: str) -> str:
    """Return the name of the manifest, or else of the one file that can be a backup."""
    # macOS adds a hidden twin of each file.
    files = [member.filename for member in archive.infolist() if not member.is_dir()]
    files = [entry for entry in files if not PurePosixPath(entry).name.startswith(("._", ".DS_Store"))]
    found = (
        [entry for entry in files if PurePosixPath(entry).name == MANIFEST]
        or [entry for entry in files if entry.lower().endswith((".zip", ".age"))]
        or (files if len(files) == 1 else [])
    )
    if len(found) > 1:
        raise Invalid(f"{name} holds {len(found)} backups or archives. Unzip it, and restore one of them.")
    if not found:
        raise Invalid(f"{name} is not a Wellkept backup: it is a zip with no {MANIFEST}.")
    return found[0]


def _write_out(archive: ZipFile, entry: str, target: Path) -> None:
    with archive.open(entry) as packed, target.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)


def _small(archive: ZipFile, name: str) -> str:
    if archive.getinfo(name).file_size > SMALL_BYTES:
        raise BadZipFile
    with archive.open(name) as entry:
        return entry.read(SMALL_BYTES).decode()
