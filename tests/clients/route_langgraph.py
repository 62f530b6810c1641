"""LangGraph's store with an app key. Everyone uses the same namespace."""

from uuid import uuid4

from wellkept import Client
from wellkept.errors import NotFound
from wellkept.langgraph import WellkeptStore
from wellkept.langgraph_items import address

NAMESPACE = ("memories",)


class Route:
    def __init__(self, live, handle):
        self.client = Client(live.url, live.key("root", kind="app"), person=handle, purpose="release")
        self.items = WellkeptStore(self.client, origin="person")

    def store(self, text):
        self.items.put(NAMESPACE, str(uuid4()), {"content": text})
        return next(self.client.records())["id"]

    def correct(self, id, text):
        self.items.put(*address(self.client.get(id)), {"content": text})

    def erase(self, id):
        self.items.delete(*address(self.client.get(id)))

    def recalled(self, query):
        return str([item.value for item in self.items.search(NAMESPACE, query=query)])

    def read(self, id):
        try:
            return self.items.get(*address(self.client.get(id))).value["content"]
        except NotFound:
            return None
