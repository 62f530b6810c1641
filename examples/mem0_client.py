"""mem0's own client, pointed at Wellkept.

    MEM0_TELEMETRY=False WELLKEPT_URL=... WELLKEPT_KEY=... python examples/mem0_client.py

WELLKEPT_KEY is an app key with a default purpose. Without MEM0_TELEMETRY=False, the client reports its calls to mem0.
"""

import os

from mem0 import MemoryClient


def main() -> None:
    client = MemoryClient(api_key=os.environ["WELLKEPT_KEY"], host=os.environ["WELLKEPT_URL"])
    added = client.add("I live in Leeds.", user_id="example-user", infer=False)["results"][0]
    client.update(added["id"], text="I live in York.")
    for found in client.search("Where do I live?", filters={"user_id": "example-user"})["results"]:
        print(found["memory"])
    print(client.delete(added["id"])["message"])


if __name__ == "__main__":
    main()
