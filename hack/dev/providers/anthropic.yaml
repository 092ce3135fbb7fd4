providers:
  anthropic:
    api: anthropic-messages
    secretRef: {name: real-provider, key: key}
    models: [claude-sonnet-4-6, claude-opus-4-6, claude-haiku-4-5]
