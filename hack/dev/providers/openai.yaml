providers:
  openai:
    api: openai-responses
    secretRef: {name: real-provider, key: key}
    models: [gpt-5.4, gpt-5.5]
