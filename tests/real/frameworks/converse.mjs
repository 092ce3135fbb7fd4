// Has one conversation in a JavaScript framework, as converse.py does in those for Python.
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { z } from "zod";

const model = "builtin";
let cities = [];

function getWeather({ city }) {
  cities.push(city);
  return "MOCK:say<<It is sunny.>>";
}

async function* withAiSdk(api, isStreamed, prompts) {
  const tools = { get_weather: tool({ inputSchema: z.object({ city: z.string() }), execute: getWeather }) };
  const messages = [];
  for (const content of prompts) {
    messages.push({ role: "user", content });
    const options = { model: openai[api](model), messages, tools, stopWhen: stepCountIs(5) };
    const result = isStreamed ? streamText(options) : await generateText(options);
    for await (const part of isStreamed ? result.fullStream : []) if (part.type === "error") throw part.error;
    messages.push(...(await result.responseMessages));
    yield await result.text;
  }
}

async function* withOpenai(api, isStreamed, prompts) {
  const client = new OpenAI();
  const declared = { name: "get_weather", parameters: { type: "object", properties: { city: { type: "string" } } } };
  let history = [];
  let previous;
  const respond = async (input) => {
    const request = { model, input, tools: [{ type: "function", ...declared }], previous_response_id: previous?.id };
    previous = await (isStreamed ? client.responses.stream(request).finalResponse() : client.responses.create(request));
    const call = previous.output.find((item) => item.type === "function_call");
    if (!call) return previous.output_text;
    const output = getWeather(JSON.parse(call.arguments));
    return respond([{ type: "function_call_output", call_id: call.call_id, output }]);
  };
  const chat = async (content) => {
    const tools = [{ type: "function", function: { ...declared, function: getWeather, parse: JSON.parse } }];
    const messages = [...history, { role: "user", content }];
    const runner = client.chat.completions.runTools({ model, messages, tools, stream: isStreamed });
    const answer = await runner.finalContent();
    history = runner.messages;
    return answer;
  };
  for (const prompt of prompts) yield await (api === "responses" ? respond : chat)(prompt);
}

const converse = { "ai-sdk": withAiSdk, "openai-node": withOpenai }[process.argv[2]];
for (const api of ["responses", "chat"]) {
  for (const isStreamed of [false, true]) {
    cities = [];
    const prompts = JSON.parse(process.env.PROMPTS).map((prompt) => `${api} ${isStreamed} ${prompt}`);
    const answers = await Array.fromAsync(converse(api, isStreamed, prompts));
    console.log(JSON.stringify({ answers, cities }));
  }
}
