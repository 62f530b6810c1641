// Make the one call that CALL describes, and print its answer or its refusal.
import { Client, WellkeptError } from "wellkept";

const [options, method, given] = JSON.parse(process.env.CALL);
try {
  console.log(JSON.stringify({ answer: await new Client(options)[method](...given) }));
} catch (error) {
  if (!(error instanceof WellkeptError)) throw error;
  console.log(JSON.stringify({ error: error.name, detail: `${error.code}: ${error.message}` }));
}
