"""The two clients. What they can do is in `wellkept.api` and `wellkept.checking`; here is only what must differ."""

from collections.abc import AsyncIterator, Iterator
from datetime import date
from typing import Any, Self, Unpack

import httpx

from wellkept.api import Id
from wellkept.checking import Checking
from wellkept.drivers import Awaiting, Blocking
from wellkept.fields import AsOfFilter, KnowledgeFilter, RecordFilter, WithholdingFilter
from wellkept.types import FactGroup, LostChange, Record, Revision, Withholding


class Client(Checking, Blocking):
    """Safe to share between threads."""

    _connect = httpx.Client

    def pages(self, path: str, **params: Any) -> Iterator[Any]:
        """Every result of a list. Pages are fetched as they are needed, and `limit` is the size of one."""
        following: dict[str, Any] | None = params
        while following is not None:
            results, following = self._run(self._page(path, following))
            yield from results

    def records(self, **filters: Unpack[RecordFilter]) -> Iterator[Record]:
        """Look through the records. To feed a model, use `recall`."""
        return self.pages("/records", **self._with_purpose(filters))

    def withholdings(self, **filters: Unpack[WithholdingFilter]) -> Iterator[Withholding]:
        """The sentences that no model is given, and why."""
        return self.pages("/withholdings", **self._with_purpose(filters))

    def lost_changes(self) -> Iterator[LostChange]:
        """The records whose newer words were lost when a backup was restored. Correct each to enter them again."""
        return self.pages("/lost-changes")

    def history(self, id: Id) -> Iterator[Revision]:
        """A record's versions, oldest first."""
        return self.pages(self._record_path(id, "/history"))

    def as_of(self, at: str | date, **filters: Unpack[AsOfFilter]) -> Iterator[Record]:
        """The person's memories as they read at a moment, or at the end of a day."""
        return self.pages("/as-of", at=at if isinstance(at, str) else at.isoformat(), **self._with_purpose(filters))

    def knowledge(self, **filters: Unpack[KnowledgeFilter]) -> Iterator[FactGroup]:
        """What is known about the person, in groups by topic or, with `by="person"`, by person."""
        return self.pages("/knowledge", **self._with_purpose(filters))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(Checking, Awaiting):
    """The same methods, awaited. Go through lists, such as `records`, with `async for`."""

    _connect = httpx.AsyncClient

    async def pages(self, path: str, **params: Any) -> AsyncIterator[Any]:
        following: dict[str, Any] | None = params
        while following is not None:
            results, following = await self._run(self._page(path, following))
            for result in results:
                yield result

    def records(self, **filters: Unpack[RecordFilter]) -> AsyncIterator[Record]:
        return self.pages("/records", **self._with_purpose(filters))

    def withholdings(self, **filters: Unpack[WithholdingFilter]) -> AsyncIterator[Withholding]:
        return self.pages("/withholdings", **self._with_purpose(filters))

    def lost_changes(self) -> AsyncIterator[LostChange]:
        return self.pages("/lost-changes")

    def history(self, id: Id) -> AsyncIterator[Revision]:
        return self.pages(self._record_path(id, "/history"))

    def as_of(self, at: str | date, **filters: Unpack[AsOfFilter]) -> AsyncIterator[Record]:
        return self.pages("/as-of", at=at if isinstance(at, str) else at.isoformat(), **self._with_purpose(filters))

    def knowledge(self, **filters: Unpack[KnowledgeFilter]) -> AsyncIterator[FactGroup]:
        return self.pages("/knowledge", **self._with_purpose(filters))

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
