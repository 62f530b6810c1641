from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Literal
from uuid import UUID
from zoneinfo import ZoneInfo

from accounts.errors import Forbidden, Invalid
from accounts.models import Key, Person, Role

Via = Literal["session", "link", "person", "app", "agent", "source", "operator", "job"]


def zone_of(person: Person | None) -> tzinfo:
    return ZoneInfo(person.timezone) if person else UTC


@dataclass
class Actor:
    """Who is asking. Built only from authentication, never from a body, a prompt or a model.

    `via` is a key's kind, `session` for an ordinary sign-in, or `link` for one that an application made.
    It is `operator` for a command on the server, and `job` for Wellkept's own work on someone's memory.
    `person` is None for a source key and for an app key that names nobody. An application's new guest
    stays unsaved until their first write, so a failed request makes nobody.
    """

    tenant_id: UUID
    person: Person | None
    via: Via
    key: Key | None = None
    purposes: frozenset[str] | None = None
    default_purpose: str | None = None
    return_url: str | None = None
    expires_at: datetime | None = None

    @classmethod
    def of(cls, person: Person, *, via: Via = "session") -> "Actor":
        """Return the person as an actor, by default with all their rights."""
        return cls(tenant_id=person.tenant_id, person=person, via=via)

    @property
    def person_id(self) -> UUID | None:
        return self.person.id if self.person else None

    @property
    def key_id(self) -> UUID | None:
        return self.key.id if self.key else None

    @property
    def zone(self) -> tzinfo:
        return zone_of(self.person)

    @property
    def in_person(self) -> bool:
        """Whether they proved who they are, or the operator acts as them, and no application or model is between."""
        return self.via in ("session", "person", "operator")

    @property
    def is_own_doing(self) -> bool:
        """Whether the person, or something that they use, asked for this. A command or a job only acts as them."""
        return self.via not in ("operator", "job")

    @property
    def role(self) -> str:
        return self.person.role if self.person and self.in_person else Role.MEMBER

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def is_staff(self) -> bool:
        return self.role in (Role.STAFF, Role.ADMIN)

    @property
    def is_reviewer(self) -> bool:
        return self.role in (Role.REVIEWER, Role.ADMIN)

    @property
    def is_agent(self) -> bool:
        return self.via == "agent"

    @property
    def is_source(self) -> bool:
        return self.via == "source"

    @property
    def is_maintainer(self) -> bool:
        """Whether they may change shared records without review."""
        return self.is_source or self.is_reviewer

    @property
    def is_guest(self) -> bool:
        return self.person is not None and self.person.guest

    @property
    def is_unknown(self) -> bool:
        """A handle that an application named and that nothing was ever stored for."""
        return self.person is not None and self.person._state.adding

    def may_use(self, purpose: str) -> bool:
        return self.purposes is None or purpose in self.purposes

    def purpose(self, named: str | None) -> str:
        """Return the purpose to act in: the one named, or else the key's default."""
        purpose = named or self.default_purpose
        if not purpose:
            raise Invalid("purpose: This field is required, as the key has no default purpose.", field="purpose")
        if not self.may_use(purpose):
            raise Forbidden(f"This key is not allowed the purpose {purpose}.", field="purpose")
        return purpose

    def require_person(self) -> Person:
        if self.person:
            return self.person
        if self.is_source:
            raise Forbidden("A source key acts for no person, so it cannot do this.")
        raise Invalid("Name the person in the X-On-Behalf-Of header.", field="X-On-Behalf-Of")

    def require_owner(self) -> Person:
        """Return the person, refusing a model: for what only an owner may do to their memory."""
        self.refuse_agent()
        return self.require_person()

    def require_party(self) -> None:
        """Refuse an application that names nobody. A person or a source passes."""
        if not self.is_source:
            self.require_person()

    def refuse_agent(self) -> None:
        if self.is_agent:
            raise Forbidden("An agent key can only recall, read, write working notes and propose.")

    def require_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden("Only an admin can do this.")

    def require_unlimited(self, deed: str) -> None:
        """Refuse a limited key what would lead to a sign-in with no limits."""
        if self.purposes is not None or self.expires_at:
            raise Forbidden(f"A key that is limited in purpose or time cannot {deed}.", field="email")

    def require_all_purposes(self) -> None:
        if self.purposes is not None:
            raise Forbidden("This reaches every purpose, and this key or sign-in is limited to some.")

    def require_erasing_across_people(self, otherwise: str) -> None:
        """Refuse a key that no admin has given this right. `otherwise` says how to erase less."""
        if self.key and not self.key.erase_across_people:
            raise Forbidden(f"Nothing was erased: this takes a key made with erase_across_people. {otherwise}")
