"""Trials of the limits on a request."""

import json
import random
import uuid
from itertools import chain
from typing import Any

from benchmarks.limit_trials import Api, filler, limit

WORDS = [
    *("garden", "train", "invoice", "Friday", "kitchen", "report", "van", "meeting", "ticket", "river", "budget"),
    *("paints", "orders", "repairs", "visits", "counts", "the", "a", "with", "near", "after", "if", "not", "only"),
]
MOST = "at most"


def prose(chars: int, seed: object) -> str:
    """Sentences that differ, with the conditions and denials that the checks look for."""
    seeded = random.Random(str(seed))
    sentences = (
        f"{' '.join(seeded.choices(WORDS, k=9))} item{seeded.randrange(9999)}." for _ in range(chars // 30 + 1)
    )
    return " ".join(sentences)[:chars]


def made_up_ids(count: int) -> list[str]:
    return [str(uuid.UUID(int=number)) for number in range(count)]


def remember(api: Api, **fields: Any) -> None:
    api.attempt("POST", "records", {"purpose": api.purpose, "text": "I keep bees.", **fields})


def padded(api: Api, path: str, body: Any, size: int, headers: dict[str, str]) -> None:
    data = json.dumps(body).encode()
    with api.measured():
        api.send("POST", path, chain([data], filler(size - len(data))), headers)


@limit("A request body", "10 MB", 10**7, 10**10, "10,000,000 bytes")
def body(api: Api, size: int) -> None:
    records = [{"purpose": api.purpose, "text": prose(32_000, number)} for number in range(310)]
    padded(api, "/api/v1/records/batch", {"records": records}, size, {"Content-Length": str(size)})


@limit("The same, sent in chunks", "10 MB", 10**7, 10**10, "10,000,000 bytes")
def chunks(api: Api, size: int) -> None:
    padded(api, "/api/v1/records", {"purpose": api.purpose, "text": "I keep bees."}, size, {})


@limit("The same, to `/mcp`", "10 MB", 10**7, 10**10, "too large")
def mcp_body(api: Api, size: int) -> None:
    key = api.call("POST", "keys", {"kind": "agent", "name": "Limits", "default_purpose": api.purpose})["key"]
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
    api.call("POST", "/mcp", call, **headers)
    padded(api, "/mcp", call, size, headers | {"Content-Length": str(size)})


@limit("Nesting in a body", "32 levels", 32, 1_000_000, "nested")
def nesting(api: Api, levels: int) -> None:
    start = json.dumps({"purpose": api.purpose, "text": "I keep bees."})[:-1]
    api.attempt("POST", "records", f'{start}, "value": {"[" * levels}{"]" * levels}}}'.encode())


@limit("Unknown fields in a body", "None is taken", 0, 800_000, "not known")
def unknown_fields(api: Api, count: int) -> None:
    remember(api, **dict.fromkeys((f"f{number}" for number in range(count)), 0))


@limit("A text, quote or query", "32,000 characters", 32_000, 9_000_000, MOST)
def text(api: Api, chars: int) -> None:
    words = prose(chars, 0)
    remember(api, text=words)
    api.attempt("POST", "contexts", {"purpose": api.purpose, "query": words})


@limit("A `value` or `metadata`, as JSON", "32,000 characters", 32_000, 13_000_000, "32000 characters")
def value(api: Api, chars: int) -> None:
    remember(api, value=[[]] * (chars // 4))


@limit("A name, key, tag or subject", "255 characters", 255, 9_000_000, MOST)
def name(api: Api, chars: int) -> None:
    remember(api, key="k" * chars, applies_to="s" * min(chars, 255))


@limit("An `Idempotency-Key`", "255 characters", 255, 50_000, "255 characters")
def idempotency_key(api: Api, chars: int) -> None:
    api.attempt("POST", "records", {"purpose": api.purpose, "text": "Bees."}, **{"Idempotency-Key": "k" * chars})


@limit("A qualification, reason or `source.ref`", "2,000 characters", 2_000, 9_000_000, MOST)
def note(api: Api, chars: int) -> None:
    remember(api, qualifications=[prose(chars, 0)])


@limit("Tags, readers or qualifications", "100", 100, 900_000, MOST)
def tags(api: Api, count: int) -> None:
    remember(api, tags=[f"t{number}" for number in range(count)])


@limit("A batch", "1,000 records", 1_000, 500_000, MOST)
def batch(api: Api, count: int) -> None:
    purpose = {"purpose": api.purpose} if count <= 1_000 else {}
    api.attempt("POST", "records/batch", {"records": [{"text": str(number), **purpose} for number in range(count)]})


@limit("Proposals decided at once", "1,000", 1_000, 200_000, MOST)
def proposals(api: Api, count: int) -> None:
    made = api.store([f"Visit {number} is confirmed." for number in range(min(count, 1_000))], origin="model")
    api.attempt("POST", "proposals/approve", {"proposals": [each["proposal"] for each in made] * (count // len(made))})


@limit("`depends_on`, for a model's summary of the longest texts", "100 parents", 100, 100_000, MOST)
def parents(api: Api, count: int) -> None:
    made = api.store([prose(32_000, number) for number in range(100)])
    pins = [{"id": each["id"], "version": 1} for each in made] * (count // len(made))
    words = " ".join(each["text"][:319] for each in made)
    remember(api, kind="summary", origin="model", text=words, depends_on=pins)


@limit("Messages in a request", "10,000", 10_000, 250_000, MOST)
def transcript(api: Api, count: int) -> None:
    turns = [{"role": ("user", "assistant")[number % 2], "content": f"T{number}"} for number in range(count)]
    api.attempt("POST", "conversations/long/messages", {"purpose": api.purpose, "messages": turns})


@limit("A summary's sources", "10,000", 10_000, 200_000, MOST)
def summary(api: Api, count: int) -> None:
    texts = [prose(80, number) for number in range(count)] if count <= 10_000 else []
    ids = [each["id"] for each in api.store(texts)] or made_up_ids(count)
    with api.measured():
        job = api.call("POST", "summaries", {"purpose": api.purpose, "records": ids, "max_tokens": 8_000})["job"]
        api.await_end(f"jobs/{job}", "done")


@limit("A summary's `max_tokens`", "8,000", 8_000, 10**18, "8000")
def summary_tokens(api: Api, tokens: int) -> None:
    ids = [each["id"] for each in api.store([prose(32_000, number) for number in range(3)])]
    with api.measured():
        job = api.call("POST", "summaries", {"purpose": api.purpose, "records": ids, "max_tokens": tokens})["job"]
        api.await_end(f"jobs/{job}", "done")


@limit("A page, or a recall's `limit`, `preferences` or `required`", "500", 500, 10**18, "500")
def page(api: Api, count: int) -> None:
    api.store([prose(32_000, number) for number in range(min(count, 500) if count <= 500 else 1)], batch=250)
    api.attempt("GET", f"records?purpose={api.purpose}&limit={count}")
    api.attempt("POST", "contexts", {"purpose": api.purpose, "query": "garden", "limit": count})


@limit("A policy's rules, or its tools", "100", 100, 200_000, MOST)
def policy(api: Api, count: int) -> None:
    rules = [{"key": f"k{number}", "equals": 1} for number in range(count)]
    api.attempt("PUT", f"policies/{api.purpose}", {"purpose": api.purpose, "instructions": "Judge.", "rules": rules})


@limit("A tenant's webhooks", "20", 20, 1_000, MOST)
def webhooks(api: Api, count: int) -> None:
    """They name the service's own address, and are deleted before the event that they wait for."""
    hook = {"url": f"http://127.0.0.1:{api.port}/healthz", "events": ["record.erased"]}
    try:
        with api.measured():
            for _ in range(count):
                api.call("POST", "webhooks", hook)
    finally:
        for each in api.call("GET", "webhooks")["results"]:
            api.call("DELETE", f"webhooks/{each['id']}")


def as_mem0(api: Api, path: str, body: Any) -> None:
    key = api.call("POST", "keys", {"kind": "app", "name": "Limits", "default_purpose": api.purpose})["key"]
    api.attempt("POST", path, body, Authorization=f"Token {key}")


@limit("mem0: messages in an `add`, or memories in a batch", "1,000", 1_000, 250_000, MOST)
def mem0_add(api: Api, count: int) -> None:
    messages = [{"role": "user", "content": f"T{number}"} for number in range(count)]
    as_mem0(api, "/v3/memories/add/", {"user_id": "guest", "infer": False, "messages": messages})


@limit("mem0: conditions in a filter, or values in one list", "100", 100, 250_000, MOST)
def mem0_filter(api: Api, count: int) -> None:
    runs = [{"run_id": f"r{number}"} for number in range(count - 1)]
    as_mem0(api, "/v3/memories/search/", {"query": "bees", "filters": {"user_id": "guest", "OR": runs}})


def put_manual(api: Api, sections: int, chars: int, edition: str) -> None:
    lines = (f"# {number}\n{prose(chars, (edition, number)) if chars else edition}\n" for number in range(sections))
    api.attempt("PUT", "documents/manual", {"purpose": api.purpose, "text": "".join(lines)})


@limit("A document, put in and then changed throughout", "10 MB", 9_900_000, 30_000_000, "10,000,000 bytes")
def document(api: Api, size: int) -> None:
    for edition in "ab":
        put_manual(api, size // 1_010, 1_000, edition)


@limit("Its sections, likewise", "50,000", 50_000, 700_000, "50,000 sections")
def sections(api: Api, count: int) -> None:
    for edition in "ab":
        put_manual(api, count, 180 if count <= 50_000 else 0, edition)
