"""Trials of the limits on an imported file, and on the scope that it fills."""

import io
import json
import os
import tempfile
import zipfile
from collections.abc import Iterable
from typing import Any

from benchmarks.limit_requests import made_up_ids, prose
from benchmarks.limit_trials import Api, blocks_of, filler, limit

LIST = b"- I keep bees.\n"
# An export's web page, which is large and is never read.
PAGE = "chat.html"
SCOPE = 200_000


def read(api: Api, data: bytes) -> str:
    with api.measured():
        return api.upload([data], len(data))


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files:
            archive.writestr(name, data)
    return buffer.getvalue()


def chatgpt(*texts: str, **more: Any) -> bytes:
    """An export of one conversation, in which ChatGPT wrote each text to its memory."""
    write = {"author": {"role": "assistant"}, "recipient": "bio", "create_time": 1.7e9}
    messages = (write | {"content": {"content_type": "text", "parts": [text]}} for text in texts)
    mapping = {f"n{number}": {"message": message} for number, message in enumerate(messages)}
    return json.dumps([{"mapping": mapping, "current_node": "n0", **more}], separators=(",", ":")).encode()


def memories(texts: list[str]) -> bytes:
    conversations = (chatgpt(*texts[at : at + 100])[1:-1] for at in range(0, len(texts), 100))
    return b"[%b]" % b",".join(conversations)


@limit("Zips inside one another", "3", 3, 200, "nested too deeply")
def zip_depth(api: Api, levels: int) -> None:
    data = LIST
    for _ in range(levels):
        data = zipped([("inner", data)])
    read(api, data)


@limit("Zips inside a zip", "100", 100, 40_000, "100 zips")
def inner_zips(api: Api, count: int) -> None:
    inner = zipped([(PAGE, b"")])
    read(api, zipped([("list.txt", LIST), *((f"{number}.zip", inner) for number in range(count))]))


@limit("Files in a zip", "50,000", 50_000, 400_000, "50,000")
def members(api: Api, count: int) -> None:
    pictures = ((f"{number}.png", b"\x89PNG") for number in range(count - 1))
    read(api, zipped([("list.txt", LIST), *pictures]))


