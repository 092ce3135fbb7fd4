"""A scripted model server that real agent CLIs can talk to, and that refuses what the real APIs refuse.

It speaks Anthropic's Messages, OpenAI's Responses and Chat Completions, and Gemini's generateContent.
docs/scripted-model.md lists its routes, models, rules and directives.
"""
