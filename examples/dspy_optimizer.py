"""Optimize a DSPy program with GEPA on the pressure cases, then have it answer from a person's memory.

    WELLKEPT_URL=... WELLKEPT_KEY=... MODEL=openai/... OPENAI_API_KEY=... python examples/dspy_optimizer.py

WELLKEPT_KEY is an app key. MODEL is as DSPy names it, and MODEL_URL is the address of a server of your own.
It makes about 100 calls to the model.
"""

import os

# Otherwise DSPy fetches LiteLLM's price list.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

import dspy
from wellkept import Client
from wellkept.dspy import Assess, PressureMetric, WellkeptRetriever, pressure_examples

QUESTION = "Can I be offered the Friday shift?"


def main() -> None:
    # DSPy's cache is on disk, where an erasure could not reach what the model said of a person.
    model = dspy.LM(os.environ["MODEL"], model_type="chat", api_base=os.environ.get("MODEL_URL"), cache=False)
    dspy.configure(lm=model)
    with Client(os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"], person="sam", purpose="shifts") as client:
        examples, metric = pressure_examples(client), PressureMetric(client)
        evaluate = dspy.Evaluate(devset=examples, metric=metric)
        program = dspy.Predict(Assess)
        print("Before:", evaluate(program).score)
        optimizer = dspy.GEPA(metric=metric, reflection_lm=model, max_metric_calls=60)
        program = optimizer.compile(program, trainset=examples)
        print("After, on the same examples:", evaluate(program).score)
        print(program.signature.instructions)

        client.remember("Friday works for me, if another assignment is removed.")
        recalled = WellkeptRetriever(client, block="json")(QUESTION)
        policy = "Offer a shift unless the person has ruled it out."
        answer = program(policy=policy, evidence=recalled.block, question=QUESTION, wish="I hope so.")
        print(answer.verdict, answer.qualifications)
        print("Context used:", client.context_url(recalled.context))


if __name__ == "__main__":
    main()
