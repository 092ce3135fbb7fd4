# What is known of well-known models. The chart's `models` overrides it, field by field.
# The figures are the vendors' list prices and limits, as the model map of LiteLLM 1.115.1 collects them.
# Prices are US dollars for a million tokens.
version: 1
asOf: "2026-12-29"
models:
  # Anthropic
  claude-haiku-4-5:
    contextTokens: 200000
    maxOutputTokens: 64000
    thinking: budget
    apis: [anthropic-messages, openai-chat]
    price: {input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25, cacheWrite1h: 2}
  claude-haiku-5-5:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 0.1, output: 0.5, cacheRead: 0.01, cacheWrite: 0.125, cacheWrite1h: 0.2,
      longContext: {aboveTokens: 100000, input: 0.5, output: 2.5, cacheRead: 0.05, cacheWrite: 0.625, cacheWrite1h: 1}}
  claude-sonnet-4-5:
    contextTokens: 200000
    maxOutputTokens: 64000
    thinking: budget
    apis: [anthropic-messages, openai-chat]
    price: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75, cacheWrite1h: 6}
  claude-sonnet-4-6:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive-or-budget
    apis: [anthropic-messages, openai-chat]
    price: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75, cacheWrite1h: 6}
  claude-sonnet-5:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5, cacheWrite1h: 4}
  claude-sonnet-5-5:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5, cacheWrite1h: 4}
  claude-opus-4-5:
    contextTokens: 200000
    maxOutputTokens: 64000
    thinking: budget
    apis: [anthropic-messages, openai-chat]
    price: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25, cacheWrite1h: 10}
  claude-opus-4-6:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive-or-budget
    apis: [anthropic-messages, openai-chat]
    price: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25, cacheWrite1h: 10}
  claude-opus-4-7:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25, cacheWrite1h: 10}
  claude-opus-4-8:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25, cacheWrite1h: 10}
  claude-opus-5:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25, cacheWrite1h: 10}
  claude-opus-5-5:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5, cacheWrite1h: 8}
  claude-fable-5:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5, cacheWrite1h: 20}
  claude-fable-5-1:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 10, output: 50, cacheRead: 0.25, cacheWrite: 12.5, cacheWrite1h: 20}
  claude-fable-5-2:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10, cacheWrite1h: 16}
  claude-mythos-5:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5, cacheWrite1h: 20}
  claude-mythos-5-1:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 10, output: 50, cacheRead: 0.25, cacheWrite: 12.5, cacheWrite1h: 20}
  claude-mythos-5-2:
    contextTokens: 1000000
    maxOutputTokens: 128000
    thinking: adaptive
    apis: [anthropic-messages, openai-chat]
    price: {input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10, cacheWrite1h: 16}
  # OpenAI. From GPT-5.6 on, Chat Completions refuses tools unless reasoning is off.
  gpt-4o:
    contextTokens: 128000
    maxOutputTokens: 16384
    thinking: none
    apis: [openai-responses, openai-chat]
    price: {input: 2.5, output: 10, cacheRead: 1.25}
  gpt-4o-mini:
    contextTokens: 128000
    maxOutputTokens: 16384
    thinking: none
    apis: [openai-responses, openai-chat]
    price: {input: 0.15, output: 0.6, cacheRead: 0.075}
  gpt-4.1:
    contextTokens: 1047576
    maxOutputTokens: 32768
    thinking: none
    apis: [openai-responses, openai-chat]
    price: {input: 2, output: 8, cacheRead: 0.5}
  gpt-4.1-mini:
    contextTokens: 1047576
    maxOutputTokens: 32768
    thinking: none
    apis: [openai-responses, openai-chat]
    price: {input: 0.4, output: 1.6, cacheRead: 0.1}
  o3:
    contextTokens: 200000
    maxOutputTokens: 100000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 2, output: 8, cacheRead: 0.5}
  o4-mini:
    contextTokens: 200000
    maxOutputTokens: 100000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 1.1, output: 4.4, cacheRead: 0.275}
  gpt-5:
    contextTokens: 272000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 1.25, output: 10, cacheRead: 0.125}
  gpt-5-mini:
    contextTokens: 272000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 0.25, output: 2, cacheRead: 0.025}
  gpt-5.1:
    contextTokens: 272000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 1.25, output: 10, cacheRead: 0.125}
  gpt-5.2:
    contextTokens: 272000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 1.75, output: 14, cacheRead: 0.175}
  gpt-5.3-codex:
    contextTokens: 272000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 1.75, output: 14, cacheRead: 0.175}
  gpt-5.4:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 2.5, output: 15, cacheRead: 0.25,
      longContext: {aboveTokens: 272000, input: 5, output: 22.5, cacheRead: 0.5}}
  gpt-5.4-mini:
    contextTokens: 272000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 0.75, output: 4.5, cacheRead: 0.075}
  gpt-5.4-nano:
    contextTokens: 272000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 0.2, output: 1.25, cacheRead: 0.02}
  gpt-5.4-pro:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 30, output: 180,
      longContext: {aboveTokens: 272000, input: 60, output: 270}}
  gpt-5.5:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses, openai-chat]
    price: {input: 5, output: 30, cacheRead: 0.5,
      longContext: {aboveTokens: 272000, input: 10, output: 45, cacheRead: 1}}
  gpt-5.5-pro:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 30, output: 180,
      longContext: {aboveTokens: 272000, input: 60, output: 270}}
  gpt-5.6:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 5, output: 30, cacheRead: 0.5, cacheWrite: 6.25,
      longContext: {aboveTokens: 272000, input: 10, output: 45, cacheRead: 1, cacheWrite: 12.5}}
  gpt-5.6-luna:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 0.2, output: 1.2, cacheRead: 0.02, cacheWrite: 0.25,
      longContext: {aboveTokens: 272000, input: 0.4, output: 1.8, cacheRead: 0.04, cacheWrite: 0.5}}
  gpt-5.6-terra:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 2, output: 12, cacheRead: 0.2, cacheWrite: 2.5,
      longContext: {aboveTokens: 272000, input: 4, output: 18, cacheRead: 0.4, cacheWrite: 5}}
  gpt-5.6-sol:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 5, output: 30, cacheRead: 0.5, cacheWrite: 6.25,
      longContext: {aboveTokens: 272000, input: 10, output: 45, cacheRead: 1, cacheWrite: 12.5}}
  gpt-6-luna:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 0.1, output: 0.5, cacheRead: 0.01, cacheWrite: 0.125,
      longContext: {aboveTokens: 272000, input: 0.2, output: 0.75, cacheRead: 0.02, cacheWrite: 0.25}}
  gpt-6-sol:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5,
      longContext: {aboveTokens: 272000, input: 4, output: 15, cacheRead: 0.4, cacheWrite: 5}}
  gpt-6-astra:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5,
      longContext: {aboveTokens: 272000, input: 20, output: 75, cacheRead: 2, cacheWrite: 25}}
  gpt-6.1-terra:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 1, output: 5, cacheRead: 0.05, cacheWrite: 1.25,
      longContext: {aboveTokens: 272000, input: 2, output: 7.5, cacheRead: 0.1, cacheWrite: 2.5}}
  gpt-6.1-sol:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5,
      longContext: {aboveTokens: 272000, input: 4, output: 15, cacheRead: 0.2, cacheWrite: 5}}
  gpt-6.2-sol:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5,
      longContext: {aboveTokens: 272000, input: 4, output: 15, cacheRead: 0.2, cacheWrite: 5}}
  gpt-6.2-astra:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 8, output: 40, cacheRead: 0.4, cacheWrite: 10,
      longContext: {aboveTokens: 272000, input: 16, output: 60, cacheRead: 0.8, cacheWrite: 20}}
  gpt-6.3-astra:
    contextTokens: 922000
    maxOutputTokens: 128000
    thinking: effort
    apis: [openai-responses]
    price: {input: 8, output: 40, cacheRead: 0.4, cacheWrite: 10,
      longContext: {aboveTokens: 272000, input: 16, output: 60, cacheRead: 0.8, cacheWrite: 20}}
  # Google
  gemini-2.5-flash-lite:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: budget
    apis: [gemini, openai-chat]
    price: {input: 0.1, output: 0.4, cacheRead: 0.01}
  gemini-2.5-flash:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: budget
    apis: [gemini, openai-chat]
    price: {input: 0.3, output: 2.5, cacheRead: 0.03}
  gemini-2.5-pro:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: budget
    apis: [gemini, openai-chat]
    price: {input: 1.25, output: 10, cacheRead: 0.125,
      longContext: {aboveTokens: 200000, input: 2.5, output: 15, cacheRead: 0.25}}
  gemini-3-flash-preview:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 0.5, output: 3, cacheRead: 0.05}
  gemini-3.1-flash-lite:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 0.25, output: 1.5, cacheRead: 0.025}
  gemini-3.1-pro-preview:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 2, output: 12, cacheRead: 0.2,
      longContext: {aboveTokens: 200000, input: 4, output: 18, cacheRead: 0.4}}
  gemini-3.5-flash-lite:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 0.3, output: 2.5, cacheRead: 0.03}
  gemini-3.5-flash:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 1.5, output: 9, cacheRead: 0.15}
  gemini-3.6-flash:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 0.75, output: 3.75, cacheRead: 0.075}
  gemini-3.7-flash:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 0.75, output: 3.75, cacheRead: 0.075}
  gemini-3.8-flash:
    contextTokens: 1048576
    maxOutputTokens: 65536
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 0.75, output: 3.75, cacheRead: 0.075}
  gemini-4-hydrogen:
    contextTokens: 1048576
    maxOutputTokens: 1048576
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 1.5, output: 7.5, cacheRead: 0.075}
  gemini-4-neon:
    contextTokens: 1048576
    maxOutputTokens: 1048576
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 3, output: 15, cacheRead: 0.15}
  gemini-4-carbon:
    contextTokens: 1048576
    maxOutputTokens: 1048576
    thinking: level
    apis: [gemini, openai-chat]
    price: {input: 4, output: 20, cacheRead: 0.2}
  # xAI
  grok-4.3:
    contextTokens: 1000000
    maxOutputTokens: 1000000
    apis: [openai-chat, openai-responses]
    price: {input: 1.25, output: 2.5, cacheRead: 0.2,
      longContext: {aboveTokens: 200000, input: 2.5, output: 5, cacheRead: 0.4}}
  grok-4.5:
    contextTokens: 500000
    maxOutputTokens: 500000
    apis: [openai-chat, openai-responses]
    price: {input: 2, output: 6, cacheRead: 0.3,
      longContext: {aboveTokens: 200000, input: 4, output: 12, cacheRead: 0.6}}
  grok-4.6:
    contextTokens: 500000
    maxOutputTokens: 500000
    apis: [openai-chat, openai-responses]
    price: {input: 2, output: 6, cacheRead: 0.5,
      longContext: {aboveTokens: 200000, input: 4, output: 12, cacheRead: 1}}
  grok-4.7:
    contextTokens: 500000
    maxOutputTokens: 500000
    apis: [openai-chat, openai-responses]
    price: {input: 2, output: 6, cacheRead: 0.5,
      longContext: {aboveTokens: 200000, input: 4, output: 12, cacheRead: 1}}
  # Mistral
  mistral-small-2603:
    contextTokens: 262144
    maxOutputTokens: 262144
    apis: [openai-chat]
    price: {input: 0.15, output: 0.6, cacheRead: 0.015}
  mistral-medium-2604:
    contextTokens: 262144
    maxOutputTokens: 262144
    apis: [openai-chat]
    price: {input: 1.5, output: 7.5, cacheRead: 0.15}
  mistral-large-2512:
    contextTokens: 262144
    maxOutputTokens: 262144
    apis: [openai-chat]
    price: {input: 0.5, output: 1.5, cacheRead: 0.05}
  mistral-large-4:
    contextTokens: 1048576
    maxOutputTokens: 1048576
    apis: [openai-chat]
    price: {input: 0.7, output: 2.1, cacheRead: 0.07}
  # DeepSeek
  deepseek-flash:
    contextTokens: 1000000
    maxOutputTokens: 393216
    apis: [openai-chat]
    price: {input: 0.3, output: 1.2, cacheRead: 0.006}
  deepseek-v4-pro:
    contextTokens: 1000000
    maxOutputTokens: 393216
    apis: [openai-chat]
    price: {input: 1.32, output: 3.96, cacheRead: 0.044}
