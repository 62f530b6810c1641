"""What a webhook is told, and when a message is tried again."""

import re
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StrictBool

from accounts.inputs import Input
from memoryapp.common.paging import Paging

EventName = Literal["record.corrected", "record.erased", "proposal.created", "proposal.decided", "context.outdated"]
EVENTS: tuple[EventName, ...] = get_args(EventName)
TEST = "webhook.test"

WEBHOOKS_A_TENANT = 20
IDS_A_MESSAGE = 1000
OVERLAP_HOURS = 24
# Each adds a signature to every message.
OLD_SECRETS = 10
# The wait after each failure. Together they last a little over three days.
WAITS = (
    timedelta(seconds=5),
    *(timedelta(minutes=minutes) for minutes in (1, 5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
)


class DeliveryStatus(StrEnum):
    QUEUED = "queued"
    DELIVERED = "delivered"
    FAILED = "failed"


def _address(value: str) -> str:
    try:
        parts = urlsplit(value)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\x00-\x20\x7f\\]", value):
        raise ValueError("Give a whole address, such as https://example.com/hooks/wellkept")
    if "@" in parts.netloc or "#" in value:
        raise ValueError("The address cannot hold a user name, a password or a #")
    return value


Address = Annotated[str, Field(strict=True, max_length=2000), AfterValidator(_address)]
Events = Annotated[
    list[EventName],
    Field(min_length=1, max_length=100),
    AfterValidator(lambda chosen: [event for event in EVENTS if event in chosen]),
]


class NewWebhook(Input):
    url: Address
    events: Events = list(EVENTS)


class WebhookChange(Input):
    url: Address | None = None
    events: Events | None = None
    paused: StrictBool | None = None


class Rotation(Input):
    overlap_hours: int = Field(
        OVERLAP_HOURS, strict=True, ge=0, le=30 * 24, description="For this long, the old secret signs too."
    )


class DeliveryFilter(Paging):
    status: DeliveryStatus | None = Field(None, description="`failed` includes those that wait for another try.")


def list_name(event: str) -> str:
    """Name the field that lists an event's ids: `records`, `proposals` or `contexts`."""
    return f"{event.partition('.')[0]}s"


def wait_after(event: str, attempts: int, retry_after: str = "") -> timedelta | None:
    """Return the wait before the next try, or None to give up. A test is tried once, since someone is waiting."""
    if event == TEST or attempts > len(WAITS):
        return None
    asked = timedelta(seconds=int(retry_after) if re.fullmatch(r"[0-9]{1,9}", retry_after) else 0)
    return max(WAITS[attempts - 1], min(asked, WAITS[-1]))
