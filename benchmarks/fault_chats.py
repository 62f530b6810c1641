"""A fault run's conversations, handed over or through the proxy. Some turns say a note again, with no link to it."""

from benchmarks import fault_notes as notes
from benchmarks.fault_calls import Caller, Chat, Json, bearer, new_mark, plain_id, take
from benchmarks.fault_history import Operation, Version
from benchmarks.fault_peers import reply_to

LONGEST = 8
RESTATES = 0.6


def say(client: Caller, operation: Operation) -> None:
    """Hand over an exchange, alone or after all the earlier ones. A chat with an unknown outcome ends there."""
    chat, turn = _go_on(client, operation)
    new = [turn | {"id": operation.marks[0]}, _reply(operation) | {"id": operation.marks[1]}]
    messages = [*chat.messages, *new] if client.chance.random() < 0.5 else new
    body = {"purpose": operation.place.purpose, "messages": messages, "extract": client.chance.random() < 0.3}
    if answer := client.send(operation, f"/conversations/{chat.name}/messages", body):
        operation.made = [Version(plain_id(each["record"] or "skipped"), 1) for each in answer["results"][-2:]]
        chat.records += [version.id for version in operation.made]
        _put_back(client, operation, chat, new)


def proxy(client: Caller, operation: Operation) -> None:
    """Send the whole transcript, as a chat application does. The stand-in knows the operation by the model's name."""
    place, keys = operation.place, client.world.proxy_keys
    if place.shared not in keys:
        key = {"kind": "app", "name": "Chat", "default_purpose": place.purpose, "proxy": "header"}
        keys[place.shared] = client.set_up(place.tenant, "POST", "/keys", key)["key"]
    chat, turn = _go_on(client, operation)
    reply = _reply(operation)
    body = {"model": str(operation.number), "messages": [*chat.messages, turn], "stream": client.chance.random() < 0.5}
    headers = bearer(keys[place.shared]) | {"X-Conversation-Id": chat.name}
    if client.send(operation, "/v1/chat/completions", body, headers=headers) is not None:
        _put_back(client, operation, chat, [turn, reply])


def erase_chat(client: Caller, operation: Operation) -> None:
    """Have a conversation not remembered. It is one that restates nothing, so no note goes with it."""
    if (chat := take(client.world.chats[operation.place, "say"])) is None:
        operation.kind = "say"
        say(client, operation)
        return
    operation.subject, operation.targets = chat.name, chat.records
    body = {"purpose": operation.place.purpose, "remember": False}
    client.send(operation, f"/conversations/{chat.name}", body, method="PUT")


def recall_chat(client: Caller, operation: Operation) -> None:
    if names := client.world.chat_names[operation.place]:
        operation.subject = operation.subject or client.chance.choice(names)
    else:
        operation.kind = "recall"
    notes.recall(client, operation)


def _go_on(client: Caller, operation: Operation) -> tuple[Chat, Json]:
    world, place = client.world, operation.place
    if (chat := take(world.chats[place, operation.kind])) is None:
        chat = Chat(f"chat-{operation.number}")
        world.chat_names[place].append(chat.name)
    operation.subject = chat.name
    text = f"Question {new_mark(operation)} comes next."
    restates = operation.kind == "restate" or (operation.kind == "proxy" and client.chance.random() < RESTATES)
    if restates and (note := take(world.unsaid[place])):
        operation.restates, words = note
        text += " " + client.chance.choice([words, f"Again, {words.lower()}"])
    return chat, {"role": "user", "content": text}


def _reply(operation: Operation) -> Json:
    new_mark(operation)
    return {"role": "assistant", "content": reply_to(operation.number)}


def _put_back(client: Caller, operation: Operation, chat: Chat, new: list[Json]) -> None:
    chat.messages += new
    if len(chat.messages) < LONGEST:
        client.world.chats[operation.place, operation.kind].append(chat)
