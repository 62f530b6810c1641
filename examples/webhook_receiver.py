"""Receive Wellkept's webhooks, and check that each is really from it. Needs the `standardwebhooks` package.

    WEBHOOK_SECRET=whsec_... python examples/webhook_receiver.py 9000

Start Wellkept with WELLKEPT_WEBHOOK_NETWORKS=127.0.0.1, and add http://127.0.0.1:9000 on its Webhooks page.
"""

import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

webhook = Webhook(os.environ["WEBHOOK_SECRET"])
seen: set[str] = set()  # A message can come twice. A real application keeps these in its database.


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            message = webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return
        if self.headers["webhook-id"] not in seen:
            print(message["type"], message["data"], flush=True)  # Drop your own copies of these ids here.
            seen.add(self.headers["webhook-id"])
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    with HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 9000), Receiver) as server:
        print(f"Listening at http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
