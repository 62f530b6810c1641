"""Which IP addresses belong to the public internet."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

IP = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

GLOBAL_UNICAST = IPv6Network("2000::/3")
NAT64 = IPv6Network("64:ff9b::/96")
# `is_global` passes these in some or all versions of Python. The last is Azure's address for a machine's own host.
NOT_PUBLIC = (IPv4Network("192.0.0.0/24"), IPv4Network("192.88.99.0/24"), IPv4Network("168.63.129.16/32"))


def is_public(address: IP) -> bool:
    """An IPv6 address that carries an IPv4 one is judged by that."""
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and not is_within(address, NOT_PUBLIC)
    carried = IPv4Address(address.packed[-4:]) if address in NAT64 else address.ipv4_mapped or address.sixtofour
    return is_public(carried) if carried else address in GLOBAL_UNICAST and address.is_global


def is_within(address: IP, networks: Iterable[Network]) -> bool:
    return any(address in network for network in networks)
