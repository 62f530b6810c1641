"""One key's view of the API. A call returns the answer's JSON, or raises Refused."""

import json
from contextlib import contextmanager
from urllib.parse import quote, urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from memoryapp.jobs.worker import run_pending


class Refused(Exception):
    pass


@contextmanager
def refused(status, code=None, field=None):
    """Expect a refusal. Afterwards, what this yields holds its problem document."""
    problem = {}
    with pytest.raises(Refused) as raised:
        yield problem
    problem.update(raised.value.args[0])
    expected = {name: value for name, value in {"status": status, "code": code, "field": field}.items() if value}
    assert {name: problem.get(name) for name in expected} == expected, problem


class Form(dict):
    """A body that goes as a multipart form, with the bytes under `file` as its upload."""

    def encoded(self):
        return encode_multipart(BOUNDARY, self | {"file": SimpleUploadedFile("upload", self["file"])})


class Caller:
    def __init__(self, key=None, headers=None, client=None):
        self.headers = ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        self._client = client or Client()

    def with_headers(self, headers):
        return Caller(headers=self.headers | headers, client=self._client)

    def acting_for(self, handle):
        return self.with_headers({"X-On-Behalf-Of": quote(handle, safe="")})

    def send(self, method, path, body=None, content_type="application/json"):
        """The raw response. A body of bytes goes as it is."""
        if isinstance(body, Form):
            body, content_type = body.encoded(), MULTIPART_CONTENT
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body)
        return self._client.generic(method, f"/api/v1{path}", data, content_type, headers=self.headers)

    def call(self, method, path, body=None):
        response = self.send(method, path, body)
        if response.status_code >= 400:
            assert response.json()["status"] == response.status_code
            raise Refused(response.json())
        return response.json() if response.content else None

    def get(self, path, **query):
        return self.call("GET", f"{path}?{urlencode(query)}")

    def post(self, path, **body):
        return self.call("POST", path, body or None)

    def put(self, path, **body):
        return self.call("PUT", path, body)

    def patch(self, path, **body):
        return self.call("PATCH", path, body)

    def delete(self, path):
        return self.call("DELETE", path)

    def upload(self, content, purpose="release", **fields):
        return self.call("POST", "/imports", Form(purpose=purpose, file=content, **fields))

    def new_key(self, kind, **fields):
        return Caller(self.post("/keys", kind=kind, name=f"Test {kind}", **fields)["key"], client=self._client)

    def remember(self, text, purpose="release", **fields):
        return self.post("/records", purpose=purpose, text=text, **fields)

    def batch(self, *texts, **fields):
        records = [{"purpose": "release", "text": text} | fields for text in texts]
        return self.post("/records/batch", records=records)["results"]

    def reference(self, text, **fields):
        return self.remember(text, kind="reference", shared=True, **fields)

    def state(self, text, **fields):
        return self.remember(text, kind="state", shared=True, **fields)

    def say(self, text, conversation="chat-1", **fields):
        return self.remember(text, kind="message", conversation=conversation, **fields)

    def chat(self, *messages, conversation="chat-1", purpose="release", **fields):
        path = f"/conversations/{quote(conversation, safe='')}/messages"
        return self.post(path, purpose=purpose, messages=list(messages), **fields)

    def turns(self, conversation="chat-1"):
        """In the order in which they were said."""
        return self.get("/records", conversation=conversation, kind="message", limit=500)["results"][::-1]

    def read(self, record):
        return self.get(f"/records/{record['id']}")

    def clear(self, record):
        return self.post(f"/records/{record['id']}/clear")

    def restore(self, record):
        return self.post(f"/records/{record['id']}/restore")

    def erase(self, record, sources=False):
        return self.delete(f"/records/{record['id']}{'?sources=true' if sources else ''}")

    def correct(self, record, text=None, **fields):
        fields |= {"text": text} if text else {}
        return self.post(f"/records/{record['id']}/corrections", expected_version=record["version"], **fields)

    def recall(self, query=None, purpose="release", **fields):
        return self.post("/contexts", purpose=purpose, query=query, **fields)

    def summarise(self, *records, **fields):
        """Ask for a summary, run the jobs, and return it."""
        fields |= {"records": [record["id"] for record in records]} if records else {}
        job = self.post("/summaries", purpose="release", **fields)["job"]
        run_pending()
        job = self.get(f"/jobs/{job}")
        assert job["status"] == "done", job
        return self.get(f"/records/{job['record']}")
