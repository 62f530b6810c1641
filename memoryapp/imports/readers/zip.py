"""Finds the files worth reading in a zip. Nothing is unpacked under a name that the zip gives."""

import re
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, cast

from memoryapp.imports.readers.base import Unreadable
from memoryapp.imports.readers.detect import UNNAMED, Shape, shape_of
from memoryapp.imports.readers.files import NotText, Unrecognised, watched

UNPACKED_BYTES = 4_000_000_000
MEMBERS = 50_000
INDEX_BYTES = 16_000_000
NESTING = 3
INNER_ZIPS = 100

TOO_MANY = f"The zip holds too many files: the limit is {MEMBERS:,}, and {INNER_ZIPS} zips inside it."
DAMAGED = "The zip is damaged or was cut off. Download it again."
# Folders, what file managers leave behind, an export's web page, media, and files that were attached to a chat.
CLUTTER = re.compile(
    r"/$|(^|/)(__MACOSX/|\._|\.DS_Store$|desktop\.ini$|file[-_][A-Za-z0-9]{16})"
    r"|(?i:\.(html|png|jpe?g|gif|webp|heic|svg|wav|mp[34]|m4a|mov|webm|pdf))$"
)
# An export's parts are named like this. One that holds something else was damaged on the way.
DATA_FILE = re.compile(r"\.(jsonl?|zip)$", re.I)
NUMBERED_PART = re.compile(r"-\d{3}\.(json|zip)$", re.I)
OFFICE_FILES = {"[Content_Types].xml", "mimetype"}


class DamagedZip(Unreadable):
    pass


def naming(name: str, fault: object) -> Unreadable:
    """Say which file of a zip a fault is in."""
    return Unreadable(f"“{name.rpartition('/')[2][:100]}” could not be read. {fault}" if name else fault)


@dataclass(frozen=True)
class Part:
    """One file to read. It is open only while it is read."""

    shape: Shape
    size: int
    open: Callable[[], AbstractContextManager[BinaryIO]]
    # Its name in the zip, if it is in one.
    name: str = ""


class Archive:
    """A zip and the zips inside it, which share one set of limits."""

    def __init__(self, stack: ExitStack, heartbeat: Callable[[], None]) -> None:
        self.stack, self.heartbeat = stack, heartbeat
        self.members = self.unpacked = self.inner_zips = 0
        # Why each file that may hold memories could not be read.
        self.faults: list[Unreadable] = []

    def parts(self, file: BinaryIO, level: int = 1) -> list[Part]:
        if level > NESTING:
            raise Unreadable(f"The zips are nested too deeply: the limit is {NESTING}, one inside another.")
        archive = self.stack.enter_context(_open_zip(file))
        if OFFICE_FILES.intersection(archive.namelist()):
            if level > 1:
                return []
            raise Unreadable("This is a spreadsheet or an Office document. Save it as CSV or plain text first.")
        self._count(archive.infolist())
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        parts = [part for member in members if (part := self._part(archive, member))]
        files = [part for part in parts if part.shape.format != "zip"]
        # A zip that lies beside an export's conversations was attached to one of them.
        if not any(part.shape.format == "chatgpt" and part.shape.part == "conversations" for part in files):
            for part in parts:
                if part.shape.format == "zip":
                    try:
                        files += self.parts(self._unpack(part), level + 1)
                    except DamagedZip as fault:
                        self.faults.append(naming(part.name, fault))
        return files

    def _count(self, members: list[zipfile.ZipInfo]) -> None:
        self.members += len(members)
        self.unpacked += sum(member.file_size for member in members)
        if self.members > MEMBERS:
            raise Unreadable(TOO_MANY)
        if self.unpacked > UNPACKED_BYTES:
            raise Unreadable(f"The zip is too large when unpacked: the limit is {UNPACKED_BYTES // 10**9} GB.")

    def _part(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Part | None:
        if CLUTTER.search(member.filename):
            return None
        if member.flag_bits & 1:
            raise Unreadable("The zip is encrypted. Unzip it with its password, and upload what is inside.")
        # zipfile bounds what one read unpacks only for these two methods.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unreadable("The zip uses an unusual kind of compression. Unzip it, and upload what is inside.")
        opener = partial(_opened, archive, member, self.heartbeat)
        name = member.filename
        try:
            with opener() as file:
                shape = shape_of(file)
            if shape.format in ("text", "html") and NUMBERED_PART.search(name):
                raise Unreadable("It does not hold what its name says. Download it again.")
        except Unreadable as fault:
            if not isinstance(fault, Unrecognised) or (isinstance(fault, NotText) and DATA_FILE.search(name)):
                self.faults.append(naming(name, fault))
            return None
        return None if shape.part == UNNAMED else Part(shape, member.file_size, opener, name)

    def _unpack(self, part: Part) -> BinaryIO:
        """Copy an inner zip to disk: it is read from its end, and each seek back in a packed file unpacks it again."""
        self.inner_zips += 1
        if self.inner_zips > INNER_ZIPS:
            raise Unreadable(TOO_MANY)
        copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (the stack closes it)
        with part.open() as file:
            shutil.copyfileobj(file, copy)
        return cast(BinaryIO, copy)


def _open_zip(file: BinaryIO) -> zipfile.ZipFile:
    """Refuse a huge index, which zipfile would read in one call before its files can be counted."""
    archive = None

    def limit_index(size: int) -> None:
        if archive is None and size > INDEX_BYTES:
            raise Unreadable(TOO_MANY)

    try:
        archive = zipfile.ZipFile(watched(file, limit_index))
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, struct.error):
        raise DamagedZip(DAMAGED) from None
    return archive


@contextmanager
def _opened(archive: zipfile.ZipFile, member: zipfile.ZipInfo, heartbeat: Callable[[], None]) -> Iterator[BinaryIO]:
    try:
        file = archive.open(member)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, OSError):
        raise DamagedZip(DAMAGED) from None
    try:
        with file:
            yield watched(cast(BinaryIO, file), lambda size: heartbeat())
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise DamagedZip(DAMAGED) from None
