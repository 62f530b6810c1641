"""NeMo Guardrails with two more rails: one recalls, and one asks the gate before a tool runs."""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any, Self

from nemoguardrails import LLMRails, RailsConfig
from nemoguardrails.actions import action
from nemoguardrails.actions.actions import ActionResult
from nemoguardrails.colang import parse_colang_file
from nemoguardrails.llm.prompts import get_prompt
from nemoguardrails.llm.types import Task
from nemoguardrails.utils import new_event_dict

from wellkept.client import AsyncClient, Client
from wellkept.drivers import awaited
from wellkept.errors import NotAuthorized, WellkeptError
from wellkept.fields import NewContext
from wellkept.types import Action

logger = logging.getLogger(__name__)

RECALL_RAIL, GATE_RAIL = "wellkept recall", "wellkept gate"
_FLOWS = f"""
define subflow {RECALL_RAIL}
  execute wellkept_recall

define subflow {GATE_RAIL}
  execute wellkept_gate
"""
# NeMo fills these in for an action that declares them. They are not the tool's arguments.
_SUPPLIED = {"events", "context", "config", "llm_task_manager"}
# Not a Colang variable, since a model or a request to NeMo's server can set those.
_person: ContextVar[str | None] = ContextVar("wellkept_person", default=None)


@dataclass(frozen=True)
class Gate:
    """The policy that a tool runs under. `applies_to` is its subject, or reads that from the tool's arguments."""

    policy: str
    applies_to: str | Callable[[Mapping[str, Any]], str | None] | None


@contextmanager
def acting_for(handle: str) -> Iterator[None]:
    """Name the person for the calls to the rails within the block."""
    token = _person.set(handle)
    try:
        yield
    finally:
        _person.reset(token)


class WellkeptRails(LLMRails):
    """`recall` has the fields of each recall, or is False for none.

    `gates` names the tools. Of the tool calls that a model makes, one that is not named is refused, and one whose
    gate is None is let through.
    """

    def __init__(
        self,
        config: RailsConfig,
        client: Client | AsyncClient,
        *,
        recall: NewContext | bool = True,
        gates: Mapping[str, Gate | None] | None = None,
        **options: Any,
    ) -> None:
        self._wellkept, self._gates = client, dict(gates or {})
        self._recall_fields = {} if isinstance(recall, bool) else recall
        super().__init__(_with_rails(config, recalls=recall is not False, gated=gates is not None), **options)
        self.register_action(self._recall)
        self.register_action(self._gate_tool_calls)
        for name in self._gates:
            if tool := self.runtime.action_dispatcher.get_action(name):
                self.register_action(tool, name)

    def register_action(self, action: Any, name: str | None = None) -> Self:
        """Register an action, behind its gate if it has one."""
        name = name or getattr(action, "action_meta", {}).get("name") or getattr(action, "__name__", "")
        if self._gates.get(name) and getattr(action, "wellkept_rails", None) is not self:
            action = self._gated(name, action)
        super().register_action(action, name or None)
        return self

    async def generate_async(self, *args: Any, **kwargs: Any) -> Any:
        # Otherwise a misspelt name would leave the real action with no gate.
        for name in () if self.config.passthrough else self._gates:
            if not self.runtime.action_dispatcher.has_registered(name):
                raise ValueError(f"gates names {name}, but no action of that name is registered.")
        return await super().generate_async(*args, **kwargs)

    @property
    def events_history_cache(self) -> dict[str, Any]:
        """NeMo finds a chat's events by its messages alone. They hold memories, so each person has their own."""
        return self._histories.setdefault(_person.get(), {})

    @events_history_cache.setter
    def events_history_cache(self, cache: dict[str, Any]) -> None:
        self._histories = {_person.get(): cache}

    def _client(self) -> Client | AsyncClient:
        person = _person.get()
        return self._wellkept if person is None else self._wellkept.acting_for(person)

    # A system action's result stays out of the history, where a later turn would be given it again.
    @action(name="wellkept_recall", is_system_action=True)
    async def _recall(self, context: dict[str, Any]) -> ActionResult:
        said = context.get("user_message")
        if isinstance(said, list):
            said = " ".join(part["text"] for part in said if part.get("type") == "text")
        recalled = await awaited(self._client().recall, said or None, **self._recall_fields)
        # NeMo carries the chunks from turn to turn, so the last block must give way to this one.
        others = (context.get("relevant_chunks") or "").replace(context.get("wellkept_block") or "", "").strip()
        block = recalled["text"] or ""
        chunks = f"{others}\n{block}".strip()
        updates = {"relevant_chunks": chunks, "wellkept_block": block, "wellkept_context": recalled["id"]}
        return ActionResult(context_updates=updates)

    @action(name="wellkept_gate", is_system_action=True)
    async def _gate_tool_calls(self, context: dict[str, Any]) -> ActionResult:
        actions = {}
        try:
            for call in context["tool_calls"]:
                name, arguments = call["function"]["name"], call["function"]["arguments"]
                if name not in self._gates:
                    raise NotAuthorized("This tool has no gate.")
                if gate := self._gates[name]:
                    actions[call["id"]] = (await self._authorize(gate, name, arguments))["id"]
        except Exception as error:  # noqa: BLE001 (if an action raises, NeMo still hands the calls to the caller)
            return _refusal(error, new_event_dict("StartToolCallBotAction", tool_calls=[]))
        return ActionResult(context_updates={"wellkept_actions": actions})

    def _gated(self, name: str, tool: Any) -> Callable[..., Any]:
        if not (inspect.isfunction(tool) or inspect.ismethod(tool)):
            raise TypeError(f"The action {name} must be a function to have a gate.")
        gate, declared = self._gates[name], inspect.signature(tool).parameters.keys()
        assert gate is not None

        @wraps(tool)
        async def run(**given: Any) -> Any:
            supplied = declared & {*_SUPPLIED, *self.runtime.registered_action_params}
            try:
                allowed = await self._authorize(gate, name, {key: given[key] for key in given if key not in supplied})
            except WellkeptError as error:
                return _refusal(error)
            try:
                result = tool(**given)
                result = await result if inspect.isawaitable(result) else result
            except Exception as error:
                await self._report(allowed, ok=False, detail=type(error).__name__)
                raise
            await self._report(allowed, ok=True)
            return result

        run.wellkept_rails = self  # type: ignore[attr-defined]
        return run

    async def _authorize(self, gate: Gate, tool: str, arguments: Mapping[str, Any]) -> Action:
        subject = gate.applies_to(arguments) if callable(gate.applies_to) else gate.applies_to
        return await awaited(self._client().authorize, tool, arguments, policy=gate.policy, applies_to=subject)

    async def _report(self, allowed: Action, **result: Any) -> None:
        """The tool has run, so a failure to say so must not look like the tool's."""
        try:
            await awaited(self._client().report_result, allowed, **result)
        except WellkeptError as error:
            logger.warning("The result of action %s could not be reported: %s", allowed["id"], error.code)


