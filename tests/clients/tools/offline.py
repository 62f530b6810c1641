"""Refuse every look-up and connection that is not to loopback, before it is made.

`python offline.py PROGRAM` runs a program so, and reports each attempt on standard error.
"""

import runpy
import sys

REFUSAL = "Refused to leave loopback:"
attempts = []


def _watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        attempts.append(host)
        print(REFUSAL, host, file=sys.stderr)
        raise OSError(f"{REFUSAL} {host}")


sys.addaudithook(_watch)

if __name__ == "__main__":
    runpy.run_path(sys.argv[1], run_name="__main__")