@limit("A zip, unpacked", "4 GB", 4 * 10**9, 10**12, "4 GB")
def unpacked(api: Api, size: int) -> None:
    """The larger one only claims its size."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("list.txt", LIST)
        with archive.open(PAGE, "w", force_zip64=True) as page:
            page.writelines(filler(size - len(LIST) if size <= 4 * 10**9 else 1))
        archive.getinfo(PAGE).file_size = size - len(LIST)
    read(api, buffer.getvalue())


@limit("Nesting in a file's JSON", "100 levels", 100, 5_000_000, "100 levels")
def json_depth(api: Api, levels: int) -> None:
    read(api, chatgpt("Keeps bees.", deep=None).replace(b"null", b"[" * (levels - 2) + b"]" * (levels - 2)))


@limit("A number in it", "640 digits", 640, 20_000_000, "640 digits")
def number(api: Api, digits: int) -> None:
    read(api, chatgpt("Keeps bees.", long=None).replace(b"null", b"9" * digits))


@limit("One conversation or JSON entry", "32 MB", 31_999_000, 200_000_000, "32 MB")
def entry(api: Api, size: int) -> None:
    read(api, zipped([("conversations.json", chatgpt("Keeps bees.", title="t" * size))]))


@limit("Its keys, values and brackets", "2,000,000", 1_999_900, 20_000_000, "2,000,000 pieces")
def pieces(api: Api, count: int) -> None:
    read(api, chatgpt("Keeps bees.", many=None).replace(b"null", b"[%b{}]" % (b"{}," * (count // 2))))


@limit("A line of text, or row of CSV", "1,000,000 characters", 1_000_000, 200_000_000, "1,000,000 characters")
def line(api: Api, chars: int) -> None:
    read(api, zipped([("list.txt", LIST + prose(10**6, 0).encode() * (chars // 10**6))]))


@limit("A cell of CSV", "131,072 characters", 131_072, 900_000, "131,072 characters")
def cell(api: Api, chars: int) -> None:
    read(api, f"text,date\nI keep bees.,\n{prose(chars, 0)},\n".encode())


@limit("A line of an MCP memory file", "5,000,000 characters", 4_999_000, 200_000_000, "5,000,000 characters")
def mcp_line(api: Api, size: int) -> None:
    entities = ({"type": "entity", "name": "Ana", "observations": [text]} for text in ("Keeps bees", "b" * size))
    read(api, zipped([("memory.jsonl", "\n".join(map(json.dumps, entities)).encode())]))


@limit("Lines in a file", "1,000,000", 1_000_000, 200_000_000, "1,000,000 lines")
def lines(api: Api, count: int) -> None:
    read(api, zipped([("list.txt", LIST + b"\n" * (count - 1))]))


@limit("ChatGPT's saved memories", "50,000", 50_000, 250_000, "50,000")
def saved(api: Api, count: int) -> None:
    read(api, memories([f"Keeps hive {number}." for number in range(count)]))


@limit("Their characters, in all", "10,000,000", 10**7, 10**8, "10,000,000 characters")
def saved_chars(api: Api, chars: int) -> None:
    words = prose(9_990, 0)
    read(api, memories([f"{number:09} {words}" for number in range(chars // 10_000)]))


@limit("Requests to forget, among 2,000 memories", "2,000", 2_000, 200_000, "2,000 requests")
def forgettings(api: Api, count: int) -> None:
    kept = [f"Keeps hive {number}." for number in range(2_000)]
    read(api, memories([*kept, *(f"Forget that the user keeps hive {number}." for number in range(count))]))


@limit("An imported file", "1 GB", 10**9, 10**11, "1,000,000,000 bytes")
def file(api: Api, size: int) -> None:
    if size > 10**9:
        with api.measured():
            api.upload(filler(size), size)
        return
    with tempfile.TemporaryFile() as upload:
        with zipfile.ZipFile(upload, "w") as archive:
            archive.writestr("conversations.json", chatgpt("Keeps bees."))
            with archive.open(PAGE, "w") as page:
                page.writelines(filler(size - 1_000))
        with api.measured():
            api.upload(blocks_of(upload), os.fstat(upload.fileno()).st_size)


def hives(count: int) -> bytes:
    return "".join(f"- I keep hive {number}.\n" for number in range(count)).encode()


# The next three go on in one purpose, as filling a scope takes long.
def in_full_scope(api: Api) -> list[str]:
    """The ids of the imports that are there."""
    api.purpose = "full"
    return [each["id"] for each in api.call("GET", "imports?limit=500")["results"] if each["purpose"] == "full"]


@limit("Entries in a file", "200,000", SCOPE, 249_000, "200,000 entries")
def entries(api: Api, count: int) -> None:
    if count == SCOPE:
        in_full_scope(api)
    read(api, hives(count))


@limit("A scope, filled by accepting that import", "200,000 records", SCOPE, SCOPE + 1_000, "200,000 records")
def scope(api: Api, count: int) -> None:
    [upload] = in_full_scope(api) or [api.upload([hives(SCOPE)], len(hives(SCOPE)))]
    with api.measured():
        if count == SCOPE:
            api.call("POST", f"imports/{upload}/accept")
        else:
            api.store([f"One more, number {number}." for number in range(count - SCOPE)])


@limit("Records erased at once", "200,000", SCOPE, 250_000, "at most")
def erased(api: Api, count: int) -> None:
    if count > SCOPE:
        api.attempt("POST", "records/erase", {"records": made_up_ids(count)})
    elif in_full_scope(api):
        api.attempt("POST", "scopes/full/erase")
    else:
        raise RuntimeError("This trial erases the scope that the one before it fills.")
