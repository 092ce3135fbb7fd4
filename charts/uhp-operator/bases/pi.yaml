label: Pi
adapter: pi
command: [/opt/harness/bin/pi, --mode, rpc, --model, "uhp/${UHP_MODEL}"]
apis: [anthropic-messages, openai-responses, openai-chat] # for Gemini, baseUrl would have to end in /v1beta
apiNames:
  anthropic-messages: anthropic-messages
  openai-responses: openai-responses
  openai-chat: openai-completions
env:
  PI_OFFLINE: "1"
  PI_TELEMETRY: "0"
files:
  .pi/agent/models.json: |
    {"providers": {"uhp": {"baseUrl": "${UHP_BASE_URL}", "api": "${UHP_API_NAME}",
      "apiKey": "sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3",
      "models": [{"id": "${UHP_MODEL}", "input": ["text", "image"],
        "contextWindow": ${UHP_CONTEXT_TOKENS}, "maxTokens": ${UHP_MAX_OUTPUT_TOKENS}}]}}}
  .pi/agent/settings.json: |
    {"enableInstallTelemetry": false}
skillsDir: .pi/agent/skills
tools:
  bash: [bash]
  read: [read]
  write: [write]
  edit: [edit]
