"""The handle in a message. It is read when the message is sent, or kept encrypted for one that outlives its person."""

from contextlib import suppress
from typing import Any

from cryptography.fernet import InvalidToken
from django.conf import settings

from accounts.models import Person
from accounts.tokens import decrypted, encrypted
from memoryapp.models import Delivery
from memoryapp.webhooks.messages import DeliveryStatus

SEALED = "sealed_handle"


def keep_for_undelivered(person: Person) -> bool:
    """Call it before deleting the person. Say whether any message about them is still to be delivered."""
    theirs = Delivery.objects.filter(webhook__tenant_id=person.tenant_id, data__person_id=str(person.id))
    waiting = list(theirs.exclude(status=DeliveryStatus.DELIVERED))
    for delivery in waiting:
        delivery.data[SEALED] = encrypted(person.handle, settings.DIGEST_KEY)
    Delivery.objects.bulk_update(waiting, ["data"], batch_size=100)
    return bool(waiting)


def unsealed(data: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in data.items() if name != SEALED}


def with_handle(data: dict[str, Any]) -> dict[str, Any]:
    if "person_id" not in data:
        return data
    handle = Person.objects.filter(id=data["person_id"]).values_list("handle", flat=True).first()
    if SEALED in data:
        with suppress(InvalidToken):
            handle = decrypted(data[SEALED], settings.DIGEST_KEY)
    return unsealed(data) | {"handle": handle}
