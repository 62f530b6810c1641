"""The clients of a fault run, and how each operation's kind and scope are drawn."""

import queue
import random
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing

from benchmarks import fault_chats as chats
from benchmarks import fault_gate as gate
from benchmarks import fault_notes as notes
from benchmarks.fault_calls import Caller, World
from benchmarks.fault_history import Operation, Place
from benchmarks.fault_peers import Peers

Act = Callable[[Caller, Operation], None]

CLIENTS = 6
TENANTS = ("mesa", "cedar")
PEOPLE = ("alice", "bob", "chen")
# Whose the large scopes are.
HOARDER = "dana"
# Every so many changes all move on to new purposes, which keeps scopes small and the old ones as evidence.
CHANGES_A_PURPOSE, CHANGES_A_BUILD = 300, 150
# Each kind's weight, and what does it.
READS: dict[str, tuple[float, Act]] = {
    "recall": (14, notes.recall),
    "recall_all": (1, notes.recall),
    "recall_chat": (1, chats.recall_chat),
    "read": (4, notes.read),
}
CHANGES: dict[str, tuple[float, Act]] = {
    "write": (22, notes.write),
    "batch": (4, notes.write),
    "derive": (8, notes.change),
    "summarise": (3, notes.change),
    "correct": (12, notes.change),
    "clear": (5, notes.change),
    "erase": (4, notes.change),
    "clear_scope": (0.4, notes.remove_scope),
    "erase_scope": (0.4, notes.remove_scope),
    "upload": (1, notes.upload),
    "accept": (2.5, notes.accept),
    "say": (3, chats.say),
    "restate": (4, chats.say),
    "proxy": (4, chats.proxy),
    "erase_chat": (0.7, chats.erase_chat),
    "report": (2, gate.report),
    "assess": (3, gate.assess),
    "act": (2, gate.act),
}
OF_THE_GATE = ("report", "assess", "act")
IN_CHATS = ("restate", "proxy")
# The chats that may be erased are apart from the proxy's, whose replies would lose in doubt what drew on them.
NEVER_IN_CHATS = ("derive", "summarise", "upload", "accept", "say", "erase_chat")
MAY_BE_SHARED = ("write", "batch", "derive", "correct", "clear", "erase")
SHARED, BESIDE_CHATS = 0.12, 0.35


def enrol(client: Caller, peers: Peers) -> None:
    """The same handles in both tenants, and for each tenant its keys, a policy and a webhook."""
    for tenant in TENANTS:
        for handle in (*PEOPLE, HOARDER):
            client.set_up(tenant, "PUT", f"/people/{handle}", {"role": "member"})
        for kind, keys in {"app": client.world.app_keys, "source": client.world.source_keys}.items():
            keys[tenant] = client.set_up(tenant, "POST", "/keys", {"kind": kind, "name": "Faults"})["key"]
        client.set_up(tenant, "PUT", f"/policies/{gate.PURPOSE}", gate.POLICY)
        webhook = {"url": f"{peers.url}/hooks/{tenant}", "events": ["record.corrected", "record.erased"]}
        peers.secrets[tenant] = client.set_up(tenant, "POST", "/webhooks", webhook)["secret"]


def perform(number: int, client: Caller) -> Operation:
    chance = client.chance = random.Random(f"{client.seed} {number}")
    mix = READS if chance.random() < client.world.recalls else CHANGES
    [kind] = chance.choices(list(mix), [weight for weight, _ in mix.values()])
    changes = int(number * (1 - client.world.recalls))
    place = Place(chance.choice(TENANTS), chance.choice(PEOPLE), f"notes{changes // CHANGES_A_PURPOSE}")
    operation = Operation(number, kind, place)
    if kind in OF_THE_GATE:
        operation.place, operation.subject = place._replace(purpose=gate.PURPOSE), f"b{changes // CHANGES_A_BUILD}"
    elif kind in IN_CHATS or (kind not in NEVER_IN_CHATS and chance.random() < BESIDE_CHATS):
        operation.place = place._replace(purpose=f"{notes.CHATS}{changes // CHANGES_A_PURPOSE}")
    elif kind in MAY_BE_SHARED and chance.random() < SHARED:
        operation.place = place.shared
    mix[kind][1](client, operation)
    return operation


def carry_out(act: Act, operation: Operation, client: Caller) -> Operation:
    act(client, operation)
    return operation


class Crowd:
    """The clients. Each takes the next piece of work as soon as it is free."""

    def __init__(self, world: World, seed: int, stack: ExitStack, size: int = CLIENTS) -> None:
        self._free: queue.SimpleQueue[Caller] = queue.SimpleQueue()
        for _ in range(size):
            self._free.put(stack.enter_context(closing(Caller(world, str(seed)))))
        self._threads = ThreadPoolExecutor(size)
        stack.callback(self._threads.shutdown, cancel_futures=True)

    def begin(self, pieces: Iterable[Callable[[Caller], Operation]]) -> list[Future[Operation]]:
        return [self._threads.submit(self._do, piece) for piece in pieces]

    def do(self, pieces: Iterable[Callable[[Caller], Operation]]) -> list[Operation]:
        return [each.result() for each in self.begin(pieces)]

    def _do(self, piece: Callable[[Caller], Operation]) -> Operation:
        client = self._free.get()
        try:
            return piece(client)
        finally:
            self._free.put(client)
