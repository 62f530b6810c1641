"""A LangGraph graph that remembers across threads, and mends a saved thread after a correction.

    WELLKEPT_URL=... WELLKEPT_KEY=... python examples/langgraph_store.py

WELLKEPT_KEY is an app key. No model is called: `answer` quotes what a prompt would be given.
"""

import os
from uuid import uuid4

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from wellkept import Client
from wellkept.langgraph import WellkeptStore


def answer(state: MessagesState) -> dict:
    # A node that calls a model gives it store.mend(state["messages"]).
    found = get_store().search(("memories",), query=state["messages"][-1].text, limit=3)
    return {"messages": [("assistant", " ".join(item.value["content"] for item in found))]}


def main() -> None:
    with Client(os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"], person="sam", purpose="assistant") as client:
        store, checkpointer = WellkeptStore(client), InMemorySaver()
        typed = WellkeptStore(client, origin="person")  # For what the person wrote themselves, as in a form.
        builder = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
        graph = builder.compile(store=store, checkpointer=checkpointer)

        config: RunnableConfig = {"configurable": {"thread_id": str(uuid4())}}

        def ask(question: str) -> None:
            state = graph.invoke({"messages": [HumanMessage(question)]}, config)
            print(" | ".join(message.text for message in state["messages"]))

        typed.put(("memories",), "home", {"content": "I live in Leeds."})
        ask("Where do I live?")
        typed.put(("memories",), "home", {"content": "I live in York."})
        print(f"Messages mended: {store.mend_thread(graph, config)}")
        ask("And where do I live now?")


if __name__ == "__main__":
    main()
