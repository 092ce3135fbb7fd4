search:
  kind: searxng
  url: http://mock-model.uhp-mock.svc:8080
  secretRef: {name: mock-provider, key: key}
providers:
  mock-anthropic:
    api: anthropic-messages
    baseUrl: http://mock-model.uhp-mock.svc:8080
    secretRef: {name: mock-provider, key: key}
    models: [claude-sonnet-4-6, claude-opus-4-6, claude-haiku-4-5, claude-opus-5-5, claude-sonnet-5-5, claude-haiku-5-5]
  mock-openai:
    api: openai-responses
    baseUrl: http://mock-model.uhp-mock.svc:8080/v1
    secretRef: {name: mock-provider, key: key}
    models: [gpt-5.4, gpt-5.5, gpt-6.1-sol, gpt-6-sol]
  mock-chat:
    api: openai-chat
    baseUrl: http://mock-model.uhp-mock.svc:8080/v1
    secretRef: {name: mock-provider, key: key}
    models: [mock-chat, mock-chat-2, mock-vllm, mock-openrouter, mock-mistral, mock-xai, gemini-3.5-flash]
  mock-gemini:
    api: gemini
    baseUrl: http://mock-model.uhp-mock.svc:8080
    secretRef: {name: mock-provider, key: key}
    models: [gemini-2.5-pro, gemini-2.5-flash, gemini-3.1-pro-preview, gemini-3.8-flash]
# Made-up prices. The other models have those of the operator's own table, or none, as mock-chat-2 does.
models:
  claude-sonnet-4-6: &priced {price: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75}}
  claude-opus-4-6: *priced
  claude-haiku-4-5: *priced
  gpt-5.4: *priced
  gpt-5.5: *priced
  gpt-6.1-sol: *priced
  mock-chat: *priced
  gemini-2.5-pro: *priced
  gemini-2.5-flash: *priced
