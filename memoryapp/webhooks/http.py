"""Posting to an address that an admin gave: it is checked first, pinned to what was checked, and never redirected."""

import asyncio
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from socket import SOCK_STREAM, getaddrinfo

from django.conf import settings

IP = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

GLOBAL_UNICAST = IPv6Network("2000::/3")
NAT64 = IPv6Network("64:ff9b::/96")
# `is_global` passes these in some or all versions of Python. The last is Azure's address for a machine's own host.
NOT_PUBLIC = (IPv4Network("192.0.0.0/24"), IPv4Network("192.88.99.0/24"), IPv4Network("168.63.129.16/32"))


def is_public(address: IP) -> bool:
    """Say whether an address is on the internet. An IPv6 address that carries an IPv4 one is judged by that."""
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and not is_within(address, NOT_PUBLIC)
    carried = IPv4Address(address.packed[-4:]) if address in NAT64 else address.ipv4_mapped or address.sixtofour
    return is_public(carried) if carried else address in GLOBAL_UNICAST and address.is_global


def is_within(address: IP, networks: Iterable[Network]) -> bool:
    return any(address in network for network in networks)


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
    """Resolve the host, and refuse it unless every address is public or in a network that the operator allows."""
    import httpx2

    try:
        url = httpx2.URL(address)
        answers = getaddrinfo(url.raw_host.decode(), None, type=SOCK_STREAM)
    except (OSError, ValueError, httpx2.InvalidURL):
        raise Unreachable("No host of that name was found.") from None
    found = list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))
    unlisted = [ip for ip in found if not is_within(ip, settings.WEBHOOK_NETWORKS)]
    if not all(map(is_public, unlisted)):
        raise Unreachable(f"This address is on a private network. Whoever runs Wellkept can allow it in {SETTING}.")
    if unlisted and url.scheme != "https":
        raise Unreachable("An address on the internet must start with https.")
    return found


async def post(address: str, headers: dict[str, str], body: bytes) -> Reply | Unreachable:
    try:
        return await asyncio.wait_for(_post(address, headers, body), SECONDS)
    except Unreachable as failure:
        return failure
    except TimeoutError:
        return Unreachable(f"The receiver did not answer within {SECONDS} seconds.")
    except Exception as error:  # noqa: BLE001 (any of them may quote the answer)
        return Unreachable(f"The receiver hung up, or its answer was unreadable ({type(error).__name__}).")


async def _post(address: str, headers: dict[str, str], body: bytes) -> Reply:
    import httpx2

    url, fault = httpx2.URL(address), "No connection could be made to the receiver."
    # The request names the checked IP address, so nothing is resolved again. The certificate must still fit the name.
    headers = headers | {"Host": url.netloc.decode()}
    named = {"sni_hostname": url.raw_host.decode()}
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    client = httpx2.AsyncClient(verify=_tls(), timeout=timeout, follow_redirects=False, trust_env=False)
    async with client:
        for ip in await asyncio.to_thread(checked_addresses, address):
            pinned = url.copy_with(host=str(ip))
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
