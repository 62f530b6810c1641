import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { Client } from "wellkept";

/** A client for a new person, whose handle needs encoding. */
export function connect(options = {}) {
  const { URL: url, APP_KEY: key } = process.env;
  return new Client({ url, key, person: `zoë ${crypto.randomUUID()}`, purpose: "home", ...options });
}

export async function all(results) {
  const found = [];
  for await (const result of results) found.push(result);
  return found;
}

export async function turns(memory) {
  return (await all(memory.records({ kind: "message", order: "oldest" }))).map((record) => record.text);
}

/** Serve on a loopback port until the test ends, and return the address. */
export async function serve(t, respond) {
  const server = createServer(async (request, response) => respond(request, response, await text(request)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
