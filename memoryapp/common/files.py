"""Writing a file so that a crash or a full disk leaves the old one or the new one, never a part."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft that only its owner can read, in a scratch folder. It moves to `path` if the block succeeds."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".wellkept-") as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        yield draft
        move(draft, path)


def move(source: Path, target: Path) -> None:
    _sync(source)
    source.replace(target)
    _sync(target.parent)


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
