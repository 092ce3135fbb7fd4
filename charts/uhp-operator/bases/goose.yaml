label: goose
adapter: acp
command: [/opt/harness/bin/goose, acp, --with-builtin, developer]
apis: [anthropic-messages, openai-chat, openai-responses]
apiNames: {anthropic-messages: anthropic, openai-chat: openai, openai-responses: openai}
env:
  GOOSE_PROVIDER: "${UHP_API_NAME}"
  GOOSE_MODEL: "${UHP_MODEL}"
  GOOSE_CONTEXT_LIMIT: "${UHP_CONTEXT_TOKENS}"
  GOOSE_MAX_TOKENS: "${UHP_MAX_OUTPUT_TOKENS}"
  GOOSE_MODE: auto
  GOOSE_DISABLE_KEYRING: "1"
  GOOSE_DISABLE_SESSION_NAMING: "true"
  GOOSE_TELEMETRY_ENABLED: "false"
  OPENAI_HOST: "${UHP_RELAY_URL}"
  # With the usual path, goose would choose the API by the model's name.
  OPENAI_BASE_PATH: "/v1${UHP_API_PATH}"
  OPENAI_API_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
  ANTHROPIC_HOST: "${UHP_RELAY_URL}"
  ANTHROPIC_API_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
files:
  # Built-in extensions that are on by default and reconfigure goose or need its desktop app.
  .config/goose/config.yaml: |
    extensions:
      apps: {type: platform, name: apps, enabled: false}
      extensionmanager: {type: platform, name: Extension Manager, enabled: false}
conversationKeepsApi: true
skillsDir: .agents/skills
modelId: "${UHP_MODEL}"
tools:
  bash: [shell]
  read: [read_image]
  write: [write]
  edit: [edit]
  ls: [tree]
  todo: [todo__todo_write]
  skill: [load_skill]
  task: [delegate, load]
  other: [analyze]
