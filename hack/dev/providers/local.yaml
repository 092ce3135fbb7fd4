# llama.cpp's server on this machine. dev-up adds its baseUrl and the model's contextTokens.
providers:
  local:
    api: openai-chat
    models: [local]
models:
  local:
    maxOutputTokens: 1024
    price: {input: 0, output: 0}
bases:
  builtin: {defaultModel: local}
# A small model follows a short prompt better, and a processor reads it sooner.
defaultHarness:
  spec:
    systemPrompt: You work in a Linux shell.
    tools: [bash]
    disabledTools: [ask_user]
    maxStep: 4
