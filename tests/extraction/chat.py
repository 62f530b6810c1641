from memoryapp.jobs.worker import run_pending


def memory(quote, text=None, kind="fact", relation="new", other=None):
    return {"quote": quote, "text": text or quote, "kind": kind, "relation": relation, "other": other}


def assistant(text):
    return {"role": "assistant", "content": text}


def outcomes(job):
    return [(outcome["outcome"], outcome["reason"]) for outcome in job["result"]["outcomes"]]


class Chat:
    def __init__(self, person, provider=None):
        self.person, self.provider = person, provider

    def post(self, *turns, conversation="chat-1", **fields):
        messages = [turn if isinstance(turn, dict) else {"role": "user", "content": turn} | fields for turn in turns]
        return self.person.post(f"/conversations/{conversation}/messages", purpose="release", messages=messages)

    def finish(self, posted, *memories):
        if self.provider:
            self.provider.will_say({"memories": memories})
        run_pending()
        return self.job(posted)

    def job(self, posted):
        return self.person.get(f"/jobs/{posted['job']}")

    def say(self, turn, *memories, **fields):
        job = self.finish(self.post(turn, **fields), *(memories or [memory(turn)]))
        assert job["status"] == "done", job
        return job

    def records(self, status="active"):
        found = self.person.get("/records", purpose="release", status=status)["results"]
        return [each for each in found if each["kind"] != "message"]

    def texts(self, status="active"):
        return sorted(each["text"] for each in self.records(status))

    def proposals(self):
        return self.person.get("/proposals")["results"]
