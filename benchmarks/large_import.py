"""Peak memory and time to read a large generated ChatGPT export: python benchmarks/large_import.py [--megabytes N]"""

import argparse
import json
import resource
import sys
import tempfile
import time
from collections import Counter
from typing import IO, Any

from memoryapp.imports.readers.base import Reading
from memoryapp.imports.readers.read import read

TURNS = 40


def conversation(number: int) -> dict[str, Any]:
    mapping = {}
    for turn in range(TURNS):
        message = {
            "author": {"role": "assistant" if turn % 2 else "user", "name": None, "metadata": {}},
            "create_time": 1.7e9 + number * TURNS + turn,
            "content": {"content_type": "text", "parts": [f"Turn {turn} of talk {number} is about the garden. " * 20]},
            "recipient": "bio" if turn == 1 and number % 10 == 0 else "all",
            "metadata": {},
        }
        mapping[f"n{turn}"] = {"id": f"n{turn}", "parent": f"n{turn - 1}" if turn else None, "message": message}
    return {"id": f"c{number}", "title": f"Talk {number}", "mapping": mapping, "current_node": f"n{TURNS - 1}"}


def generate(file: IO[bytes], size: int) -> int:
    count = 0
    while file.tell() < size:
        file.write((b"," if count else b"[") + json.dumps(conversation(count)).encode())
        count += 1
    file.write(b"]")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryFile() as file:
        conversations = generate(file, megabytes * 10**6)
        started = time.perf_counter()
        kinds = Counter(candidate.kind for candidate in read(file, Reading(conversations=True)))
        seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{megabytes} MB, {conversations:,} conversations, entries by kind: {dict(kinds)}")
    print(f"Read in {seconds:.0f} s, with a peak of {peak / 10**6:.0f} MB")


if __name__ == "__main__":
    main()
