"""Who may read which records. Every other read starts from here."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from accounts.actor import Actor
from accounts.rows import db_id
from memoryapp.access import graph
from memoryapp.common.choices import SHARED_KINDS, Status
from memoryapp.models import Record, Scope
from memoryapp.slices.waiting import wait_to_read

# guardian's direct table is read here because its own shortcut costs several milliseconds a call.
UNREADABLE_REVISIONS = """
    SELECT v.id FROM memoryapp_record r JOIN memoryapp_revision v ON v.record_id = r.id
    WHERE r.tenant_id = %s {purposes} AND r.restricted AND NOT (r.sourced AND %s) AND NOT COALESCE(r.keeper = %s, FALSE)
    AND NOT EXISTS (
        SELECT 1 FROM memoryapp_recordreader p JOIN accounts_person_groups g ON g.group_id = p.group_id
        WHERE p.content_object_id = r.id AND g.person_id = %s)
"""
RESTRICTED_PURPOSES = """
    SELECT p.slug FROM memoryapp_purpose p WHERE p.tenant_id = %s AND EXISTS (
        SELECT 1 FROM memoryapp_record r WHERE r.tenant_id = p.tenant_id AND r.purpose = p.slug AND r.restricted)
"""
UNREVIEWED = (Status.PROPOSED, Status.REJECTED)


def hidden_revisions(actor: Actor, purposes: Collection[str] = (), *, maintaining: bool = False) -> RawSQL:
    """Return the revisions of shared records that the actor's groups may not read, and all that was drawn from them.

    A source key is in no group. It can still maintain what sources wrote, but never use it as evidence.
    So can a reviewer, with what they kept to groups that they are not in.
    Name the purposes where they are known: a record rests only on those of its own, so the others need not be read.
    """
    keeper = actor.person_id if maintaining and actor.is_reviewer else None
    rights = [maintaining and actor.is_source, db_id(keeper), db_id(actor.person_id)]
    within = f"AND r.purpose IN ({', '.join(['%s'] * len(purposes))})" if purposes else ""
    seed = UNREADABLE_REVISIONS.format(purposes=within)
    return graph.revisions_and_descendants(seed, [db_id(actor.tenant_id), *purposes, *rights])


def is_hidden(actor: Actor, revision: str, purpose: str, *, maintaining: bool = False) -> Q:
    """Match the rows whose revision is hidden, given the fields that lead to it and to its purpose.

    The database lists the hidden revisions only once it meets a row of a purpose that has restricted records.
    """
    restricted = Q(**{f"{purpose}__in": RawSQL(RESTRICTED_PURPOSES, [db_id(actor.tenant_id)])})
    return restricted & Q(**{f"{revision}__in": hidden_revisions(actor, maintaining=maintaining)})


def hidden_records(actor: Actor, purposes: Collection[str] = ()) -> frozenset[UUID]:
    heads = hidden_revisions(actor, purposes)
    return frozenset(
        graph.fetch(RawSQL(f"SELECT id FROM memoryapp_record WHERE head_id IN ({heads.sql})", heads.params))
    )


def within_purposes(actor: Actor, field: str = "purpose") -> Q:
    return Q() if actor.purposes is None else Q(**{f"{field}__in": actor.purposes})


def reachable_scopes(actor: Actor) -> QuerySet[Scope]:
    """Return the person's own scopes and the shared ones."""
    wait_to_read(actor)
    tenant = Scope.objects.filter(within_purposes(actor), tenant_id=actor.tenant_id)
    return tenant.filter(Q(owner=None) | Q(owner_id=actor.person_id))


def readable(actor: Actor) -> QuerySet[Record]:
    """Return the person's own records, and the shared ones that they or their assistant may read.

    Until a shared record is approved, it is only for reviewers and whoever proposed it.
    """
    actor.require_party()
    records = Record.objects.filter(scope__in=reachable_scopes(actor), blanked=False).exclude(status=Status.ERASED)
    reviewed = ~Q(status__in=UNREVIEWED)
    if actor.is_source:
        records = records.filter(reviewed | Q(sourced=True), kind__in=SHARED_KINDS)
    elif not actor.is_reviewer:
        records = records.filter(reviewed | Q(owner_id=actor.person_id) | Q(head__editor_id=actor.person_id))
    return records.exclude(is_hidden(actor, "head_id", "purpose", maintaining=True)).select_related("head")
