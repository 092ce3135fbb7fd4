# A harness with a skill, an MCP server, a tool policy and approvals. Point the server at one of yours,
# and give it a token:
#
#   kubectl create secret generic tracker --from-literal=token="$TRACKER_TOKEN"
#   kubectl label secret tracker uhp-operator.dev/use=harness
apiVersion: uhp-operator.dev/v1alpha1
kind: Harness
metadata:
  name: release-manager
spec:
  base: claude-code
  hitlEnabled: true
  disabledTools: [websearch, webfetch, "tracker_delete*"]
  mcpServers:
    - name: tracker
      url: https://tracker.example.com/mcp
      authSecretRef: {name: tracker, key: token}
  skills:
    - name: release-notes
      files:
        - path: SKILL.md
          content: |
            ---
            name: release-notes
            description: Writes release notes in the team's format.
            ---
            Group the changes under Added, Changed and Fixed, one line each.
