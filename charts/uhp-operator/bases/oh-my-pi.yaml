label: Oh My Pi
adapter: acp
command: [/opt/harness/bin/bun, /opt/harness/node_modules/.bin/omp, acp, "--model=uhp/${UHP_MODEL}"]
apis: [anthropic-messages, openai-responses, openai-chat]
apiNames: {anthropic-messages: anthropic-messages, openai-responses: openai-responses, openai-chat: openai-completions}
env:
  PI_NO_TITLE: "1"
  BUN_RUNTIME_TRANSPILER_CACHE_PATH: /tmp/bun-cache
files:
  # With `xdev` it reaches MCP tools through `write`, and with `eval` any tool from a script, unseen by the tool policy.
  .omp/agent/config.yml: |
    disabledProviders: [llama.cpp, lm-studio, ollama]
    startup: {checkUpdate: false}
    marketplace: {autoUpdate: "off"}
    recap: {enabled: false}
    compaction: {methodOrder: [soft], asyncEnabled: false}
    tools: {xdev: false, intentTracing: false}
    eval: {js: false, py: false}
    bash: {autoBackground: {enabled: false}}
    mcp: {enableProjectConfig: false}
    astEdit: {enabled: false}
    browser: {enabled: false}
    debug: {enabled: false}
    lsp: {enabled: false}
    web_search: {enabled: false}
  # Without `auth` it presents itself to Anthropic's API as Claude Code.
  .omp/agent/models.yml: |
    providers:
      uhp:
        api: "${UHP_API_NAME}"
        baseUrl: "${UHP_BASE_URL}"
        auth: apiKey
        apiKey: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
        models:
          - id: "${UHP_MODEL}"
            contextWindow: ${UHP_CONTEXT_TOKENS}
            maxTokens: ${UHP_MAX_OUTPUT_TOKENS}
            input: [text, image]
modelId: "uhp/${UHP_MODEL}"
skillsDir: .omp/agent/skills
tools:
  bash: [bash, hub] # hub also starts processes
  read: [read]
  write: [write]
  edit: [edit, apply_patch]
  grep: [grep]
  glob: [glob]
  todo: [todo]
  task: [task]
  ask: [ask]
