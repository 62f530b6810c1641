"""The parts of a message, in the shapes that the SDKs give them. A part of any other shape is refused."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic.alias_generators import to_snake

from memoryapp.records import prompt
from memoryapp.records.turns import ATTACHMENT, NO_ID, Call, Json, Turn, read_call, storable_text

NO_RESULT = "(no output)"


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


# A part's kind is its `type` or `block_type`, with underscores for hyphens.
TEXTS = _kinds("text input_text output_text refusal")
ATTACHMENTS = _kinds("""
    image image_url input_image image_data image_file_id image_generation_call computer_screenshot
    audio input_audio output_audio audio_url video video_url media
    file input_file file_data file_url file_id document text_plain pdf_url mdx_url container_upload
    search_result citable
""")
CALLS = _kinds("""
    tool_use tool_call invalid_tool_call function_call custom_tool_call mcp_tool_use
    computer_call shell_call local_shell_call apply_patch_call
""")
RESULTS = _kinds("""
    tool_result function_response function_call_output custom_tool_call_output mcp_tool_result
    computer_call_output shell_call_output local_shell_call_output apply_patch_call_output
""")
# What nobody said: thinking, sources, markers, and the steps of the tools that a provider runs for itself.
UNSPOKEN = _kinds("""
    thinking redacted_thinking reasoning compaction compaction_trigger
    citation source source_url source_document cache cache_point fallback configuration_update
    tool_approval_request tool_approval_response mcp_approval_request mcp_approval_response
    mcp_list_tools mcp_tool_listing additional_tools tool_addition tool_removal
    server_tool_use server_tool_call server_tool_result advisor_tool_result web_search_tool_result web_fetch_tool_result
    code_execution_tool_result bash_code_execution_tool_result text_editor_code_execution_tool_result
    tool_search_tool_result web_search_call file_search_call code_interpreter_call tool_search_call tool_search_output
    executable_code code_execution_result
""")
# Gemini's and Bedrock's parts have no type. The first of these fields that one has gives its kind.
KIND_BY_FIELD = {
    **dict.fromkeys(("thought", "reasoning_content"), "reasoning"),
    **dict.fromkeys(("text", "audio_transcription"), "text"),
    **dict.fromkeys(("inline_data", "file_data", "image", "document", "video", "audio", "search_result"), "file"),
    **dict.fromkeys(("function_call", "tool_use"), "tool_use"),
    **dict.fromkeys(("function_response", "tool_result"), "tool_result"),
    **dict.fromkeys(("tool_call", "tool_response", "executable_code", "code_execution_result"), "server_tool_use"),
    **dict.fromkeys(("cache_point", "tool_addition", "tool_removal", "thought_signature"), "cache_point"),
    "citations_content": "citations_content",
    "guard_content": "guard_content",
}


class NotUnderstood(ValueError):
    """Says which shape could not be read, and repeats none of what was said."""


@dataclass(frozen=True)
class Words:
    text: str
    cited: bool = False


@dataclass(frozen=True)
class Step:
    """The start of a model's next step, in a message that holds several."""


# A turn here is a tool's result.
Piece = Words | Call | Turn | Step


def fields_of(given: Any) -> Json:
    """Return an object's fields in one spelling, less the null ones, which an SDK's dump is full of."""
    items = given.items() if isinstance(given, dict) else ()
    return {name if name.islower() else to_snake(name[:64]): value for name, value in items if value is not None}


def first(fields: Json, *names: str) -> Any:
    return next((fields[name] for name in names if name in fields), None)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def named(*names: Any) -> str:
    """List the names of types or fields for a refusal. What is not shaped like a name may be someone's words."""
    plain = [name if isinstance(name, str) and re.fullmatch(r"[\w.-]{1,64}", name) else "?" for name in names[:10]]
    return ", ".join(f'"{name}"' for name in plain)


def kind_of(part: Any) -> tuple[str | None, Json]:
    """Return a part's kind, and the fields that hold its content."""
    if isinstance(part, str):
        return "text", {"text": part}
    fields = fields_of(part)
    if isinstance(kind := first(fields, "type", "block_type"), str):
        if kind == "tool-invocation":
            return "tool_run", fields_of(fields.get("tool_invocation"))
        if kind in ("dynamic-tool", "mcp_call") or (kind.startswith("tool-") and "state" in fields):
            return "tool_run", {"name": kind.removeprefix("tool-")} | fields
        return "source" if kind.startswith("data-") else kind.replace("-", "_"), fields
    for name, kind in KIND_BY_FIELD.items():
        if fields.get(name, False) is not False:
            return kind, fields_of(fields[name]) if isinstance(fields[name], dict) else fields
    return None, fields


