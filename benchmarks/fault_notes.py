"""A fault run's operations on notes. Clients act on what they have been told, which the others keep outdating."""

from collections.abc import Sequence

from benchmarks.fault_calls import Caller, Json, new_mark, plain_id, take, version_of
from benchmarks.fault_history import MARK, Entry, Operation, Place, Version

# None is a subject on which a turn's sentence is taken for a lasting fact, and drawn out as a memory.
TOPICS = ("garden", "train", "window", "kitchen", "ladder", "harbour", "lecture", "parcel")
# The purposes that hold chats begin with this. Nothing in them rests on anything else.
CHATS = "chats"


def recall(client: Caller, operation: Operation) -> None:
    place = operation.place
    asked: Json = {"limit": 500}
    if operation.kind == "recall":
        asked = {"query": client.chance.choice(TOPICS)}
    elif operation.kind == "recall_chat":
        asked = {"limit": 0, "conversation": operation.subject, "history": "full"}
    if not (context := client.send(operation, "/contexts", {"purpose": place.purpose, **asked}, repeatable=True)):
        return
    for record in context["records"]:
        operation.entries.append(entry := _entry(record))
        if record["kind"] != "message":
            client.world.known[place.shared if record["shared"] else place][entry.version.id] = entry
    operation.block = MARK.findall(context["text"])
    operation.omitted = [plain_id(each["id"]) for each in context["omitted"]]


def read(client: Caller, operation: Operation) -> None:
    """Ask for one note by its id, whether or not it has been removed."""
    if not (written := client.world.written[operation.place]):
        operation.kind = "recall"
        recall(client, operation)
        return
    operation.targets = [client.chance.choice(written)]
    if record := client.send(operation, f"/records/{operation.targets[0]}", method="GET", repeatable=True):
        operation.verdict = record["status"]
        operation.entries = [_entry(record)] if record["status"] == "active" else []


def _entry(record: Json) -> Entry:
    # A reply outlives a change to what it was given, and loses only the sentences that draw on that.
    parents = () if record["kind"] == "message" else tuple(map(version_of, record["depends_on"]))
    return Entry(version_of(record), tuple(MARK.findall(record["text"])), parents, summary=record["kind"] == "summary")


def write(client: Caller, operation: Operation, parents: Sequence[Entry] = (), count: int = 0) -> None:
    place, batch = operation.place, operation.kind == "batch"
    # An episode has no twins, so one that was written twice shows.
    kind = "reference" if place.owner is None else "inference" if parents else "episode"
    fixed = {"purpose": place.purpose, "shared": place.owner is None, "kind": kind}
    count = count or (client.chance.randint(2, 5) if batch else 1)
    records = [fixed | _content(client, operation, parents) for _ in range(count)]
    path, body = ("/records/batch", {"records": records}) if batch else ("/records", records[0])
    if answer := client.send(operation, path, body):
        # A replay shows today's version, which may be a later one.
        made = [Version(plain_id(each["id"]), 1) for each in (answer["results"] if batch else [answer])]
        _note(client, operation, made)
        client.world.written[place] += [version.id for version in made]
        if place.purpose.startswith(CHATS):
            client.world.unsaid[place] += zip(operation.marks, (each["text"] for each in records), strict=True)
    else:
        _forget(client, place, parents)


def change(client: Caller, operation: Operation) -> None:
    """Derive, summarise, correct, clear or erase. In a scope with no note yet, write one."""
    own = list(client.world.known[operation.place].values())
    if not (written := [entry for entry in own if not entry.summary]):
        operation.kind = "write"
        write(client, operation)
    elif operation.kind == "derive":
        write(client, operation, _sources(client, operation.place))
    elif operation.kind == "summarise":
        _summarise(client, operation, _sources(client, operation.place))
    elif operation.kind == "correct":
        _correct(client, operation, client.chance.choice(written))
    else:
        remove(client, operation, _some(client, own, client.chance.choice([1, 1, 3])))


def remove(client: Caller, operation: Operation, targets: Sequence[Entry]) -> None:
    operation.targets = [target.version.id for target in targets]
    client.send(operation, f"/records/{operation.kind}", {"records": operation.targets})
    _forget(client, operation.place, targets)


