"""mem0's own MemoryClient, with an app key.

A call that gives only an id acts for whoever owns it, as at mem0. So an application that takes ids from its users
checks the owner first, as docs/integrations/mem0.md shows.
"""

from mem0 import MemoryClient
from mem0.exceptions import MemoryNotFoundError


class Route:
    def __init__(self, live, handle):
        self.handle = handle
        self.client = MemoryClient(api_key=live.key("admin", "app", default_purpose="release"), host=live.url)

    def store(self, text):
        return self.client.add(text, user_id=self.handle)["results"][0]["id"]

    def correct(self, id, text):
        self.client.update(self._own(id)["id"], text=text)

    def erase(self, id):
        self.client.delete(self._own(id)["id"])

    def recalled(self, query):
        return str(self.client.search(query, filters={"user_id": self.handle})["results"])

    def read(self, id):
        try:
            return self._own(id)["memory"]
        except MemoryNotFoundError:
            return None

    def _own(self, id):
        found = self.client.get_all(filters={"user_id": self.handle, "memory_ids": [id]})["results"]
        if not found:
            raise MemoryNotFoundError("This person has no such memory.", "HTTP_404")
        return found[0]
