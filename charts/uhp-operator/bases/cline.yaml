label: Cline
adapter: acp
command: [/opt/harness/bin/cline, --acp]
apis: [openai-chat, anthropic-messages, openai-responses]
apiNames: {openai-chat: openai-compatible, anthropic-messages: anthropic, openai-responses: openai-native}
env:
  CLINE_API_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
  CLINE_PROVIDER: "${UHP_API_NAME}"
  CLINE_MODEL: "${UHP_MODEL}"
  CLINE_NO_AUTO_UPDATE: "1"
files:
  # Cline drops an entry that lacks `updatedAt`.
  .cline/data/settings/providers.json: |
    {"version": 1, "lastUsedProvider": "${UHP_API_NAME}", "providers": {"${UHP_API_NAME}": {
      "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual",
      "settings": {"provider": "${UHP_API_NAME}", "model": "${UHP_MODEL}", "baseUrl": "${UHP_RELAY_URL}/v1",
        "maxTokens": ${UHP_MAX_OUTPUT_TOKENS}}}}}
  # CLINE_MODEL counts only for a model in this catalogue.
  .cline/data/settings/models.json: |
    {"version": 1, "providers": {"${UHP_API_NAME}": {"models": {"${UHP_MODEL}": {
      "contextWindow": ${UHP_CONTEXT_TOKENS}, "maxTokens": ${UHP_MAX_OUTPUT_TOKENS},
      "capabilities": ["tools", "images", "prompt-cache"]}}}}}
  .cline/data/settings/global-settings.json: |
    {"telemetryOptOut": true, "autoUpdateEnabled": false}
  # Cline ignores the servers that ACP names.
  .cline/data/settings/cline_mcp_settings.json: |
    {"mcpServers": ${UHP_MCP_SERVERS}}
skillsDir: .cline/skills
tools:
  bash: [run_commands]
  read: [read_files]
  edit: [editor, apply_patch] # GPT models get apply_patch
  grep: [search_codebase]
  skill: [skills]
  task: [spawn_agent, ux_verifier]
  webfetch: [fetch_web_content]
  ask: [ask_question]
