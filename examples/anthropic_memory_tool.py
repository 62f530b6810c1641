"""Claude with its memory tool kept in Wellkept.

    WELLKEPT_URL=... WELLKEPT_KEY=... ANTHROPIC_API_KEY=... python examples/anthropic_memory_tool.py "I am vegetarian."

WELLKEPT_KEY is an agent key with a default purpose.
"""

import os
import sys

from anthropic import Anthropic
from wellkept import Client
from wellkept.memory_tool import WellkeptMemoryTool


def main(said: str) -> None:
    with Client(os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"]) as client, Anthropic() as claude:
        memory = WellkeptMemoryTool(client)
        reply = claude.beta.messages.tool_runner(
            model=os.environ.get("ANTHROPIC_MODEL", "claude-sonnet-5-5"),
            max_tokens=1024,
            messages=[{"role": "user", "content": said}],
            tools=[memory],
            thread=False,  # Or the provider is asked to hold the conversation, viewed files included.
        ).until_done()
    print("".join(block.text for block in reply.content if block.type == "text"))
    for proposal in memory.proposals:
        print(f"Waiting for you: {client.review_url(proposal)}")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]) or "What do you remember about me?")
