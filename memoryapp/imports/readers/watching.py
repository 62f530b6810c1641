"""A file that tells when it is read. Readers make whole passes that yield nothing, yet their job must hear of them."""

import io
from collections.abc import Callable
from typing import Any, BinaryIO, cast

BLOCK_BYTES = 64 * 1024


class _Watched(io.RawIOBase):
    def __init__(self, file: BinaryIO, tell_of_work: Callable[[], None]) -> None:
        self.file, self.tell_of_work = file, tell_of_work

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.file.seek(offset, whence)

    def tell(self) -> int:
        return self.file.tell()

    def readinto(self, buffer: Any) -> int:
        self.tell_of_work()
        data = self.file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def watched(file: BinaryIO, tell_of_work: Callable[[], None]) -> BinaryIO:
    """Closing it leaves the file open."""
    return cast(BinaryIO, io.BufferedReader(_Watched(file, tell_of_work), BLOCK_BYTES))
