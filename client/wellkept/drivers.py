"""The two ways to run a plan, and the descriptor that makes one plan a method of both clients."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import update_wrapper, wraps
from inspect import iscoroutinefunction
from time import sleep
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import httpx

from wellkept.exchange import Outcome, Plan

P = ParamSpec("P")
T = TypeVar("T")


class Blocking:
    _http: httpx.Client

    def _run(self, plan: Plan[T]) -> T:
        outcome: Outcome
        try:
            step = next(plan)
            while True:
                sleep(step.wait)
                try:
                    outcome = self._http.send(step.request)
                except httpx.RequestError as error:
                    outcome = error
                step = plan.send(outcome)
        except StopIteration as finished:
            return finished.value


class Awaiting:
    _http: httpx.AsyncClient

    async def _run(self, plan: Plan[T]) -> T:
        outcome: Outcome
        try:
            step = next(plan)
            while True:
                await asyncio.sleep(step.wait)
                try:
                    outcome = await self._http.send(step.request)
                except httpx.RequestError as error:
                    outcome = error
                step = plan.send(outcome)
        except StopIteration as finished:
            return finished.value


async def awaited(method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a method of either client without blocking the event loop."""
    if iscoroutinefunction(method):
        return await method(*args, **kwargs)
    return await asyncio.to_thread(method, *args, **kwargs)


class operation(Generic[P, T]):
    """Turns a method that returns a plan into one that returns its result, or on an async client a coroutine."""

    def __init__(self, planner: Callable[Concatenate[Any, P], Plan[T]]) -> None:
        self._planner = planner
        update_wrapper(self, planner)  # type: ignore[arg-type]

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...

    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...

    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self
        planner = self._planner.__get__(client)

        def blocking(*args: Any, **kwargs: Any) -> Any:
            return client._run(planner(*args, **kwargs))

        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            return await blocking(*args, **kwargs)

        return wraps(planner)(awaiting if isinstance(client, Awaiting) else blocking)
