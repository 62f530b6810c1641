import assert from "node:assert/strict";
import test from "node:test";
import { inspect } from "node:util";

import * as wellkept from "wellkept";

import { all, connect, serve, turns } from "./support.mjs";

test("the next turn is given this one, which is saved once", async () => {
  const memory = connect();
  const turn = await memory.beforeReply("chat/1 ?#", "Is it cold out?");
  await memory.afterReply(turn, "Very.");
  await memory.afterReply(turn, { role: "assistant", content: "Very." });
  const { messages } = await memory.beforeReply("chat/1 ?#", "And tomorrow?");
  assert.deepEqual(messages.map(({ content }) => content), ["Is it cold out?", "Very.", "And tomorrow?"]);
});

test("records are paged, cleared and restored, and are one person's", async () => {
  const memory = connect();
  const [tea] = [await memory.remember("Tea."), await memory.remember("Figs."), await memory.remember("Rice.")];
  assert.deepEqual((await all(memory.records({ limit: 2 }))).map(({ text }) => text), ["Rice.", "Figs.", "Tea."]);
  assert.equal((await memory.clear(tea)).status, "cleared");
  assert.equal((await memory.restore(tea)).status, "active");
  await assert.rejects(memory.actingFor("bob").get(tea), wellkept.NotFound);
  assert.ok(!(inspect(memory, { showHidden: true }) + JSON.stringify(memory)).includes(process.env.APP_KEY));
});

test("a saved chat is mended, and keeps its pictures", async () => {
  const memory = connect();
  await memory.erase(await memory.remember("I live in Leeds."));
  const picture = { type: "image", image: new Uint8Array(11_000_000) };
  const first = { role: "user", content: [{ type: "text", text: "I live in Leeds. I keep bees." }, picture] };
  const chat = [first, { role: "assistant", content: "Nice." }, { role: "user", content: "Hi." }];
  const { messages, changed } = await memory.mend(chat);
  assert.deepEqual([changed, messages[0].content[0].text], [[0], "I keep bees."]);
  assert.ok(messages[0].content[1] === picture && messages[1] === chat[1]);
});

test("refusals are typed", async () => {
  const memory = connect();
  const home = await memory.remember("I live in Leeds.");
  const corrected = await memory.correct(home, "I live in York.");
  await assert.rejects(memory.correct(home, "Hull."), { name: "Conflict", code: "version_conflict", status: 409 });
  await assert.rejects(memory.remember(" "), { name: "Invalid", field: "text" });
  await assert.rejects(connect({ key: "wk_wrong" }).recall(), wellkept.Unauthenticated);
  await assert.rejects(memory.erase(corrected), /under "record"/);
  await assert.rejects(memory.beforeReply("..", "Hello."), TypeError);
  for (const bad of [{ url: "localhost:8000" }, { url: "http://a:b@127.0.0.1" }, { key: undefined }, { person: "" }]) {
    assert.throws(() => connect(bad), new RegExp(`TypeError: ${Object.keys(bad)}`));
  }
});

test("a write whose answer is lost is made once", async () => {
  let attempts = 0;
  const memory = connect({
    async fetch(url, request) {
      const response = await fetch(url, request);
      if (request.method !== "GET" && attempts++ % 2 === 0) throw new TypeError("The answer was lost.");
      return response;
    },
  });
  const turn = await memory.remember("Hello.", { kind: "message", conversation: "chat" });
  assert.deepEqual(await turns(memory), ["Hello."]);
  assert.deepEqual([(await memory.erase(turn)).erased, attempts], [1, 4]);
});

test("only what may pass is tried again, and no redirect is followed", async (t) => {
  for (const [status, headers, expected] of [
    [503, { "Retry-After": "0" }, 3],
    [503, { "Retry-After": "3600" }, 1],
    [307, { Location: "/elsewhere" }, 1],
    [200, {}, 1],
  ]) {
    let attempts = 0;
    const url = await serve(t, (_, response) => response.writeHead(status, headers).end(`<p>${attempts++}`));
    await assert.rejects(connect({ url }).recall(), { name: "ServerError", status });
    assert.equal(attempts, expected);
  }
});

test("silence times out, and the caller can abort", async (t) => {
  const caller = new AbortController();
  await assert.rejects(connect({ url: await serve(t, () => {}), timeoutMs: 20, retries: 0 }).recall(), wellkept.TimedOut);
  const memory = connect({ url: await serve(t, () => caller.abort()) });
  await assert.rejects(memory.recall("Tea?", {}, { signal: caller.signal }), { name: "AbortError" });
});
