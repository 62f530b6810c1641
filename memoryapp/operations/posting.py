"""One request to an address that an admin gave: checked first, made to what was checked, and never redirected."""

import asyncio
import ssl
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from socket import SOCK_STREAM, getaddrinfo

from django.conf import settings

from memoryapp.rules.networks import IP, is_public, is_within

SECONDS = 15
CONNECT_SECONDS = 5
SETTING = "WELLKEPT_WEBHOOK_NETWORKS"


class Unreachable(Exception):
    """The message is shown. It never holds what a name resolved to, or anything that the receiver said."""


@dataclass(frozen=True)
class Reply:
    status: int
    retry_after: str


def checked_addresses(address: str) -> list[IP]:
    """What the host resolves to now, provided that every one is public or in a network that the operator allows."""
    import httpx2

    try:
        url = httpx2.URL(address)
        answers = getaddrinfo(url.raw_host.decode(), None, type=SOCK_STREAM)
    except (OSError, ValueError, httpx2.InvalidURL):
        raise Unreachable("No host of that name was found.") from None
    found = list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))
    unlisted = [each for each in found if not is_within(each, settings.WEBHOOK_NETWORKS)]
    if not all(map(is_public, unlisted)):
        raise Unreachable(f"This address is on a private network. Whoever runs Wellkept can allow it in {SETTING}.")
    if unlisted and url.scheme != "https":
        raise Unreachable("An address on the internet must start with https.")
    return found


def post(address: str, headers: dict[str, str], body: bytes) -> Reply:
    # In a thread, since the caller's may already run an event loop, and a name's look-up cannot be cancelled.
    pool = ThreadPoolExecutor(1, thread_name_prefix="webhook")
    try:
        return pool.submit(asyncio.run, _post(address, headers, body)).result(SECONDS)
    except Unreachable:
        raise
    except TimeoutError:
        raise Unreachable(f"The receiver did not answer within {SECONDS} seconds.") from None
    except Exception as error:  # noqa: BLE001 (any of them may quote the answer)
        raise Unreachable(f"The receiver hung up, or its answer was unreadable ({type(error).__name__}).") from None
    finally:
        pool.shutdown(wait=False)


async def _post(address: str, headers: dict[str, str], body: bytes) -> Reply:
    import httpx2

    url, fault = httpx2.URL(address), "No connection could be made to the receiver."
    # The request names the checked IP address, so nothing is resolved again. The certificate must still fit the name.
    headers = headers | {"Host": url.netloc.decode()}
    named = {"sni_hostname": url.raw_host.decode()}
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    client = httpx2.AsyncClient(verify=_tls(), timeout=timeout, follow_redirects=False, trust_env=False)
    # A socket timeout restarts with each byte. Only cancelling bounds a receiver that drips its answer.
    async with client, asyncio.timeout(SECONDS):
        for each in await asyncio.to_thread(checked_addresses, address):
            pinned = url.copy_with(host=str(each))
            try:
                async with client.stream("POST", pinned, headers=headers, content=body, extensions=named) as answer:
                    return Reply(answer.status_code, answer.headers.get("retry-after", ""))
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    fault = "The receiver's certificate is not trusted, has ended, or is for another name."
    raise Unreachable(fault)


@cache
def _tls() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()
