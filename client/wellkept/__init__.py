"""The Python client of Wellkept. Each adapter is a module of its own, so that this one imports no framework."""

from wellkept import errors, fields, types
from wellkept.client import AsyncClient, Client
from wellkept.errors import WellkeptError
from wellkept.exchange import segment

__all__ = ["AsyncClient", "Client", "WellkeptError", "errors", "fields", "segment", "types"]
