label: GitHub Copilot CLI
adapter: acp
command: [/opt/harness/bin/copilot, --acp, --allow-all, --no-ask-user]
apis: [anthropic-messages, openai-chat]
apiNames: {anthropic-messages: anthropic, openai-chat: openai}
env:
  # Offline, it needs no GitHub login.
  COPILOT_OFFLINE: "true"
  COPILOT_AUTO_UPDATE: "false"
  COPILOT_CLI_DIST_DIR: /opt/harness/copilot
  COPILOT_MODEL: "${UHP_MODEL}"
  COPILOT_PROVIDER_TYPE: "${UHP_API_NAME}"
  COPILOT_PROVIDER_BASE_URL: "${UHP_BASE_URL}"
  COPILOT_PROVIDER_API_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
  COPILOT_PROVIDER_MAX_PROMPT_TOKENS: "${UHP_CONTEXT_TOKENS}"
  COPILOT_PROVIDER_MAX_OUTPUT_TOKENS: "${UHP_MAX_OUTPUT_TOKENS}"
files:
  # Copilot ignores the stdio servers that ACP names.
  .copilot/mcp-config.json: |
    {"mcpServers": ${UHP_MCP_SERVERS}}
skillsDir: .copilot/skills
tools:
  bash: [bash, read_bash, stop_bash, list_bash]
  read: [view]
  write: [create]
  edit: [edit, apply_patch] # GPT models get apply_patch
  grep: [grep, rg]
  glob: [glob]
  skill: [skill]
  task: [task, read_agent, list_agents, write_agent]
  other: [sql]
