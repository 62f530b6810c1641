"""What a turn costs over HTTP in a long conversation, against a short one: a recall under `recent`, then a post."""

import argparse
import time
from statistics import median

from benchmarks.service import BATCH, Service, running

SHORT, LONG = 50, 5000
TARGET = 2
WARM_UP = 3
TOPICS = ("garden", "train", "invoice", "recipe", "meeting", "holiday", "bicycle")


def exchange(number: int) -> list[dict[str, str]]:
    topic = TOPICS[number % len(TOPICS)]
    return [
        {"role": "user", "content": f"Question {number}: what should I do next about the {topic}?"},
        {"role": "assistant", "content": f"Answer {number}: make a short list for the {topic}, and start at the top."},
    ]


def fill(service: Service, purpose: str, size: int) -> None:
    messages = [message for number in range(size // 2) for message in exchange(number)]
    for at in range(0, size, BATCH):
        service.call(
            "POST", "/conversations/chat/messages", {"purpose": purpose, "messages": messages[at : at + BATCH]}
        )


def turn(service: Service, purpose: str, number: int) -> float:
    """Seconds."""
    messages = exchange(number)
    request = {"purpose": purpose, "query": messages[0]["content"], "conversation": "chat", "history": "recent"}
    started = time.perf_counter()
    context = service.call("POST", "/contexts", request | {"format": "openai"})
    body = {"purpose": purpose, "messages": messages, "context": context["id"]}
    results = service.call("POST", "/conversations/chat/messages", body)["results"]
    seconds = time.perf_counter() - started
    if not context["records"] or any(result["outcome"] != "stored" for result in results):
        raise RuntimeError(f"Turn {number} recalled nothing or was not stored: {results}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keywords-only", action="store_true", help="run with no embedding model")
    arguments = parser.parse_args()
    # Each has a scope of its own, so that the short one does not pay for the long one's size.
    purposes = {"short": SHORT, "long": LONG}
    with running(**({"EMBEDDING_MODEL": "none"} if arguments.keywords_only else {})) as service:
        for purpose, size in purposes.items():
            fill(service, purpose, size)
            if not arguments.keywords_only:
                service.wait_until_indexed(purpose)
        rounds = [[turn(service, purpose, LONG + at) for purpose in purposes] for at in range(WARM_UP + 20)]
    short, long = (median(times) for times in zip(*rounds[WARM_UP:], strict=True))
    print(f"median turn: {short * 1000:.1f} ms at {SHORT} messages, {long * 1000:.1f} ms at {LONG}")
    print(f"ratio: {long / short:.2f} (target: at most {TARGET})")
    raise SystemExit(long > TARGET * short)


if __name__ == "__main__":
    main()