def _refusal(error: Exception, *first: dict[str, Any]) -> ActionResult:
    """End the turn, so that no flow goes on to say that the tool ran."""
    if isinstance(error, NotAuthorized):
        reason = error.detail
    else:
        reason = "It could not be checked."
        logger.warning("The gate could not be asked, so the tool did not run: %r", error)
    events = [
        *first,
        new_event_dict("StartUtteranceBotAction", script=f"I have not done that. {reason}"),
        new_event_dict("BotIntent", intent="stop"),
    ]
    return ActionResult(return_value="refused", events=events, context_updates={"wellkept_actions": {}})


def _with_rails(config: RailsConfig, *, recalls: bool, gated: bool) -> RailsConfig:
    if config.colang_version != "1.0":
        raise ValueError("Wellkept's rails need Colang 1.0.")
    if gated and config.actions_server_url:
        raise ValueError("With actions_server_url, actions run elsewhere, where no gate would be asked.")
    config = config.model_copy(deep=True)
    config.flows += [flow | {"is_system_flow": True} for flow in parse_colang_file("wellkept.co", _FLOWS)["flows"]]
    if recalls:
        _require_chunks_in_prompt(config)
        # NeMo runs retrieval rails only with dialog rails. Without them, the last moment is after the input rails.
        (config.rails.retrieval if config.user_messages else config.rails.input).flows.append(RECALL_RAIL)
    if gated:
        config.rails.tool_output.flows.append(GATE_RAIL)
    return config


def _require_chunks_in_prompt(config: RailsConfig) -> None:
    """Refuse a configuration in which NeMo would drop what is recalled."""
    dialog = bool(config.user_messages)
    ignoring = {
        "passthrough": config.passthrough,
        "single_call": config.rails.dialog.single_call.enabled,
        "a knowledge base and no dialog rails": config.docs and not dialog,
        "parallel input rails and no dialog rails": config.rails.input.parallel and not dialog,
    }
    for cause, applies in ignoring.items():
        if applies:
            raise ValueError(f"With {cause}, NeMo cannot be given what is recalled. Change that, or pass recall=False.")
    task = Task.GENERATE_BOT_MESSAGE if dialog else Task.GENERAL
    if "relevant_chunks" not in get_prompt(config, task).model_dump_json():
        raise ValueError(f"The prompt for the task {task.value} needs {{{{ relevant_chunks }}}}, or pass recall=False.")
