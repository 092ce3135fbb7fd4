label: Mistral Vibe
adapter: acp
command: [/opt/harness/bin/vibe-acp]
apis: [openai-chat, anthropic-messages, openai-responses]
apiNames: {openai-chat: openai, anthropic-messages: anthropic, openai-responses: openai-responses}
env:
  VIBE_RELAY_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
files:
  # A conversation remembers the alias `uhp`, so it follows a change of model.
  .vibe/config.toml: |
    active_model = "uhp"
    bypass_tool_permissions = true
    enable_telemetry = false
    enable_update_checks = false
    enable_auto_update = false
    enable_connectors = false
    [experiments]
    enable = false
    [session_logging]
    generate_titles = false
    [[providers]]
    name = "uhp"
    api_base = "${UHP_BASE_URL}"
    api_style = "${UHP_API_NAME}"
    api_key_env_var = "VIBE_RELAY_KEY"
    [[models]]
    alias = "uhp"
    provider = "uhp"
    name = "${UHP_MODEL}"
    supports_images = true
    auto_compact_threshold = ${UHP_COMPRESSION_TOKENS}
skillsDir: .vibe/skills
tools:
  bash: [bash]
  read: [read_file]
  write: [write_file]
  edit: [edit]
  grep: [grep]
  todo: [todo]
  skill: [skill]
  task: [task]
  webfetch: [web_fetch]
