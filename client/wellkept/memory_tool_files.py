"""Records seen as files: each is a record of the person's whose key is its path."""

from collections import defaultdict
from typing import Any

from anthropic.tools import ToolError

from wellkept import Client
from wellkept.memory_tool_commands import ROOT

TAG = "memory-tool"
PAUSED = "The person has paused the use of their memories, so no file can be shown or changed for now."

Stored = dict[str, Any]


class Files:
    """The directory as it stands for one command. While recall is paused it is empty."""

    def __init__(self, client: Client, conversation: str | None) -> None:
        self._client, self._conversation = client, conversation
        # A context with no room in it tells any kind of key its purpose, and whether recall is paused.
        context: Any = client.recall(limit=0, budget_tokens=1, history="none", conversation=conversation)
        # A change belongs to a conversation by way of its context.
        self.context: str | None = context["id"] if conversation else None
        self.purpose: str = context["purpose"]
        self.paused: bool = context["recall"] != "on"
        found: defaultdict[str, list[Stored]] = defaultdict(list)
        filters = {"purpose": self.purpose, "tag": TAG, "status": "active", "shared": "false", "order": "oldest"}
        for record in () if self.paused else client.pages("/records", limit=500, **filters):
            if (record["key"] or "").startswith(f"{ROOT}/"):
                found[record["key"]].append(record)
        # Two API keys can each have a creation of one path approved, so a path may hold several records.
        self.by_path = dict(sorted(found.items()))

    def require_recall(self) -> None:
        if self.paused:
            raise ToolError(PAUSED)

    def under(self, path: str) -> dict[str, list[Stored]]:
        """The file at the path, or the files below it."""
        return {name: records for name, records in self.by_path.items() if f"{name}/".startswith(f"{path}/")}

    def existing(self, path: str) -> dict[str, list[Stored]]:
        self.require_recall()
        if not (found := self.under(path)) and path != ROOT:
            raise ToolError(f"{path} does not exist. A file that waits for review is not shown.")
        return found

    def require_free(self, path: str) -> None:
        if self.under(path):
            raise ToolError(f"{path} exists already.")
        if file := next((name for name in self.by_path if path.startswith(f"{name}/")), None):
            raise ToolError(f"{file} is a file, so nothing can lie under it.")

    def read(self, path: str) -> list[Stored]:
        """A file's records by way of a context, so that the server decides what a model may get, and notes it."""
        if path not in self.existing(path):
            raise ToolError(f"{path} is a directory.")
        ids = [record["id"] for record in self.by_path[path]]
        context: Any = self._client.recall(required=ids, limit=0, history="none", conversation=self._conversation)
        return [record for record in context["records"] if record["id"] in ids]

    def editable(self, path: str) -> Stored:
        record, *others = self.read(path)
        if others:
            raise ToolError(f"{path} has several wordings. The person can choose between them in their panel.")
        return record
