"""Reading a message, as any common SDK gives it, into turns."""

from dataclasses import replace
from typing import Any

from memoryapp.conversations import parts
from memoryapp.conversations.parts import NotUnderstood, Piece, Step, Words, fields_of, first, listed, named
from memoryapp.records.turns import ATTACHMENT, ONLY_CALLS, Call, Json, Turn, storable_text

ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
# A message with no content may have these. Any other field could be holding its words.
BESIDE_CONTENT = {"id", "at", "role", "type", "name", "status", "thinking", "reasoning", "reasoning_content"}
BESIDE_CONTENT |= {"tool_call_id", "tool_name"}


def turns_in(raw: Json) -> list[Turn]:
    """Return a message's turns, or raise NotUnderstood. Instructions and thinking have none.

    A tool's result is a turn of its own, whoever's message holds it, and so never the person's words.
    """
    message, role = fields_of(unwrapped(raw)), role_of(raw)
    try:
        pieces = [] if role == "system" else _pieces(message, role)
    except RecursionError:
        raise NotUnderstood("This message is nested too deeply") from None
    name = message.get("name") or fields_of(message.get("additional_kwargs")).get("name")
    speaker = " ".join(storable_text(name).split()) if isinstance(name, str) and not _is_item(message) else ""
    turns = _reply(pieces) if role == "assistant" else _given(pieces, role)
    return [turn if turn.role == "tool" else replace(turn, speaker=speaker or None) for turn in turns]


def unwrapped(raw: Json) -> Json:
    """Take a message out of the envelope of LangChain's `dumpd` or `message_to_dict`."""
    if raw.get("lc") and isinstance(inner := raw.get("kwargs"), dict):
        envelope = {"type": (listed(raw.get("id")) or [None])[-1]}
    elif "type" in raw and "content" not in raw and isinstance(inner := raw.get("data"), dict):
        envelope = {"type": raw["type"]}
    else:
        return raw
    # What a caller added beside the envelope, such as a time or an id of its own, stands.
    return envelope | inner | {name: raw[name] for name in ("id", "at") if isinstance(raw.get(name), str)}


def role_of(raw: Json) -> str:
    """Return user, assistant, tool or system."""
    message = fields_of(unwrapped(raw))
    if "role" in message:
        if role := ROLES.get(str(message["role"]).lower()):
            return role
        raise NotUnderstood(f"This role is not understood. Use one of {', '.join(ROLES)}")
    kind = message.get("type")
    if kind is None and "parts" in message:
        # Gemini's default.
        return ROLES.get(str(message.get("author")).lower(), "user")
    if not isinstance(kind, str):
        raise NotUnderstood("Give the message a role")
    if role := ROLES.get(kind.lower().removesuffix("chunk").removesuffix("message")):
        return role
    if _is_item(message):
        return "assistant"
    raise NotUnderstood(f"A message of the type {named(kind)}, with no role, is not understood")


def _is_item(message: Json) -> bool:
    """Tell whether this is an item of OpenAI's Responses API that is no message, but a part standing alone."""
    kind = message.get("type")
    alone = (*parts.CALLS, *parts.RESULTS, *parts.UNSPOKEN, "mcp_call", "image_generation_call")
    return "role" not in message and kind in alone


def _pieces(message: Json, role: str) -> list[Piece]:
    if _is_item(message):
        return parts.pieces_in(message)
    # Vercel's older messages have their words under both `parts` and `content`.
    content = message.get("parts") or message.get("blocks") or first(message, "content", "parts", "blocks")
    extra = fields_of(message.get("additional_kwargs"))
    if role == "tool" and not any(_is_about_a_call(part) for part in listed(content)):
        pieces: list[Piece] = [parts.result(first(extra | message, "tool_call_id"), parts.output_text(content))]
    else:
        pieces = [piece for part in listed(content) for piece in parts.pieces_in(part)]
        pieces = _with_calls(pieces, message, extra) + _beside(extra | message, pieces)
    unknown = [name for name, value in message.items() if value and name not in BESIDE_CONTENT]
    said = any(not isinstance(piece, Words) or piece.text for piece in pieces)
    elsewhere = not said and any(
        isinstance(message[name], str) for name in unknown if name in ("text", "message", "body")
    )
    if elsewhere or (content is None and unknown and (role == "tool" or not pieces)):
        raise NotUnderstood(f"A message with {named(*unknown)} and no content, parts or blocks is not understood")
    return pieces


def _is_about_a_call(part: Any) -> bool:
    return parts.kind_of(part)[0] in (*parts.RESULTS, "tool_approval_response")


def _with_calls(pieces: list[Piece], message: Json, extra: Json) -> list[Piece]:
    """Add the calls that a message lists in its fields. Frameworks give one call in several places."""
    calls = _calls_in(message)
    if not calls and not any(isinstance(piece, dict) for piece in pieces):
        runs = [{"type": "tool-invocation", "tool_invocation": run} for run in listed(message.get("tool_invocations"))]
        return [*pieces, *_calls_in(extra), *(piece for run in runs for piece in parts.pieces_in(run))]
    ids = {call["id"] for call in calls}
    return [*(piece for piece in pieces if not (isinstance(piece, dict) and piece["id"] in ids)), *calls]


def _calls_in(fields: Json) -> list[Call]:
    given = [*listed(fields.get("tool_calls")), *listed(fields.get("invalid_tool_calls"))]
    return [parts.call_in(call) for call in given or listed(fields.get("function_call"))]


def _beside(fields: Json, pieces: list[Piece]) -> list[Piece]:
    """Return what a message holds outside its content: a refusal, the words of its audio, and pictures."""
    spoken = fields.get("refusal") or fields_of(fields.get("audio")).get("transcript")
    silent = not any(isinstance(piece, Words) and piece.text for piece in pieces)
    attached = listed(first(fields, "images", "experimental_attachments"))
    return [*([Words(spoken)] if silent and isinstance(spoken, str) else []), *(Words(ATTACHMENT) for _ in attached)]


def _given(pieces: list[Piece], role: str) -> list[Turn]:
    """Return the turns of a user's or a tool's message: the results first, since they follow their calls."""
    if any(isinstance(piece, dict) for piece in pieces):
        raise NotUnderstood("A tool call is understood only in an assistant's message")
    text = parts.text_of([piece for piece in pieces if isinstance(piece, Words)])
    return [*(piece for piece in pieces if isinstance(piece, Turn)), *([Turn(role, text)] if text else [])]


def _reply(pieces: list[Piece]) -> list[Turn]:
    """Return the turns of an assistant's message: for each step, its words and calls, and then their results."""
    steps: list[list[Piece]] = [[]]
    answered = False
    for piece in pieces:
        if isinstance(piece, Step) or (answered and isinstance(piece, Words)):
            steps.append([])
            answered = False
        steps[-1].append(piece)
        answered |= isinstance(piece, Turn)
    turns = []
    for step in steps:
        text = parts.text_of([piece for piece in step if isinstance(piece, Words)])
        calls = [piece for piece in step if isinstance(piece, dict)]
        turns += [Turn("assistant", text or ONLY_CALLS, calls)] if text or calls else []
        turns += [piece for piece in step if isinstance(piece, Turn)]
    return turns
