"""A LangGraph graph that remembers across threads, and notices when a resumed thread holds something outdated.

    WELLKEPT_URL=... WELLKEPT_KEY=... python examples/langgraph_store.py

WELLKEPT_KEY is an app key. No model is called: `answer` quotes what a prompt would be given.
"""

import os
from uuid import uuid4

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from wellkept import Client
from wellkept.langgraph import WellkeptStore


def answer(state: MessagesState) -> dict:
    found = get_store().search(("memories",), query=state["messages"][-1].text, limit=3)
    return {"messages": [("assistant", " ".join(item.value["content"] for item in found))]}


def main() -> None:
    with Client(os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"], person="sam", purpose="assistant") as client:
        store, checkpointer = WellkeptStore(client), InMemorySaver()
        typed = WellkeptStore(client, origin="person")  # For what the person wrote themselves, as in a form.
        builder = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
        graph = builder.compile(store=store, checkpointer=checkpointer)

        def ask(thread: str, question: str) -> str:
            if store.outdated(thread):
                print("This thread read something that has changed. Starting a new one.")
                checkpointer.delete_thread(thread)
                thread = str(uuid4())
            state = graph.invoke({"messages": [HumanMessage(question)]}, {"configurable": {"thread_id": thread}})
            print(" | ".join(message.text for message in state["messages"]))
            return thread

        typed.put(("memories",), "home", {"content": "I live in Leeds."})
        thread = ask(str(uuid4()), "Where do I live?")
        typed.put(("memories",), "home", {"content": "I live in York."})
        ask(thread, "Where do I live?")


if __name__ == "__main__":
    main()
