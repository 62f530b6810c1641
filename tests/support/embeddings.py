"""A loopback stand-in for a server of embeddings. The real SDK talks to it."""

import json
import threading

import pytest

from tests.support.provider import listening

__all__ = ["endpoint"]

# A text's vector says which of these it is about. Each model lists them in another order.
TOPICS = ({"dog", "puppy"}, {"car", "saloon"}, {"tea", "oolong"})
MODELS = ("first", "second")
POISON = "poison"


def vector(model, text):
    about = [float(not topic.isdisjoint(text.lower().split())) for topic in TOPICS]
    turn = MODELS.index(model)
    return [*about[turn:], *about[:turn], float(not any(about))]


class Embeddings:
    """It refuses any request that holds POISON. `act` replaces its answer, and `requests` has the bodies sent."""

    def __init__(self):
        self.requests, self.headers = [], []
        self.closing = threading.Event()
        self.act = self.answer

    @property
    def texts(self):
        return [text for body in self.requests for text in body["input"] if text != "ready"]

    def answer(self, http, body):
        if any(POISON in text for text in body["input"]):
            return http.answer({"error": {"message": f"Cannot embed {body['input']}"}}, 500)
        data = [{"index": at, "embedding": vector(body["model"], text)} for at, text in enumerate(body["input"])]
        return http.answer({"object": "list", "data": data[::-1]})

    def respond(self, http):
        assert http.path == "/v1/embeddings"
        self.requests.append(json.loads(http.body))
        self.headers.append(http.headers)
        self.act(http, self.requests[-1])


@pytest.fixture
def endpoint(settings, request):
    stub = Embeddings()
    with listening(stub.respond) as url:
        settings.EMBEDDING_URL, settings.EMBEDDING_MODEL, settings.EMBEDDING_KEY = f"{url}/v1", "first", "stub-key"
        settings.EMBEDDING_TIMEOUT_MS = 30_000
        # Ports are used again, and a process keeps what it knows of an endpoint.
        settings.EMBEDDING_EDITION = request.node.nodeid
        yield stub
        stub.closing.set()
