"""The arguments of the memory tool's commands. The SDK passes on whatever the model sent, so they are checked here."""

from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from anthropic.tools import ToolError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

ROOT = "/memories"
PATH_CHARS = 255


def contained(path: str) -> str:
    """The path without a final slash, if it names one place under the root however it is decoded."""
    path = path.removesuffix("/")
    if path != ROOT and not path.startswith(f"{ROOT}/"):
        raise ValueError(f"A path must be {ROOT} or lie under it")
    decoded = unquote(path)
    parts = decoded.split("/")[1:]
    if "\\" in decoded or not decoded.isprintable() or any(p in ("", ".", "..") or p != p.strip() for p in parts):
        raise ValueError("A path must be plain names between single slashes, without '..' or control characters")
    return path


def below_root(path: str) -> str:
    if path == ROOT:
        raise ValueError(f"{ROOT} itself can only be viewed")
    return path


Path = Annotated[str, Field(max_length=PATH_CHARS), AfterValidator(contained)]
Entry = Annotated[Path, AfterValidator(below_root)]


class Command(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    command: str


class View(Command):
    path: Path
    view_range: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None


class Create(Command):
    path: Entry
    file_text: str


class StrReplace(Command):
    path: Entry
    old_str: Annotated[str, Field(min_length=1)]
    new_str: str = ""


class Insert(Command):
    path: Entry
    insert_line: Annotated[int, Field(ge=0)]
    insert_text: str


class Delete(Command):
    path: Entry


class Rename(Command):
    old_path: Entry
    new_path: Entry


NAMES = ("view", "create", "str_replace", "insert", "delete", "rename")
C = TypeVar("C", bound=Command)


def parse(model: type[C], command: Any) -> C:
    """From the model's input or one of the SDK's command objects. None stands for an argument that was left out."""
    try:
        return model.model_validate({name: value for name, value in dict(command).items() if value is not None})
    except ValidationError as error:
        faults = (f"{each['loc'][0]}: {each['msg'].removeprefix('Value error, ')}." for each in error.errors())
        raise ToolError(" ".join(faults)) from None
