label: Qwen Code
adapter: acp
command: [/opt/harness/bin/qwen, --acp, --yolo]
apis: [openai-chat, anthropic-messages, openai-responses]
apiNames: {openai-chat: openai, anthropic-messages: anthropic, openai-responses: openai-responses}
env:
  OPENAI_BASE_URL: "${UHP_BASE_URL}"
  OPENAI_API_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
  OPENAI_MODEL: "${UHP_MODEL}"
  ANTHROPIC_BASE_URL: "${UHP_BASE_URL}"
  ANTHROPIC_API_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
  ANTHROPIC_MODEL: "${UHP_MODEL}"
  QWEN_CODE_MAX_OUTPUT_TOKENS: "${UHP_MAX_OUTPUT_TOKENS}"
  QWEN_CODE_NO_RELAUNCH: "1"
  QWEN_CODE_DISABLE_PRECONNECT: "1"
  QWEN_CODE_LEGACY_MCP_BLOCKING: "1" # or the first request goes out before the servers have answered
files:
  .qwen/settings.json: |
    {
      "security": {"auth": {"selectedType": "${UHP_API_NAME}"}},
      "privacy": {"usageStatisticsEnabled": false},
      "general": {"enableAutoUpdate": false},
      "ui": {"enableFollowupSuggestions": false},
      "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
      "tools": {"toolSearch": {"enabled": false}},
      "modelProviders": {"${UHP_API_NAME}": [{"id": "${UHP_MODEL}", "baseUrl": "${UHP_BASE_URL}", "envKey": "OPENAI_API_KEY",
        "generationConfig": {"modalities": {"image": true}, "contextWindowSize": ${UHP_CONTEXT_TOKENS}}}]}
    }
modelId: "${UHP_MODEL}"
skillsDir: .qwen/skills
tools:
  bash: [run_shell_command, monitor]
  read: [read_file, zoom_image]
  write: [write_file]
  edit: [edit, notebook_edit]
  grep: [grep_search]
  glob: [glob]
  skill: [skill]
  task: [agent, list_agents, send_message, task_stop]
  webfetch: [web_fetch]
  ask: [ask_user_question]
  other:
    [cron_create, cron_delete, cron_list, enter_plan_mode, exit_plan_mode, enter_worktree, exit_worktree,
     get_goal, update_goal, loop_wakeup, read_mcp_resource, record_artifact, report_findings]
