label: Kimi Code
adapter: acp
command: [/opt/harness/bin/kimi, acp]
apis: [openai-chat, anthropic-messages, openai-responses]
apiNames: {openai-chat: openai, anthropic-messages: anthropic, openai-responses: openai_responses}
env:
  KIMI_DISABLE_TELEMETRY: "1"
  KIMI_DISABLE_CRON: "1"
  KIMI_CODE_NO_AUTO_UPDATE: "1"
  KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START: "0"
files:
  # A conversation remembers the alias `uhp`, so it follows a change of model.
  .kimi-code/config.toml: |
    default_model = "uhp"
    default_permission_mode = "yolo"
    telemetry = false
    [providers.uhp]
    type = "${UHP_API_NAME}"
    base_url = "${UHP_BASE_URL}"
    api_key = "sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3"
    [models.uhp]
    provider = "uhp"
    model = "${UHP_MODEL}"
    max_context_size = ${UHP_CONTEXT_TOKENS}
    max_output_size = ${UHP_MAX_OUTPUT_TOKENS}
skillsDir: .kimi-code/skills
tools:
  bash: [Bash]
  read: [Read]
  write: [Write]
  edit: [Edit]
  grep: [Grep]
  glob: [Glob]
  todo: [TodoList]
  skill: [Skill]
  task: [Agent, AgentSwarm]
  webfetch: [FetchURL]
  ask: [AskUserQuestion]
  other:
    [CreateGoal, GetGoal, SetGoalBudget, UpdateGoal, CronCreate, CronDelete, CronList, EnterPlanMode,
     ExitPlanMode, TaskList, TaskOutput, TaskStop, WaitFor]
