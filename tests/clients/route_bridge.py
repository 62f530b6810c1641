"""MCP through a `wellkept-mcp` process, in lines of JSON as a host that has no SDK would write them."""

import json
import subprocess
import sys
import weakref

from tests.clients import route_mcp
from tests.support.servers import PATIENCE_SECONDS

BRIDGE = [sys.executable, "-m", "wellkept.bridge"]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}


class Route(route_mcp.Route):
    def __init__(self, live, handle):
        super().__init__(live, handle)
        environment = {"WELLKEPT_URL": self.url, "WELLKEPT_KEY": self.key}
        self.process = subprocess.Popen(BRIDGE, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        weakref.finalize(self, self.process.communicate, timeout=PATIENCE_SECONDS)
        self._ask("initialize", HELLO)
        self._send(method="notifications/initialized")

    def _send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()

    def _ask(self, method, params):
        self._send(id=method, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, tool, **arguments):
        return self._ask("tools/call", {"name": tool, "arguments": arguments})["structuredContent"]