def pieces_in(part: Any) -> list[Piece]:
    kind, fields = kind_of(part)
    text = first(fields, "text", "refusal") if kind in TEXTS else fields.get("transcript")
    if isinstance(text, str) and (kind in TEXTS or kind in ATTACHMENTS):
        return [Words(text, cited=bool(first(fields, "citations", "annotations")))]
    if kind in ATTACHMENTS:
        return [Words(ATTACHMENT)]
    if kind in CALLS:
        return [call_in(fields)]
    if kind in RESULTS:
        return [_result_in(fields)]
    if kind in UNSPOKEN:
        return []
    match kind:
        case "step_start":
            return [Step()]
        case "tool_run":
            return _run_in(fields)
        case "guard_content":
            return pieces_in(fields)
        case "citations_content":
            return [Words(text_of(_words_in(listed(fields.get("content")))), cited=True)]
    if not isinstance(part, dict):
        raise NotUnderstood("A part of a message must be text or an object")
    given = first(fields_of(part), "type", "block_type")
    shape = f"of the type {named(given)}" if given else f"with the fields {named(*fields_of(part)) or 'empty'}"
    raise NotUnderstood(f"A part {shape} is not understood" + (": its text is missing" if kind in TEXTS else ""))


def _words_in(parts: list[Any]) -> list[Words]:
    return [piece for part in parts for piece in pieces_in(part) if isinstance(piece, Words)]


def _call_id(fields: Json) -> str:
    return storable_text(first(fields, "tool_call_id", "tool_use_id", "call_id", "id") or NO_ID)[:255]


def call_in(given: Any) -> Call:
    fields = fields_of(given)
    tool = fields_of(first(fields, "function", "custom")) or fields
    # OpenAI's built-in tools have an action, and no name but their type.
    action = first(fields, "action", "actions", "operation")
    if not (name := first(tool, "tool_name", "name") or (action and fields.get("type"))):
        raise NotUnderstood("A tool call that names no tool is not understood")
    arguments = first(tool, "arguments", "input", "args", "tool_kwargs")
    return read_call({"id": _call_id(fields), "name": name, "arguments": arguments or action or {}})


def _run_in(fields: Json) -> list[Piece]:
    """Read a part that holds a call and, once the tool has run, its result."""
    outcome = first(fields, "output", "result", "error_text", "error")
    ended = outcome is not None or fields.get("state") in ("result", "output-available", "output-denied")
    return [call_in(fields), *([result(_call_id(fields), _data(outcome))] if ended else [])]


def _result_in(fields: Json) -> Turn:
    if "response" in fields or "result" in fields:
        return result(_call_id(fields), _data(first(fields, "response", "result")))
    return result(_call_id(fields), output_text(first(fields, "output", "content")))


def result(call_id: Any, text: str) -> Turn:
    return Turn("tool", text or NO_RESULT, answers=storable_text(call_id or NO_ID)[:255])


def output_text(output: Any) -> str:
    """Return what a tool gave. It may give anything, so what is no text or attachment is kept as JSON."""
    kind, fields = kind_of(output)
    if kind in ("text", "json", "error_text", "error_json", "content") and "value" in fields:
        return output_text(fields["value"]) if kind == "content" else _data(fields["value"])
    words = [_output_words(part) for part in listed(output)]
    if not any(words):
        return "" if output == [] else _data(output)
    return text_of([read or Words(_data(part)) for read, part in zip(words, listed(output), strict=True)])


def _output_words(part: Any) -> Words | None:
    kind, fields = kind_of(part)
    outer = fields_of(part)
    if len(outer) > 1 and not first(outer, "type", "block_type"):
        return None
    if list(outer) == ["json"]:
        return Words(_data(outer["json"]))
    if kind in TEXTS and isinstance(fields.get("text"), str):
        return Words(fields["text"])
    return Words(ATTACHMENT) if kind in ATTACHMENTS and not fields.get("content") else None


def _data(value: Any) -> str:
    return "" if value is None else storable_text(_without_blocks(value)).strip()


def _without_blocks(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_blocks(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without_blocks(inner) for inner in value]
    return prompt.without_blocks(value) if isinstance(value, str) else value


def text_of(words: list[Words]) -> str:
    """Join the words, less any context's block: a copy of one in a turn would escape every correction."""
    said = [part for part in words if part.text]
    joined = "".join(
        part.text if index == 0 or _runs_on(said[index - 1], part) else f"\n{part.text}"
        for index, part in enumerate(said)
    )
    return _data(joined)


def _runs_on(before: Words, after: Words) -> bool:
    """Tell whether two parts are one text that was cut, as providers cut a sentence around each citation."""
    if ATTACHMENT in (before.text, after.text):
        return False
    end, start = before.text[-1], after.text[0]
    if end.isspace() or start.isspace() or start in ",.;:!?)、。，":
        return True
    return (before.cited or after.cited) and end not in ".!?"
