label: Kilo Code
adapter: acp
command: [/opt/harness/bin/kilo, acp]
apis: [anthropic-messages, openai-responses, openai-chat]
apiNames:
  anthropic-messages: "@ai-sdk/anthropic"
  openai-responses: "@ai-sdk/openai"
  openai-chat: "@ai-sdk/openai-compatible"
env:
  KILO_TELEMETRY_LEVEL: "off"
  KILO_DISABLE_MODELS_FETCH: "1"
  KILO_DISABLE_AUTOUPDATE: "1"
  KILO_DISABLE_LSP_DOWNLOAD: "1"
  KILO_DISABLE_DEFAULT_PLUGINS: "1"
files:
  # Stops a package download at start. As a variable, it would also reach the agent's own npm.
  .config/kilo/.npmrc: |
    offline=true
  # All three SDKs want /v1 in the base URL.
  # The denied tools wait for an answer that ACP cannot carry.
  .config/kilo/kilo.json: |
    {
      "model": "uhp/${UHP_MODEL}",
      "share": "disabled",
      "snapshot": false,
      "permission": {"*": "allow", "question": "deny", "suggest": "deny", "plan_exit": "deny"},
      "enabled_providers": ["uhp"],
      "agent": {"title": {"disable": true}},
      "provider": {"uhp": {"npm": "${UHP_API_NAME}",
        "models": {"${UHP_MODEL}": {"modalities": {"input": ["text", "image"], "output": ["text"]},
          "limit": {"context": ${UHP_CONTEXT_TOKENS}, "output": ${UHP_MAX_OUTPUT_TOKENS}}}},
        "options": {"baseURL": "${UHP_RELAY_URL}/v1", "apiKey": "sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3"}}}
    }
modelId: "uhp/${UHP_MODEL}"
skillsDir: .config/kilo/skills
tools:
  bash: [bash]
  read: [read]
  write: [write]
  edit: [edit, apply_patch] # GPT models get apply_patch
  grep: [grep]
  glob: [glob]
  todo: [todowrite]
  skill: [skill]
  task: [task]
  webfetch: [webfetch]
  memory: [kilo_local_recall]
  other: [board_post, board_read, link_pr]
