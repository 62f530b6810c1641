"""A LangGraph graph that remembers across threads, and notices when a resumed thread holds something outdated.

    WELLKEPT_URL=... WELLKEPT_KEY=... python examples/langgraph_store.py

WELLKEPT_KEY is an app key. No model is called: `answer` quotes what a prompt would be given.
"""

import os
from uuid import uuid4

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from wellkept import Client
from wellkept.langgraph import WellkeptStore


def answer(state: MessagesState, runtime: Runtime) -> dict:
    found = runtime.store.search(("memories",), query=state["messages"][-1].text, limit=3)
    return {"messages": [("assistant", " ".join(item.value["content"] for item in found))]}


def main() -> None:
    with Client(os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"], person="sam", purpose="assistant") as client:
        store = WellkeptStore(client)
        builder = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
        graph = builder.compile(store=store, checkpointer=InMemorySaver())

        def ask(thread: str, question: str) -> str:
            if store.outdated(thread):
                print("This thread read something that has changed. Starting a new one.")
                graph.checkpointer.delete_thread(thread)
                thread = str(uuid4())
            state = graph.invoke({"messages": [("user", question)]}, {"configurable": {"thread_id": thread}})
            print(" | ".join(message.text for message in state["messages"]))
            return thread

        store.put(("memories",), "home", {"content": "I live in Leeds."})
        thread = ask(str(uuid4()), "Where do I live?")
        store.put(("memories",), "home", {"content": "I live in York."})
        ask(thread, "Where do I live?")


if __name__ == "__main__":
    main()
