"""The Python client, with an app key."""

from wellkept import Client
from wellkept.errors import NotFound


class Route:
    connect = Client

    def __init__(self, live, handle):
        self.client = self.connect(live.url, live.key("admin", kind="app"), person=handle, purpose="release")

    def store(self, text):
        return self.client.remember(text)["id"]

    def correct(self, id, text):
        self.client.correct(id, text)

    def erase(self, id):
        self.client.erase(id)

    def recalled(self, query):
        return self.client.recall(query)["text"]

    def read(self, id):
        try:
            return self.client.get(id)["text"]
        except NotFound:
            return None
