"""A stand-in for the model behind the proxy, which answers whole or in a stream, in either provider's format."""

import json
import threading

from tests.support.provider import reply


def openai_events(words, call):
    deltas = [{"content": word} for word in words]
    if call:
        start = {
            "index": 0,
            "id": "call_1",
            "type": "function",
            "function": {"name": call[0], "arguments": call[1][:5]},
        }
        deltas += [{"tool_calls": [start]}, {"tool_calls": [{"index": 0, "function": {"arguments": call[1][5:]}}]}]
    choices = [[{"index": 0, "delta": {"role": "assistant"} | delta}] for delta in deltas]
    choices += [[{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}], []]
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "stub"}
    return [*(f"data: {json.dumps(chunk | {'choices': theirs})}" for theirs in choices), "data: [DONE]"]


def anthropic_events(words, call):
    blocks = [({"type": "text", "text": ""}, [{"type": "text_delta", "text": word} for word in words])]
    if call:
        pieces = [{"type": "input_json_delta", "partial_json": piece} for piece in (call[1][:5], call[1][5:])]
        blocks.append(({"type": "tool_use", "id": "call_1", "name": call[0], "input": {}}, pieces))
    events = [{"type": "message_start", "message": reply("anthropic", "", content=[], stop_reason=None)}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 3}}]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in (*events, {"type": "message_stop"})]


def will_stream(provider, *words, call=None, after=None, then=None):
    """Stream the words. After so many events it waits for `then`, or breaks off if there is none."""

    def act(http, body):
        http.send_response(200)
        http.send_header("Content-Type", "text/event-stream")
        http.end_headers()
        for count, event in enumerate(
            (anthropic_events if http.path.endswith("messages") else openai_events)(words, call)
        ):
            if count == after and not (isinstance(then, threading.Event) and then.wait(60)):
                return
            http.wfile.write(f"{event}\n\n".encode())

    provider.act = act
