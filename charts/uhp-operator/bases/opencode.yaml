label: OpenCode
adapter: acp
command: [/opt/harness/bin/opencode, acp]
apis: [anthropic-messages, openai-responses, openai-chat]
apiNames:
  anthropic-messages: "@ai-sdk/anthropic"
  openai-responses: "@ai-sdk/openai"
  openai-chat: "@ai-sdk/openai-compatible"
env:
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
files:
  # Stops a package download at start. As a variable, it would also reach the agent's own npm.
  .config/opencode/.npmrc: |
    offline=true
  # All three SDKs want /v1 in the base URL.
  .config/opencode/opencode.json: |
    {
      "model": "uhp/${UHP_MODEL}",
      "share": "disabled",
      "snapshot": false,
      "permission": "allow",
      "enabled_providers": ["uhp"],
      "agent": {"title": {"disable": true}},
      "provider": {"uhp": {"npm": "${UHP_API_NAME}",
        "models": {"${UHP_MODEL}": {"modalities": {"input": ["text", "image"], "output": ["text"]},
          "limit": {"context": ${UHP_CONTEXT_TOKENS}, "output": ${UHP_MAX_OUTPUT_TOKENS}}}},
        "options": {"baseURL": "${UHP_RELAY_URL}/v1", "apiKey": "sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3"}}}
    }
modelId: "uhp/${UHP_MODEL}"
skillsDir: .config/opencode/skills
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
