# The chart's values from which config/generated is rendered.
image:
  registry: registry.example.com
tenants:
  - namespace: team-a
providers:
  anthropic:
    api: anthropic-messages
    secretRef: {name: anthropic, key: key}
    models: [claude-sonnet-4-6, claude-opus-4-6, claude-haiku-4-5]
  openai:
    api: openai-responses
    secretRef: {name: openai, key: key}
    models: [gpt-5.4, gpt-5.5]
