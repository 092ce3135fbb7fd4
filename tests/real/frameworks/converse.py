"""Has one conversation in a Python framework, once for each of OpenAI's two APIs, streamed and not.

Usage: converse.py FRAMEWORK. The frameworks read OPENAI_BASE_URL and OPENAI_API_KEY. PROMPTS is a JSON list.
"""

import asyncio
import json
import os
import sys

MODEL, PROMPTS = "builtin", json.loads(os.environ["PROMPTS"])
cities = []


def get_weather(city: str) -> str:
    """Tells the weather in a city."""
    cities.append(city)
    return "MOCK:say<<It is sunny.>>"


async def with_agents_sdk(api, is_streamed, prompts):
    import agents

    agents.set_tracing_disabled(True)
    provider = agents.OpenAIProvider(use_responses=api == "responses")
    agent = agents.Agent(name="a", model=provider.get_model(MODEL), tools=[agents.function_tool(get_weather)])
    history = []
    for prompt in prompts:
        history.append({"role": "user", "content": prompt})
        if is_streamed:
            result = agents.Runner.run_streamed(agent, history)
            async for _ in result.stream_events():
                pass
        else:
            result = await agents.Runner.run(agent, history)
        history = result.to_input_list()
        yield result.final_output


async def with_pydantic_ai(api, is_streamed, prompts):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel

    async def read(_, events):
        async for _ in events:
            pass

    agent = Agent((OpenAIResponsesModel if api == "responses" else OpenAIChatModel)(MODEL), tools=[get_weather])
    history = []
    for prompt in prompts:
        result = await agent.run(prompt, message_history=history, event_stream_handler=read if is_streamed else None)
        history = result.all_messages()
        yield result.output


async def with_langchain(api, is_streamed, prompts):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model=MODEL, use_responses_api=api == "responses", streaming=is_streamed)
    agent, history = create_agent(model, tools=[get_weather]), []
    for prompt in prompts:
        history = (await agent.ainvoke({"messages": [*history, {"role": "user", "content": prompt}]}))["messages"]
        yield history[-1].text


async def main():
    converse = {"agents-sdk": with_agents_sdk, "pydantic-ai": with_pydantic_ai, "langchain": with_langchain}[
        sys.argv[1]
    ]
    for api in ("responses", "chat"):
        for is_streamed in (False, True):
            cities.clear()
            prompts = [f"{api} {is_streamed} {prompt}" for prompt in PROMPTS]
            answers = [answer async for answer in converse(api, is_streamed, prompts)]
            print(json.dumps({"answers": answers, "cities": cities}))


asyncio.run(main())