def remove_scope(client: Caller, operation: Operation) -> None:
    place = operation.place
    if client.send(operation, f"/scopes/{place.purpose}/{operation.kind.partition('_')[0]}", {}):
        client.world.known[place].clear()


def upload(client: Caller, operation: Operation) -> None:
    """Its marks become those of the operation that accepts it: until then they must be nowhere."""
    marks = [f"m{operation.number}x{index}" for index in range(client.chance.randint(2, 6))]
    lines = "".join(f"- {_words(client, mark)}\n" for mark in marks)
    form = (
        f'--part\r\nContent-Disposition: form-data; name="purpose"\r\n\r\n{operation.place.purpose}\r\n'
        f'--part\r\nContent-Disposition: form-data; name="file"; filename="notes.md"\r\n\r\n{lines}\r\n--part--\r\n'
    )
    headers = {"Content-Type": "multipart/form-data; boundary=part"}
    if answer := client.send(operation, "/imports", form.encode(), headers=headers):
        operation.result = answer["id"]
        client.world.uploads.append((operation, marks))


def accept(client: Caller, operation: Operation) -> None:
    """Ask how the oldest upload stands or, if it was found ready, accept it."""
    if (waiting := take(client.world.uploads)) is None:
        operation.kind = "upload"
        upload(client, operation)
        return
    earlier, marks = waiting
    operation.place, operation.result, operation.follows = earlier.place, earlier.result, earlier.number
    if earlier.verdict == "ready":
        operation.marks = marks
        client.send(operation, f"/imports/{earlier.result}/accept", {})
        return
    operation.kind = "poll"
    if answer := client.send(operation, f"/imports/{earlier.result}", method="GET", repeatable=True):
        operation.verdict = answer["status"]
    if operation.verdict == "ready":
        client.world.uploads.insert(0, (operation, marks))
    elif operation.verdict == "reading":
        client.world.uploads.append(waiting)


def _some(client: Caller, entries: list[Entry], most: int) -> list[Entry]:
    return client.chance.sample(entries, min(most, len(entries)))


def _sources(client: Caller, place: Place) -> list[Entry]:
    within_reach = client.world.known[place.shared] | client.world.known[place]
    return _some(client, list(within_reach.values()), client.chance.randint(1, 3))


def _words(client: Caller, mark: str) -> str:
    """No two notes share a mark: one that quoted another's would restate it, and go with it."""
    return f"The {client.chance.choice(TOPICS)} has {mark}."


def _content(client: Caller, operation: Operation, parents: Sequence[Entry]) -> Json:
    operation.parents = [parent.version for parent in parents]
    pins = [{"id": version.id, "version": version.number} for version in operation.parents]
    return {"text": _words(client, new_mark(operation)), "origin": "person", "depends_on": pins}


def _correct(client: Caller, operation: Operation, target: Entry) -> None:
    record, version = target.version
    operation.targets = [record]
    rests = client.chance.random() < 0.3 and not operation.place.purpose.startswith(CHATS)
    others = _sources(client, operation.place) if rests else []
    body = _content(client, operation, [each for each in others if each.version.id != record])
    if client.send(operation, f"/records/{record}/corrections", body | {"expected_version": version}):
        _note(client, operation, [Version(record, version + 1)])
    else:
        _forget(client, operation.place, [target])


def _summarise(client: Caller, operation: Operation, sources: Sequence[Entry]) -> None:
    operation.targets = [source.version.id for source in sources]
    body = {"purpose": operation.place.purpose, "records": operation.targets}
    if answer := client.send(operation, "/summaries", body):
        operation.job = plain_id(answer["job"])
    else:
        _forget(client, operation.place, sources)


def _note(client: Caller, operation: Operation, made: list[Version]) -> None:
    operation.made = made
    for version, mark in zip(made, operation.marks, strict=True):
        client.world.known[operation.place][version.id] = Entry(version, (mark,))


def _forget(client: Caller, place: Place, entries: Sequence[Entry]) -> None:
    """A later recall brings back those that still stand."""
    for entry in entries:
        client.world.known[place].pop(entry.version.id, None)
