"""Finding a pattern or a template in a local folder, and what the folder says of its origin. For the command only."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from accounts.errors import Invalid
from gate.policies.importing import fabric, promptsource
from gate.policies.importing.inputs import FILE_BYTES, listing, text_of
from gate.policies.importing.reading import licence_named_in

FORMATS = {fabric.FILE: "fabric", promptsource.FILE: "promptsource"}
LICENCE = re.compile(r"(licen[cs]e|copying)([.-].*)?", re.IGNORECASE)
# The name and password in an address, and its query.
CREDENTIALS = re.compile(r"(?<=://)[^/]*@|\?.*")
GIT_SECONDS = 10


def found_in(folder: Path, name: str | None) -> dict[str, Any]:
    """Return the fields of a draft that the folder settles. A source, revision or licence in doubt is left out."""
    file = _file_in(folder, name)
    form = FORMATS[file.name.lower()]
    content = read_text(file)
    found = {"format": form, "content": content, "name": name or (file.parent.name if form == "fabric" else None)}
    top = folder.resolve() if folder.is_dir() else file.parent
    # A file that merely lies inside some repository has neither its revision nor its licence.
    if (committed := _git(file, "cat-file", "blob", f"HEAD:./{file.name}")) is not None:
        top = Path(_said(file, "rev-parse", "--show-toplevel"))
        if len(committed) <= FILE_BYTES and text_of(committed, str(file)) == content:
            found["revision"] = _said(file, "rev-parse", "HEAD")
        if remote := _said(file, "config", "--get", "remote.origin.url"):
            found["source"] = f"{CREDENTIALS.sub('', remote)}, {file.relative_to(top).as_posix()}"
    return found | _licence(file, top)


def _file_in(folder: Path, name: str | None) -> Path:
    if not folder.exists():
        raise Invalid(f"{folder}: There is no such folder. Nothing is downloaded, so fetch a copy first.")
    top = folder.resolve()
    files = [file for file in (_walk(top) if top.is_dir() else [top]) if file.name.lower() in FORMATS]
    files = [file for file in files if file.is_file() and not file.is_symlink()]
    if not files:
        raise Invalid(f"{folder}: This holds no Fabric pattern ({fabric.FILE}) and no {promptsource.FILE}.")
    patterns = [file for file in files if file.name.lower() == fabric.FILE]
    named = [file for file in patterns if file.parent.name == name]
    if name and not named and patterns == files:
        raise Invalid(f"{folder}: No pattern is called {name}. It holds: {_folders(files, top)}.")
    if len(found := named or files) > 1:
        raise Invalid(f"{folder}: This holds {len(found)} to choose from. Give one's folder: {_folders(found, top)}.")
    return found[0]


def _walk(top: Path) -> list[Path]:
    files = []
    for parent, children, names in os.walk(top):
        children[:] = [child for child in children if not child.startswith(".") and child != "__MACOSX"]
        files += [Path(parent, name) for name in names if name.lower() in FORMATS]
    return sorted(files)


def _folders(files: list[Path], top: Path) -> str:
    return listing(
        [os.path.relpath(file.parent, top) if top in file.parent.parents else file.parent.name for file in files]
    )


def _licence(file: Path, top: Path) -> dict[str, str]:
    """Read the licence nearest to the file. Of several side by side, none is chosen."""
    for folder in (parent for parent in file.parents if parent.is_relative_to(top)):
        files = [each for each in sorted(folder.iterdir()) if LICENCE.fullmatch(each.name)]
        if texts := [
            text for each in files if each.is_file() and not each.is_symlink() and (text := read_text(each).strip())
        ]:
            name = licence_named_in(texts[0]) if len(texts) == 1 else None
            return {"licence_text": "\n\n".join(texts)} | ({"licence": name} if name else {})
    return {}


def read_text(file: Path) -> str:
    with file.open("rb") as opened:
        return text_of(opened.read(FILE_BYTES + 1), str(file))


def _said(file: Path, *arguments: str) -> str:
    return os.fsdecode(_git(file, *arguments) or b"").strip()


def _git(file: Path, *arguments: str) -> bytes | None:
    """Ask git, with no transport, and only in ways that run none of the repository's hooks or filters."""
    if not (git := shutil.which("git")):
        return None
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = [git, "-c", "core.fsmonitor=false", "-C", str(file.parent), *arguments]
    try:
        done = subprocess.run(
            command, env=environment | {"GIT_ALLOW_PROTOCOL": ""}, capture_output=True, timeout=GIT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return None
    return None if done.returncode else done.stdout
