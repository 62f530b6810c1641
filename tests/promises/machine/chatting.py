"""Rules for conversations. Each person has one, and the other rules correct, clear and erase what is quoted from it."""

from itertools import cycle

from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule

from tests.promises.machine.reference import Turn, Version
from tests.promises.machine.world import PEOPLE, backs, markers_in, new_marker, people, pick, text_of
from tests.promises.machine.writing import Writing

CHAT = "chat"
POLICIES = ("full", "recent", "summary", "selective")


def message(role, marker, with_id=True):
    """It shares no word with a note, so a search for notes finds no turn."""
    return {"role": role, "content": f"Spoken {marker}."} | ({"id": marker.upper()[2:]} if with_id else {})


class Chatting(Writing):
    def __init__(self, clock):
        super().__init__(clock)
        self.last_checked, self.in_turn = {}, {who: cycle(POLICIES) for who in PEOPLE}

    def policies_to_check(self, who, allowed, barred):
        """All of them after a step that changed what may be told. After any other, to save time, the next one."""
        before, self.last_checked[who] = self.last_checked.get(who), (allowed, barred)
        return [next(self.in_turn[who])] if before == (allowed, barred) else POLICIES

    def send(self, who, messages, **fields):
        path = f"/conversations/{CHAT}/messages"
        return self.keepers[who].post(path, purpose="release", messages=messages, **fields)["results"]

    @rule(who=people, back=st.none() | backs, with_ids=st.booleans())
    def chat(self, who, back=None, with_ids=True):
        """The person speaks and is answered, with no context or with one of theirs, however old."""
        context = None if back is None else pick([each for each in self.model.contexts if each.owner == who], back)
        markers = {"user": new_marker(), "assistant": new_marker()}
        messages = [message(role, marker, with_ids) for role, marker in markers.items()]
        results = self.send(who, messages, context=context and context.id)
        if not self.model.scopes[who].private:
            self.model.scopes[who].transcript += markers.items()
        for (role, marker), result in zip(markers.items(), results, strict=True):
            given = context if role == "assistant" else None
            if reasons := self.model.why_not_keep(who, given):
                assert result["reason"] in reasons, f"A turn gave {result}, and should be skipped as {sorted(reasons)}"
                self.model.erased_markers.add(marker)
            else:
                assert result["outcome"] == "stored", result
                version = Version(marker, given.pins if given else ())
                self.model.turns.append(Turn(result["record"], who, [version], role=role))

    @rule(who=people, with_ids=st.booleans())
    def replay_transcript(self, who, with_ids=True):
        """An application sends the whole chat again, whatever has become of it since."""
        if messages := [message(*each, with_ids) for each in self.model.scopes[who].transcript]:
            results = self.send(who, messages)
            assert {each["outcome"] for each in results} == {"skipped"}, f"A replay stored a turn again: {results}"

    @rule(who=people, back=backs)
    def quote(self, who, back):
        if turns := [
            each
            for each in self.model.said(who)
            if each.role == "user" and not each.restates and self.model.may_retell(each)
        ]:
            turn = pick(turns, back)
            self.store(
                who,
                Version(new_marker(), (turn.pin,)),
                self.model.why_not_write(who),
                source={"quote": turn.head.marker},
                depends_on=[{"id": turn.id, "version": turn.version}],
            )

    @rule(who=people, back=backs, how=st.sampled_from(["correct", "clear", "erase"]))
    def take_back(self, who, back, how):
        """The other rules would seldom pick a fact that was just quoted."""
        before = len(self.model.records)
        self.quote(who, back)
        if len(self.model.records) > before:
            getattr(self, how)(0)

    @rule(who=people, back=backs, how=st.sampled_from([None, "correct", "clear", "erase"]))
    def restate(self, who, back, how=None):
        """The person says a note again in passing, with no link to it, and may then take the note back."""
        notes = [each for each in self.model.recall(who) if each.owner and not each.versions[0].parents]
        if notes and not self.model.why_not_keep(who):
            note, marker = pick(notes, back), new_marker()
            said = message("user", marker)
            said["content"] += f" {text_of(note.head.marker)}"
            [result] = self.send(who, [said])
            self.model.turns.append(Turn(result["record"], who, [Version(marker)], restates=(note, note.head.marker)))
            if how:
                live = [each for each in self.model.records if each.status != "erased"]
                getattr(self, how)(len(live) - 1 - live.index(note))

    @rule(who=people)
    def switch_remembering(self, who):
        scope = self.model.scopes[who]
        self.keepers[who].put(f"/conversations/{CHAT}", purpose="release", remember=scope.private)
        scope.private = not scope.private
        if scope.private:
            self.model.erase(self.model.said(who))

    @invariant()
    def a_restatement_is_given_only_while_its_note_is(self):
        for who in PEOPLE:
            turns = [each for each in self.model.said(who) if each.restates and self.model.may_retell(each)]
            if turns and "recall" not in self.model.scopes[who].paused:
                context = self.keepers[who].recall(conversation=CHAT, history="full", limit=0)
                given = {each["id"]: markers_in(each["text"]) for each in context["records"]}
                for turn in turns:
                    expected = {turn.head.marker} | (set() if turn.withheld_for else {turn.restates[1]})
                    assert given.get(turn.id) == expected, f"A restatement gave {given.get(turn.id)}, not {expected}"

    @invariant()
    def history_holds_no_turn_that_was_taken_back(self):
        for who in PEOPLE:
            turns = [each for each in self.model.turns if each.owner == who]
            allowed = {each.head.marker for each in turns if self.model.may_retell(each)}
            barred = {each.head.marker for each in turns} - allowed
            for policy in self.policies_to_check(who, allowed, barred) if barred else ():
                context = self.keepers[who].recall("spoken", conversation=CHAT, history=policy, format="openai")
                given = markers_in(
                    [context["text"], context["messages"], [each["text"] for each in context["records"]]]
                )
                assert not given & barred, f"History {policy} for {who} gave {sorted(given & barred)}"
                if policy == "full" and "recall" not in self.model.scopes[who].paused:
                    own = {each.head.marker for each in turns if each.role == "user"} & allowed
                    assert own <= given, f"History full for {who} lacks {sorted(own - given)}"
