apiVersion: v2
name: uhp-operator
description: Runs agent harnesses in one Pod per session and serves them through the Unified Harness Protocol
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [agents, claude-code, codex, operator, uhp]
