import { Client, type Schemas } from "wellkept";

declare const memory: Client;

const record: Schemas["Record"] = await memory.remember("Tea.", { kind: "preference", tags: ["drink"] });
const status: string = (await memory.request("GET", "/jobs/{id}", { params: { id: "1" } })).status;
for await (const proposal of memory.pages("/proposals", { query: { status: "pending" } })) proposal.action.length;
const corrected = await memory.correct(record, status);
if ("record" in corrected) corrected.record.version.toFixed();

// @ts-expect-error There is no such kind.
memory.remember("Tea.", { kind: "liking" });
// @ts-expect-error There is no such field.
memory.recall("Tea?", { budget: 5 });
// @ts-expect-error The route takes no PUT.
memory.request("PUT", "/records");
// @ts-expect-error The path names an id.
memory.request("GET", "/jobs/{id}", { params: { job: "1" } });
// @ts-expect-error It is no list.
memory.pages("/me");
// @ts-expect-error A correction may wait for review.
corrected.record;
