"""Two LlamaIndex chats. The second recalls what was said in the first.

    WELLKEPT_URL=... WELLKEPT_KEY=... python examples/llamaindex_memory.py

WELLKEPT_KEY is an app key. MockLLM answers with its own prompt, so you see what a model would be given.
"""

import os

from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import MockLLM
from wellkept import Client
from wellkept.llamaindex import WellkeptMemory


def main() -> None:
    with Client(os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"], person="sam", purpose="assistant") as client:
        for said in ("I only cook vegetarian food.", "What food shall I cook tonight?"):
            memory = WellkeptMemory.from_client(client, recall={"budget_tokens": 1000})
            reply = SimpleChatEngine.from_defaults(llm=MockLLM(), memory=memory).chat(said)
        print(reply)
        if memory.answered_from:
            print("Context used:", client.context_url(memory.answered_from))


if __name__ == "__main__":
    main()
