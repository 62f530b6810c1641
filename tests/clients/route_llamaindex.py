"""A LlamaIndex memory with an app key. It has no way to correct or erase, so the client does those."""

from llama_index.core.llms import ChatMessage
from wellkept import Client
from wellkept.errors import NotFound
from wellkept.llamaindex import WellkeptMemory


class Route:
    def __init__(self, live, handle):
        self.client = Client(live.url, live.key("root", kind="app"), person=handle, purpose="release")

    def store(self, text):
        memory = WellkeptMemory.from_client(self.client)
        memory.put(ChatMessage(text))
        if memory.block.skipped:
            raise RuntimeError(memory.block.skipped)
        return next(self.client.records(conversation=memory.session_id))["id"]

    def correct(self, id, text):
        self.client.correct(id, text)

    def erase(self, id):
        self.client.erase(id)

    def recalled(self, query):
        return "\n".join(each.content for each in WellkeptMemory.from_client(self.client).get(input=query))

    def read(self, id):
        try:
            return self.client.get(id)["text"]
        except NotFound:
            return None
