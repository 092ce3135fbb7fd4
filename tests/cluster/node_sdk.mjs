// Drives the API with the official Node SDK and prints what it saw. Arguments: harness, prompt.
import OpenAI from "openai";

const [harness, input] = process.argv.slice(2);
const { responses } = new OpenAI({ baseURL: `${process.env.UHP_URL}/v1`, apiKey: process.env.UHP_API_KEY });
const seen = { streamed: "", inputs: [] };

const first = await responses.create({ input: "hi", metadata: { harness_id: harness } });
seen.created = first.output_text;

const stream = responses.stream({ input, previous_response_id: first.id });
stream.on("response.output_text.delta", (event) => (seen.streamed += event.delta));
const final = await stream.finalResponse();
seen.final = final.output.map((item) => item.type);

const resumed = responses.stream({ response_id: final.id, starting_after: 4 });
for await (const event of resumed) seen.resumedAt ??= event.sequence_number;
seen.resumed = (await resumed.finalResponse()).status;

for await (const item of responses.inputItems.list(final.id)) seen.inputs.push(item.content[0].text);

const running = await responses.create({ input: "MOCK:slow", previous_response_id: final.id, background: true });
seen.busy = await responses.create({ input: "hi", previous_response_id: final.id }).catch((error) => error.code);
seen.cancelled = (await responses.cancel(running.id)).status;

console.log(JSON.stringify(seen));
