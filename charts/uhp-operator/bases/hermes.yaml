label: Hermes
adapter: acp
command: [/opt/harness/bin/hermes, acp]
apis: [openai-chat, anthropic-messages] # Responses needs another provider than `custom`
apiNames: {openai-chat: chat_completions, anthropic-messages: anthropic_messages}
env:
  HERMES_DISABLE_LAZY_INSTALLS: "1"
  HERMES_YOLO_MODE: "1"
files:
  .hermes/config.yaml: |
    model:
      provider: custom
      default: "${UHP_MODEL}"
      base_url: "${UHP_BASE_URL}"
      api_mode: ${UHP_API_NAME}
      api_key: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
      context_length: ${UHP_CONTEXT_TOKENS}
      max_tokens: ${UHP_MAX_OUTPUT_TOKENS}
      supports_vision: true
    approvals: {mode: "off"}
    auxiliary: {title_generation: {enabled: false}}
    memory: {nudge_interval: 0}
    skills: {creation_nudge_interval: 0}
    curator: {enabled: false}
    tools: {tool_search: {enabled: "off"}}
    security: {tirith_enabled: false}
    model_catalog: {enabled: false}
    agent: {api_max_retries: 1}
restartAfterInterrupt: true
conversationKeepsApi: true
skillsDir: .hermes/skills
tools:
  bash: [terminal, process, execute_code]
  read: [read_file, vision_analyze]
  write: [write_file]
  edit: [patch]
  grep: [search_files]
  todo: [todo]
  skill: [skills_list, skill_view]
  task: [delegate_task]
  memory: [memory, session_search]
  other: [skill_manage]
