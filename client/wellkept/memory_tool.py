"""A handler for Anthropic's memory tool that keeps its files in Wellkept."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Unpack

from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool
from anthropic.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool
from anthropic.types import beta

from wellkept import Client
from wellkept import memory_tool_commands as commands
from wellkept.errors import WellkeptError
from wellkept.fields import Correction
from wellkept.memory_tool_files import TAG, Files, Stored


class WellkeptMemoryTool(BetaAbstractMemoryTool):
    """Give it a client with an agent key, and pass it to `tool_runner` among the tools.

    A refusal is a `ToolError`, which the runner hands to the model. A write that waits for review is no error: its
    result says that it waits, and the proposal's id is added to `proposals`.
    """

    def __init__(
        self,
        client: Client,
        *,
        conversation: str | None = None,
        max_file_chars: int = 32_000,
        max_files: int = 500,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self.client = client
        self.conversation = conversation
        self.max_file_chars = max_file_chars
        self.max_files = max_files
        self.proposals: list[str] = []

    def mend(self, messages: Iterable[Any]) -> list[Any]:
        """A saved chat as the runner may be given it: less what was since corrected, cleared or erased."""
        return self.client.mend(messages, conversation=self.conversation)["messages"]

    def call(self, input: object) -> Any:
        if not isinstance(input, dict) or input.get("command") not in commands.NAMES:
            raise ToolError(f"command: It must be one of {', '.join(commands.NAMES)}.")
        # The SDK's own parsing coerces values: it would turn `true` into line 1.
        return getattr(self, input["command"])(input)

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        asked = commands.parse(commands.View, command)
        with self._files() as files:
            found = files.existing(asked.path)
            if asked.path not in found:
                sizes = (f"{sum(len(each['text']) for each in records)}\t{path}" for path, records in found.items())
                return "\n".join([f"Files under {asked.path}, with their sizes in characters: {len(found)}", *sizes])
            return "\n\n".join(_numbered(record, asked.view_range) for record in files.read(asked.path))

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        asked = commands.parse(commands.Create, command)
        self._check_size(asked.file_text)
        with self._files() as files:
            if is_new := asked.path not in files.by_path:
                files.require_free(asked.path)
                if len(files.by_path) >= self.max_files:
                    raise ToolError(f"There are {self.max_files} files already, which is the limit.")
            record = self.client.remember(
                asked.file_text,
                key=asked.path,
                replace=True,
                origin="model",
                tags=[TAG],
                conversation=self.conversation,
                context=files.context,
            )
            return self._outcome([record["proposal"]], f"{'Created' if is_new else 'Wrote'} {asked.path}.")

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        asked = commands.parse(commands.StrReplace, command)
        with self._files() as files:
            record = files.editable(asked.path)
            if (count := record["text"].count(asked.old_str)) != 1:
                raise ToolError(f"old_str: It must occur once in {asked.path}, and occurs {count} times.")
            return self._rewrite(files, record, record["text"].replace(asked.old_str, asked.new_str))

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        asked = commands.parse(commands.Insert, command)
        with self._files() as files:
            record = files.editable(asked.path)
            lines = _lines(record["text"])
            if asked.insert_line > len(lines):
                raise ToolError(f"insert_line: It must be from 0 to {len(lines)}.")
            lines.insert(asked.insert_line, asked.insert_text.removesuffix("\n"))
            return self._rewrite(files, record, "\n".join(lines) + "\n")

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        asked = commands.parse(commands.Delete, command)
        with self._files() as files:
            ids = [record["id"] for records in files.existing(asked.path).values() for record in records]
            answers: Iterable[Any] = (self.client.erase(each, propose=True) for each in ids)
            return self._outcome((answer["proposal"] for answer in answers), f"Deleted {asked.path}.")

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        asked = commands.parse(commands.Rename, command)
        with self._files() as files:
            found = files.existing(asked.old_path)
            if asked.new_path.startswith(f"{asked.old_path}/"):
                raise ToolError("new_path: It lies under old_path.")
            files.require_free(asked.new_path)
            moved = {asked.new_path + path.removeprefix(asked.old_path): records for path, records in found.items()}
            if max(map(len, moved)) > commands.PATH_CHARS:
                raise ToolError(f"new_path: It would make a path of over {commands.PATH_CHARS} characters.")
            proposals = (
                self._correct(files, record, key=path) for path, records in moved.items() for record in records
            )
            return self._outcome(proposals, f"Renamed {asked.old_path} to {asked.new_path}.")

    @contextmanager
    def _files(self) -> Iterator[Files]:
        try:
            yield Files(self.client, self.conversation)
        except WellkeptError as error:
            raise ToolError(f"The command failed ({error.code}): {error.detail}") from error

    def _check_size(self, text: str) -> None:
        if not text.strip():
            raise ToolError("A file cannot be empty. To remove one, use delete.")
        if len(text) > self.max_file_chars:
            raise ToolError(f"The file would have {len(text)} characters, and the limit is {self.max_file_chars}.")

    def _rewrite(self, files: Files, record: Stored, text: str) -> str:
        self._check_size(text)
        if text == record["text"]:
            return f"{record['key']} says that already."
        return self._outcome([self._correct(files, record, text)], f"Changed {record['key']}.")

    def _correct(
        self, files: Files, record: Stored, text: str | None = None, **fields: Unpack[Correction]
    ) -> str | None:
        """The proposal's id, if the change waits."""
        fields["origin"] = "model"
        answer: Any = self.client.correct(record, text, context=files.context, **fields)
        return answer.get("proposal")

    def _outcome(self, proposals: Iterable[str | None], done: str) -> str:
        """Each proposal is noted as it is made, so that a failure part of the way loses none."""
        waiting = []
        for proposal in filter(None, proposals):
            waiting.append(proposal)
            if proposal not in self.proposals:
                self.proposals.append(proposal)
        if not waiting:
            return done
        link = self.client.review_url(waiting[0] if len(waiting) == 1 else None)
        return (
            f"Nothing has changed yet: this waits for review at {link} and view will show it once it is approved. "
            "Give the person that link, and do not send this again."
        )


class AsyncWellkeptMemoryTool(BetaAsyncBuiltinFunctionTool):
    """The same handler for `AsyncAnthropic`. Commands run in a thread, one at a time and in the order given."""

    def __init__(self, tool: WellkeptMemoryTool) -> None:
        self.tool = tool
        self._turn = asyncio.Lock()

    def to_dict(self) -> beta.BetaMemoryTool20250818Param:
        return self.tool.to_dict()

    async def mend(self, messages: Iterable[Any]) -> list[Any]:
        return await asyncio.to_thread(self.tool.mend, messages)

    async def call(self, input: object) -> Any:
        async with self._turn:
            return await asyncio.to_thread(self.tool.call, input)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _numbered(record: Stored, view_range: list[int] | None) -> str:
    """Every line is indented behind its number, so no file's text can pass for a heading."""
    lines = _lines(record["text"])
    first, last = view_range or (1, -1)
    if not 1 <= first <= len(lines) or (last != -1 and last < first):
        raise ToolError(f"view_range: Give a first line from 1 to {len(lines)}, then a last line or -1.")
    shown = list(enumerate(lines, 1))[first - 1 : None if last == -1 else last]
    author = "a model" if record["origin"] == "model" else "the person"
    heading = f"{record['key']}, last written by {author} on {record['updated_at'][:10]}:"
    return "\n".join([heading, *(f"{number:6}\t{line}" for number, line in shown)])
