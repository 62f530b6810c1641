"""Anthropic's memory tool with a trusted agent key. The person approves what it proposes."""

from uuid import uuid4

from anthropic.tools import ToolError
from wellkept import Client
from wellkept.errors import NotFound
from wellkept.memory_tool import WellkeptMemoryTool


class Route:
    def __init__(self, live, handle):
        self.person = Client(live.url, live.key(handle))
        self.agent = Client(live.url, live.key(handle, kind="agent", trusted=True, default_purpose="release"))
        self.tool = WellkeptMemoryTool(self.agent)

    def run(self, command, **arguments):
        result = self.tool.call({"command": command, **arguments})
        while self.tool.proposals:
            self.person.request("POST", f"/proposals/{self.tool.proposals.pop()}/approve", json={})
        return result

    def store(self, text):
        self.run("create", path=(path := f"/memories/{uuid4()}.md"), file_text=text)
        return next(self.person.pages("/records", key=path))["id"]

    def correct(self, id, text):
        record = self.agent.get(id)
        self.run("str_replace", path=record["key"], old_str=record["text"], new_str=text)

    def erase(self, id):
        self.run("delete", path=self.agent.get(id)["key"])

    def recalled(self, query):
        try:
            listing = self.run("view", path="/memories")
        except ToolError as refusal:
            return str(refusal)
        return "\n".join([listing, *(self.run("view", path=row.split("\t")[1]) for row in listing.split("\n")[1:])])

    def read(self, id):
        try:
            return self.run("view", path=self.agent.get(id)["key"])
        except NotFound:
            return None
