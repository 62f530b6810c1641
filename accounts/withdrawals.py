"""Who is told, in the transaction that does it, when access is withdrawn. The apps above this one add themselves."""

from collections.abc import Callable, Collection
from datetime import datetime
from uuid import UUID

from accounts.models import Person

# Each is given the tenant and the ids of the keys.
ON_KEYS_REVOKED: list[Callable[[UUID, Collection[UUID], datetime], None]] = []
# Each is given someone whom an admin has just deactivated, or activated again.
ON_ACTIVE_SET: list[Callable[[Person, datetime], None]] = []
