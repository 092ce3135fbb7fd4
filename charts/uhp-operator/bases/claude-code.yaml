label: Claude Code
adapter: claude-code
command: [/opt/harness/bin/claude]
apis: [anthropic-messages]
env:
  CLAUDE_CODE_MAX_CONTEXT_TOKENS: "${UHP_CONTEXT_TOKENS}" # for a model that it does not know
  CLAUDE_CODE_MAX_OUTPUT_TOKENS: "${UHP_MAX_OUTPUT_TOKENS}"
skillsDir: .claude/skills
tools:
  bash: [Bash, Monitor]
  read: [Read]
  write: [Write]
  edit: [Edit, NotebookEdit]
  todo: [TaskCreate, TaskGet, TaskList, TaskUpdate]
  skill: [Skill]
  task: [Agent, ListAgents, SendMessage, TaskStop, Workflow]
  websearch: [WebSearch]
  webfetch: [WebFetch]
  ask: [AskUserQuestion]
  other: [EnterWorktree, ExitWorktree, ReportFindings, ScheduleWakeup]
