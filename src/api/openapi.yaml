# Generated from src/api and src/uhp by `make generate`.
openapi: "3.1.0"
info:
  title: uhp-operator
  version: "0.1.0"
  description: >-
    The Unified Harness Protocol as this server speaks it. An API key belongs to
    one tenant and reaches only that tenant's objects. Every answer has a UHP-Version
    header. Names that start with uhpop_ are extensions. Times are Unix seconds unless
    noted, and the server counts the length of a string in UTF-8 bytes.
security:
- apiKey: []
paths:
  /healthz:
    get:
      summary: Liveness probe
      operationId: checkHealth
      responses:
        "200":
          description: The text `ok`. The server listens only once it is ready.
          content:
            text/plain:
              schema:
                type: string
        default:
          $ref: "#/components/responses/Error"
      security: []
      parameters:
      - $ref: "#/components/parameters/Version"
  /readyz:
    get:
      summary: Readiness probe
      operationId: checkReadiness
      responses:
        "200":
          description: The text `ok`. The server listens only once it is ready.
          content:
            text/plain:
              schema:
                type: string
        default:
          $ref: "#/components/responses/Error"
      security: []
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/uhp:
    get:
      summary: Protocol versions and capabilities
      operationId: discover
      responses:
        "200":
          description: What this server offers.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Discovery"
        default:
          $ref: "#/components/responses/Error"
      security: []
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/openapi.json:
    get:
      summary: This document
      operationId: getOpenApi
      responses:
        "200":
          description: The document, as JSON.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      security: []
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/auth:
    get:
      summary: The ways to sign in, and who the caller is
      operationId: describeCaller
      responses:
        "200":
          description: The principal is null for a caller that is not signed in.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Auth"
        default:
          $ref: "#/components/responses/Error"
      security:
      - {}
      - apiKey: []
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/auth/session:
    post:
      summary: Exchange a credential for a cookie
      description: |-
        With the cookie and `Uhpop-Tenant` in place of a credential, it moves the cookie to that tenant, which does not make
        it last longer.
      operationId: signIn
      responses:
        "200":
          description: The principal is null for a caller that is not signed in.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Auth"
        default:
          $ref: "#/components/responses/Error"
      security:
      - apiKey: []
      parameters:
      - $ref: "#/components/parameters/Version"
    delete:
      summary: Sign out
      description: The cookie is cleared, and any copy of it stops working.
      operationId: signOut
      responses:
        "200":
          description: The principal is null for a caller that is not signed in.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Auth"
        default:
          $ref: "#/components/responses/Error"
      security: []
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/auth/oidc:
    get:
      summary: Send a browser to the OIDC issuer
      operationId: startOidcSignIn
      responses:
        "303":
          description: To the issuer, or to the console with an error.
        default:
          $ref: "#/components/responses/Error"
      security: []
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/auth/oidc/callback:
    get:
      summary: Where the issuer sends the browser back to
      operationId: finishOidcSignIn
      parameters:
      - name: code
        in: query
        required: false
        schema:
          type: string
      - name: state
        in: query
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "303":
          description: To the console, with the cookie or with an error.
        default:
          $ref: "#/components/responses/Error"
      security: []
  /v1/keys:
    get:
      summary: List the tenant's API keys
      operationId: listKeys
      responses:
        "200":
          description: All of them, by name.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/KeyList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
      parameters:
      - $ref: "#/components/parameters/Version"
    post:
      summary: Make an API key
      operationId: createKey
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewKey"
        required: true
      responses:
        "200":
          description: The new key, with its value.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Key"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
      parameters:
      - $ref: "#/components/parameters/Version"
  "/v1/keys/{name}":
    delete:
      summary: Revoke an API key
      operationId: revokeKey
      parameters:
      - name: name
        in: path
        description: A key's name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  /v1/harnesses:
    get:
      summary: List the tenant's harnesses
      operationId: listHarnesses
      responses:
        "200":
          description: All of them, in one page.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HarnessList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      parameters:
      - $ref: "#/components/parameters/Version"
    post:
      summary: Create a harness
      operationId: createHarness
      parameters:
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewHarness"
        required: true
      responses:
        "200":
          description: The new harness, or the one that the same Idempotency-Key created.
          headers:
            ETag:
              schema:
                type: string
              description: The version of its settings, for If-Match.
              required: true
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Harness"
          links:
            getHarness:
              operationId: getHarness
              parameters:
                id: $response.body#/id
            replaceHarness:
              operationId: replaceHarness
              parameters:
                id: $response.body#/id
            deleteHarness:
              operationId: deleteHarness
              parameters:
                id: $response.body#/id
            followHarness:
              operationId: followHarness
              parameters:
                id: $response.body#/id
            exportHarness:
              operationId: exportHarness
              parameters:
                id: $response.body#/id
            listHarnessModels:
              operationId: listHarnessModels
              parameters:
                id: $response.body#/id
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/harnesses/{id}":
    get:
      summary: Read a harness
      operationId: getHarness
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The harness.
          headers:
            ETag:
              schema:
                type: string
              description: The version of its settings, for If-Match.
              required: true
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Harness"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
    put:
      summary: Replace a harness
      description: >-
        Fields that are left out are cleared. A harness that another tool manages is
        refused with 409.
      operationId: replaceHarness
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - name: If-Match
        in: header
        description: ETags, or `*`. If none is current, the request is refused with 412.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HarnessDraft"
        required: true
      responses:
        "200":
          description: The harness.
          headers:
            ETag:
              schema:
                type: string
              description: The version of its settings, for If-Match.
              required: true
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Harness"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
    delete:
      summary: Delete a harness and keep its sessions
      operationId: deleteHarness
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - name: If-Match
        in: header
        description: ETags, or `*`. If none is current, the request is refused with 412.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/harnesses/{id}/events":
    get:
      summary: Follow all of a harness's stored tasks
      operationId: followHarness
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: >-
            A stream without end. Each event also has response_id and session_id, and no
            SSE id.
          content:
            text/event-stream:
              schema:
                $ref: "#/components/schemas/ServerSentEvent"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
  "/v1/harnesses/{id}/skills/{name}/files":
    get:
      summary: Read a skill's files
      operationId: listSkillFiles
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - name: name
        in: path
        description: Its name in the harness.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The files, in the form in which they were sent.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Folder"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
  "/v1/harnesses/{id}/plugins/{name}/files":
    get:
      summary: Read a plugin's files
      operationId: listPluginFiles
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - name: name
        in: path
        description: Its name in the harness.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The files, in the form in which they were sent.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Folder"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
  "/v1/harnesses/{id}/plugin":
    get:
      summary: Export a harness's own MCP servers and skills as a plugin
      operationId: exportHarness
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The package, without credentials.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Plugin"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
  "/v1/harnesses/{id}/models":
    get:
      summary: List the models for a harness
      operationId: listHarnessModels
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: Every model, and whether this harness can run it.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HarnessModels"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
  "/v1/harnesses/{id}/manifest":
    get:
      summary: Read a harness as a Kubernetes manifest
      operationId: getHarnessManifest
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: Headers and variables whose names suggest a credential are redacted.
          content:
            application/yaml: {}
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
  /v1/bases:
    get:
      summary: List the installed bases, with their tools and abilities
      operationId: listBases
      responses:
        "200":
          description: Every base that a harness can name.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/BaseList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/models:
    get:
      summary: List the models for each base
      operationId: listModels
      responses:
        "200":
          description: One backend for each base.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Catalog"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/providers:
    get:
      summary: List the platform's providers, and try each one's key
      operationId: listProviders
      responses:
        "200":
          description: Every provider, fallbacks included.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ProviderList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/usage:
    get:
      summary: The tenant's tokens and their cost
      operationId: getUsage
      parameters:
      - name: from
        in: query
        description: The first day. The default is the start of the last day's month.
        required: false
        schema:
          type: string
          format: date
      - name: to
        in: query
        description: The last day. The default is today in UTC.
        required: false
        schema:
          type: string
          format: date
      - name: group_by
        in: query
        description: >-
          Some of `day`, `harness`, `model`, `user` and `metadata[key]`, separated by
          commas. The default is the first three.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A row for each group.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/UsageReport"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
  /v1/budgets:
    get:
      summary: List the daily and monthly budgets, with what is left of each
      operationId: listBudgets
      responses:
        "200":
          description: The tenant's own first, and then its harnesses'.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/BudgetList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/responses:
    post:
      summary: Run a task
      description: >-
        Waits for the end, unless stream or background is set. Only a repeat may send
        Last-Event-ID.
      operationId: createResponse
      parameters:
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - name: Last-Event-ID
        in: header
        description: The `sequence_number` of the last event seen. The stream starts after it.
        required: false
        schema:
          type: integer
          format: int64
      - name: X-Stainless-Retry-Count
        in: header
        description: >-
          Sent by the OpenAI SDKs. Above 0, it joins an identical request whose caller
          left unanswered.
        required: false
        schema:
          type: integer
          minimum: 0
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/TaskRequest"
        required: true
      responses:
        "200":
          description: The response, or its events if stream is true.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Response"
            text/event-stream:
              schema:
                $ref: "#/components/schemas/ServerSentEvent"
          links:
            getResponse:
              operationId: getResponse
              parameters:
                id: $response.body#/id
            listInputItems:
              operationId: listInputItems
              parameters:
                id: $response.body#/id
            cancelResponse:
              operationId: cancelResponse
              parameters:
                id: $response.body#/id
            handOffResponse:
              operationId: handOffResponse
              parameters:
                id: $response.body#/id
            deleteResponse:
              operationId: deleteResponse
              parameters:
                id: $response.body#/id
            getSession:
              operationId: getSession
              parameters:
                id: $response.body#/metadata/session_id
            listTurns:
              operationId: listTurns
              parameters:
                id: $response.body#/metadata/session_id
            cancelSession:
              operationId: cancelSession
              parameters:
                id: $response.body#/metadata/session_id
            listArtifacts:
              operationId: listArtifacts
              parameters:
                id: $response.body#/metadata/session_id
            downloadArchive:
              operationId: downloadArchive
              parameters:
                id: $response.body#/metadata/session_id
            shareSession:
              operationId: shareSession
              parameters:
                id: $response.body#/metadata/session_id
            deleteSession:
              operationId: deleteSession
              parameters:
                id: $response.body#/metadata/session_id
            deleteTrace:
              operationId: deleteTrace
              parameters:
                id: $response.body#/metadata/session_id
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/responses/{id}":
    get:
      summary: Read a response, or follow its events
      operationId: getResponse
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - name: stream
        in: query
        description: Whether to answer with events.
        required: false
        schema:
          type: boolean
          default: false
      - name: starting_after
        in: query
        description: The number of the last event seen. `Last-Event-ID` wins over it.
        required: false
        schema:
          type: integer
          format: int64
      - name: Last-Event-ID
        in: header
        description: The `sequence_number` of the last event seen. The stream starts after it.
        required: false
        schema:
          type: integer
          format: int64
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: >-
            Events if stream or Last-Event-ID is given, and otherwise the response as it is
            now.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Response"
            text/event-stream:
              schema:
                $ref: "#/components/schemas/ServerSentEvent"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    delete:
      summary: Delete a response
      operationId: deleteResponse
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/responses/{id}/input_items":
    get:
      summary: List a task's input
      operationId: listInputItems
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - name: limit
        in: query
        description: The most items to return. The default is all.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: after
        in: query
        description: The id of the last item seen.
        required: false
        schema:
          type: string
      - name: order
        in: query
        description: The order of the items. The default is `asc`.
        required: false
        schema:
          type: string
          enum:
          - asc
          - desc
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A page of items. Files appear without their bytes.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/InputItemList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/responses/{id}/cancel":
    post:
      summary: Cancel a task
      description: A task that is not stored can be cancelled all the same.
      operationId: cancelResponse
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The response. One that had ended is unchanged.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Response"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/responses/{id}/handoff":
    post:
      summary: Carry on in a new session on any harness
      description: >-
        The new session starts with the files as they were after this response, and a
        summary.
      operationId: handOffResponse
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - name: Last-Event-ID
        in: header
        description: The `sequence_number` of the last event seen. The stream starts after it.
        required: false
        schema:
          type: integer
          format: int64
      - name: X-Stainless-Retry-Count
        in: header
        description: >-
          Sent by the OpenAI SDKs. Above 0, it joins an identical request whose caller
          left unanswered.
        required: false
        schema:
          type: integer
          minimum: 0
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HandoffRequest"
        required: true
      responses:
        "200":
          description: The response, or its events if stream is true.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Response"
            text/event-stream:
              schema:
                $ref: "#/components/schemas/ServerSentEvent"
          links:
            getResponse:
              operationId: getResponse
              parameters:
                id: $response.body#/id
            listInputItems:
              operationId: listInputItems
              parameters:
                id: $response.body#/id
            cancelResponse:
              operationId: cancelResponse
              parameters:
                id: $response.body#/id
            handOffResponse:
              operationId: handOffResponse
              parameters:
                id: $response.body#/id
            deleteResponse:
              operationId: deleteResponse
              parameters:
                id: $response.body#/id
            getSession:
              operationId: getSession
              parameters:
                id: $response.body#/metadata/session_id
            listTurns:
              operationId: listTurns
              parameters:
                id: $response.body#/metadata/session_id
            cancelSession:
              operationId: cancelSession
              parameters:
                id: $response.body#/metadata/session_id
            listArtifacts:
              operationId: listArtifacts
              parameters:
                id: $response.body#/metadata/session_id
            downloadArchive:
              operationId: downloadArchive
              parameters:
                id: $response.body#/metadata/session_id
            shareSession:
              operationId: shareSession
              parameters:
                id: $response.body#/metadata/session_id
            deleteSession:
              operationId: deleteSession
              parameters:
                id: $response.body#/metadata/session_id
            deleteTrace:
              operationId: deleteTrace
              parameters:
                id: $response.body#/metadata/session_id
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/responses/{id}/timeline":
    get:
      summary: Read what a task is doing, and where its time and money went
      operationId: getTimeline
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The timeline so far.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Timeline"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/responses/{id}/model_calls":
    get:
      summary: List a task's model calls
      description: There are some only if its harness has `keepModelCalls`.
      operationId: listModelCalls
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: Oldest first. Only a task's first 1,000 are kept.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ModelCallList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/responses/{id}/model_calls/{call_id}":
    get:
      summary: Read a model call's request and answer
      operationId: getModelCall
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - name: call_id
        in: path
        description: A model call's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The call.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ModelCall"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/responses/{id}/messages":
    post:
      summary: Add a message to a running task
      description: |-
        The agent reads it at its next step, on the bases that can. Otherwise, and if the task has ended, it runs as the
        session's next task, once the session is idle and waits for no answer. Either way it is taken exactly once.
      operationId: createMessage
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewMessage"
        required: true
      responses:
        "200":
          description: The message, which is stored.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Message"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/sessions/{id}/messages":
    get:
      summary: List a session's messages
      operationId: listMessages
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The latest 100, oldest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MessageList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/sessions/{id}/messages/{message_id}":
    delete:
      summary: Withdraw a message that no task has taken
      operationId: deleteMessage
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - name: message_id
        in: path
        description: A message's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone, and will not run.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  /v1/sessions:
    get:
      summary: List stored sessions
      operationId: listSessions
      parameters:
      - name: limit
        in: query
        description: The most sessions to return. More than 200 counts as 200.
        required: false
        schema:
          type: integer
          format: int64
          default: 20
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      - name: harness
        in: query
        description: A harness's id or resource name.
        required: false
        schema:
          type: string
      - name: user
        in: query
        description: The end user that they belong to.
        required: false
        schema:
          type: string
      - name: uhpop_search
        in: query
        description: >-
          Words that must all be in the title, the id or any of the requests, in any case
          and order.
        required: false
        schema:
          type: string
      - name: uhpop_status
        in: query
        description: The status of the latest turn.
        required: false
        schema:
          $ref: "#/components/schemas/Status"
      - name: uhpop_state
        in: query
        description: >-
          The same, but a session that waits for an answer is `input_required` and not
          `incomplete`.
        required: false
        schema:
          $ref: "#/components/schemas/SessionState"
      - name: uhpop_origin
        in: query
        description: The id of the session that they were branched or handed off from.
        required: false
        schema:
          type: string
      - name: uhpop_order
        in: query
        description: >-
          Whether the newest come first, which is the default, or those with the latest
          activity.
        required: false
        schema:
          type: string
          enum:
          - created
          - updated
      - name: metadata
        in: query
        description: "Written `metadata[key]=value`: a text, number or boolean in their first request's metadata."
        required: false
        schema:
          type: object
          additionalProperties:
            type: string
          propertyNames:
            type: string
        style: deepObject
        explode: true
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: >-
            A page of sessions. With a search, a status or a state it can be short, or
            empty, and not be the last.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SessionList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/sessions/{id}":
    get:
      summary: Read a session
      operationId: getSession
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The session.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Session"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    patch:
      summary: Rename a session
      operationId: updateSession
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/SessionUpdate"
        required: true
      responses:
        "200":
          description: The session.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Session"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
    delete:
      summary: Delete a session with its responses and files
      operationId: deleteSession
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/traces/{id}":
    delete:
      summary: Another path for deleteSession
      operationId: deleteTrace
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/sessions/{id}/turns":
    get:
      summary: List a session's turns
      operationId: listTurns
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TurnList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/sessions/{id}/cancel":
    post:
      summary: Cancel a session's latest turn
      operationId: cancelSession
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The status of that turn.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SessionStatus"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/sessions/{id}/files":
    get:
      summary: List a session's files
      operationId: listArtifacts
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The files of the latest checkpoint.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ArtifactList"
          links:
            downloadArtifact:
              operationId: downloadArtifact
              parameters:
                id: $response.body#/files/0/container_id
                file_id: $response.body#/files/0/id
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/sessions/{id}/files/archive":
    get:
      summary: Download all of a session's files
      operationId: downloadArchive
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A zip file.
          content:
            application/zip: {}
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/sessions/{id}/share":
    post:
      summary: Publish or revoke a read-only link
      operationId: shareSession
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                enabled:
                  type:
                  - boolean
                  - "null"
                  description: Whether to publish the link, and not to revoke it.
                  default: true
      responses:
        "200":
          description: The session's one link, or its revocation if enabled was false.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ShareChange"
          links:
            openShare:
              operationId: openShare
              parameters:
                id: $response.body#/id
            getShare:
              operationId: getShare
              parameters:
                id: $response.body#/session_id
            revokeShare:
              operationId: revokeShare
              parameters:
                id: $response.body#/session_id
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
    get:
      summary: Read a session's link
      operationId: getShare
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The link. A session without one gives 404.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Share"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
    delete:
      summary: Revoke a session's link
      operationId: revokeShare
      parameters:
      - name: id
        in: path
        description: A session's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: Also if there was none.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RevokedShare"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/shares/{id}":
    get:
      summary: Read a shared session
      operationId: openShare
      parameters:
      - name: id
        in: path
        description: A share's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The session with its turns and files.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SharedSession"
        default:
          $ref: "#/components/responses/Error"
      security: []
  "/v1/shares/{id}/files/{file_id}/content":
    get:
      summary: Download a file of a shared session
      operationId: downloadSharedArtifact
      parameters:
      - name: id
        in: path
        description: A share's id.
        required: true
        schema:
          type: string
      - name: file_id
        in: path
        description: An artifact's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The bytes as an attachment, with a media type guessed from the file's name.
          headers:
            Content-Disposition:
              schema:
                type: string
              required: true
          content:
            "*/*": {}
        default:
          $ref: "#/components/responses/Error"
      security: []
  /v1/files:
    post:
      summary: Upload a file for later tasks
      operationId: createUpload
      parameters:
      - name: user
        in: query
        description: >-
          The end user that the file belongs to. That of a member or a user token is
          always their own.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          multipart/form-data:
            schema:
              type: object
              description: The form of an upload. Other fields, such as `purpose`, are ignored.
              required:
              - file
              properties:
                file:
                  type: string
                  format: binary
        required: true
      responses:
        "200":
          description: The upload.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Upload"
          links:
            getUpload:
              operationId: getUpload
              parameters:
                id: $response.body#/id
            downloadUpload:
              operationId: downloadUpload
              parameters:
                id: $response.body#/id
            deleteUpload:
              operationId: deleteUpload
              parameters:
                id: $response.body#/id
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/files/{id}":
    get:
      summary: Read an upload's details
      operationId: getUpload
      parameters:
      - name: id
        in: path
        description: An upload's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The upload.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Upload"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    delete:
      summary: Delete an upload
      description: Sessions that were given the file keep it.
      operationId: deleteUpload
      parameters:
      - name: id
        in: path
        description: An upload's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/files/{id}/content":
    get:
      summary: Download an upload
      operationId: downloadUpload
      parameters:
      - name: id
        in: path
        description: An upload's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The bytes as an attachment, with a media type guessed from the file's name.
          headers:
            Content-Disposition:
              schema:
                type: string
              required: true
          content:
            "*/*": {}
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/containers/{id}/files/{file_id}/content":
    get:
      summary: Download a file of a session
      operationId: downloadArtifact
      parameters:
      - name: id
        in: path
        description: A session's container_id.
        required: true
        schema:
          type: string
      - name: file_id
        in: path
        description: An artifact's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The bytes as an attachment, with a media type guessed from the file's name.
          headers:
            Content-Disposition:
              schema:
                type: string
              required: true
          content:
            "*/*": {}
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/containers/{id}/files/{file_id}/pdf":
    get:
      summary: Preview a file as PDF
      description: >-
        This server renders no previews, so a file that exists gives 501
        preview_unavailable.
      operationId: previewArtifact
      parameters:
      - name: id
        in: path
        description: A session's container_id.
        required: true
        schema:
          type: string
      - name: file_id
        in: path
        description: An artifact's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "501":
          description: The file exists.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ErrorEnvelope"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  /v1/tokens:
    post:
      summary: Make a short-lived token for one user and one harness
      operationId: createUserToken
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewUserToken"
        required: true
      responses:
        "200":
          description: The token.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/UserToken"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      parameters:
      - $ref: "#/components/parameters/Version"
  "/v1/users/{user}":
    delete:
      summary: Erase a user's sessions, files and memories
      description: What they have used stays in the tenant's totals, without their name.
      operationId: deleteUser
      parameters:
      - name: user
        in: path
        description: The user, as requests name them.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: Also if nothing was theirs.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
  /v1/webhooks/deliveries:
    get:
      summary: List webhook deliveries
      operationId: listDeliveries
      parameters:
      - name: limit
        in: query
        description: The most deliveries to return. More than 200 counts as 200.
        required: false
        schema:
          type: integer
          format: int32
          default: 20
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      - name: response_id
        in: query
        description: The response that they report.
        required: false
        schema:
          type: string
      - name: status
        in: query
        required: false
        schema:
          type: string
          enum:
          - pending
          - delivered
          - failed
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A page, with those of the latest tasks first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/DeliveryList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
  "/v1/webhooks/deliveries/{id}/resend":
    post:
      summary: Send a delivery again
      description: It keeps its id, and is tried for another day.
      operationId: resendDelivery
      parameters:
      - name: id
        in: path
        description: A delivery's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The delivery, which is pending.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Delivery"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
  /.well-known/jwks.json:
    get:
      summary: The keys that verify the header Uhpop-Identity
      operationId: listSigningKeys
      responses:
        "200":
          description: The public keys.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/KeySet"
        default:
          $ref: "#/components/responses/Error"
      security: []
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/batches:
    get:
      summary: List batches
      operationId: listBatches
      parameters:
      - name: limit
        in: query
        description: The most batches to return. More than 1,000 counts as 1,000.
        required: false
        schema:
          type: integer
          format: int32
          default: 50
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      - name: arena
        in: query
        description: Only the comparisons, or only the others.
        required: false
        schema:
          type: boolean
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A page, newest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/BatchList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
    post:
      summary: Create a batch
      operationId: createBatch
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewBatch"
        required: true
      responses:
        "200":
          description: The new batch.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Batch"
          links:
            getBatch:
              operationId: getBatch
              parameters:
                name: $response.body#/name
            listBatchItems:
              operationId: listBatchItems
              parameters:
                name: $response.body#/name
            deleteBatch:
              operationId: deleteBatch
              parameters:
                name: $response.body#/name
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      parameters:
      - $ref: "#/components/parameters/Version"
  "/v1/batches/{name}":
    get:
      summary: Read a batch
      operationId: getBatch
      parameters:
      - name: name
        in: path
        description: A batch's name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The batch.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Batch"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
    delete:
      summary: Delete a batch and its tasks
      description: Running tasks are cancelled. Their sessions stay.
      operationId: deleteBatch
      parameters:
      - name: name
        in: path
        description: A batch's name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
  "/v1/batches/{name}/items":
    get:
      summary: List a batch's items
      operationId: listBatchItems
      parameters:
      - name: name
        in: path
        description: A batch's name.
        required: true
        schema:
          type: string
      - name: limit
        in: query
        description: The most items to return. More than 1,000 counts as 1,000.
        required: false
        schema:
          type: integer
          format: int32
          default: 50
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      - name: state
        in: query
        required: false
        schema:
          type: string
          enum:
          - received
          - waiting
          - starting
          - running
          - completed
          - failed
          - cancelled
          - ignored
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A page, in the order of the items.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/BatchItemList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
  "/v1/batches/{name}/actions/{action}":
    post:
      summary: Suspend, resume, cancel or retry a batch
      description: "`retry` runs each failed item once more, by raising `spec.retries`."
      operationId: steerBatch
      parameters:
      - name: name
        in: path
        description: A batch's name.
        required: true
        schema:
          type: string
      - name: action
        in: path
        required: true
        schema:
          type: string
          enum:
          - suspend
          - resume
          - cancel
          - retry
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The batch.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Batch"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
  /v1/triggers:
    get:
      summary: List triggers
      operationId: listTriggers
      responses:
        "200":
          description: All of them, newest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TriggerList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      parameters:
      - $ref: "#/components/parameters/Version"
  "/v1/triggers/{namespace}/{name}":
    get:
      summary: Read a trigger
      operationId: getTrigger
      parameters:
      - name: namespace
        in: path
        description: The trigger's tenant.
        required: true
        schema:
          type: string
      - name: name
        in: path
        description: The trigger's name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The trigger.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Trigger"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
    post:
      summary: Send a webhook to a trigger
      description: >-
        Its signature is the credential. The trigger's kind says which headers carry
        that and the delivery's id.
      operationId: receiveWebhook
      parameters:
      - name: namespace
        in: path
        description: The trigger's tenant.
        required: true
        schema:
          type: string
      - name: name
        in: path
        description: The trigger's name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              type: object
        required: true
      responses:
        "202":
          description: It has been stored.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/WebhookReceipt"
        default:
          $ref: "#/components/responses/Error"
      security: []
  "/v1/triggers/{namespace}/{name}/actions/{action}":
    post:
      summary: Suspend or resume a trigger
      description: "`resume` also ends a pause after failures."
      operationId: steerTrigger
      parameters:
      - name: namespace
        in: path
        description: The trigger's tenant.
        required: true
        schema:
          type: string
      - name: name
        in: path
        description: The trigger's name.
        required: true
        schema:
          type: string
      - name: action
        in: path
        required: true
        schema:
          type: string
          enum:
          - suspend
          - resume
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The trigger.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Trigger"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/triggers/{namespace}/{name}/firings":
    get:
      summary: List a trigger's firings
      description: One that has ended is listed for a week, or for as long as its resource is kept.
      operationId: listFirings
      parameters:
      - name: namespace
        in: path
        description: The trigger's tenant.
        required: true
        schema:
          type: string
      - name: name
        in: path
        description: The trigger's name.
        required: true
        schema:
          type: string
      - name: limit
        in: query
        description: The most firings to return. More than 1,000 counts as 1,000.
        required: false
        schema:
          type: integer
          format: int32
          default: 50
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A page, latest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/FiringList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
    post:
      summary: Fire a trigger now
      description: |-
        It fires even if it is suspended or paused. An event of the caller's own needs the role admin, since it passes
        by the signature, the filter and the check of its sender.
      operationId: createFiring
      parameters:
      - name: namespace
        in: path
        description: The trigger's tenant.
        required: true
        schema:
          type: string
      - name: name
        in: path
        description: The trigger's name.
        required: true
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewManualFiring"
      responses:
        "200":
          description: The firing, or the one of the same Idempotency-Key.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Firing"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
  /v1/environments:
    get:
      summary: List the tenant's environments
      operationId: listEnvironments
      responses:
        "200":
          description: All of them, by slug.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnvironmentList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      parameters:
      - $ref: "#/components/parameters/Version"
    post:
      summary: Create an environment
      operationId: createEnvironment
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/EnvironmentDraft"
        required: true
      responses:
        "200":
          description: The environment, which has no version yet.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Environment"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/environments/runtimes:
    get:
      summary: List the runtimes that builds have
      operationId: listEnvironmentRuntimes
      responses:
        "200":
          description: Those of the platform's images.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Runtimes"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/environments/packages/check:
    get:
      summary: Ask a registry whether it has a package
      operationId: checkEnvironmentPackage
      parameters:
      - name: manager
        in: query
        required: true
        schema:
          type: string
          enum:
          - pip
          - npm
          - apt
      - name: spec
        in: query
        description: A package as an environment declares it.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: What the registry said.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PackageCheck"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
  "/v1/environments/{id}":
    get:
      summary: Read an environment
      operationId: getEnvironment
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The environment.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Environment"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
    put:
      summary: Change an environment's settings
      description: >-
        A field that is left out stays as it is. Its packages change with the next
        build.
      operationId: updateEnvironment
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/EnvironmentDraft"
        required: true
      responses:
        "200":
          description: The environment.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Environment"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
    delete:
      summary: Delete an environment with all of its versions
      operationId: deleteEnvironment
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/environments/{id}/harnesses":
    get:
      summary: List the harnesses that name an environment
      operationId: listEnvironmentHarnesses
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnvironmentHarnesses"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
  "/v1/environments/{id}/files":
    get:
      summary: List an environment's source
      operationId: listEnvironmentFiles
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: All files and folders.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnvironmentFiles"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
  "/v1/environments/{id}/files/{path}":
    get:
      summary: Download a file of an environment's source
      operationId: downloadEnvironmentFile
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - name: path
        in: path
        description: A path inside it, which may have slashes.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The bytes as an attachment.
          headers:
            Content-Disposition:
              schema:
                type: string
              required: true
          content:
            "*/*": {}
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
    put:
      summary: Write a file of an environment's source
      description: The folders above it are created. Sessions get it with the next build.
      operationId: writeEnvironmentFile
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - name: path
        in: path
        description: A path inside it, which may have slashes.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
              description: Raw bytes.
        required: true
      responses:
        "200":
          description: The file.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnvironmentFile"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
    delete:
      summary: Delete a file of an environment's source, or a folder with its content
      operationId: deleteEnvironmentFile
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - name: path
        in: path
        description: A path inside it, which may have slashes.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/DeletedEnvironmentFile"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/environments/{id}/directories":
    post:
      summary: Create a folder in an environment's source
      operationId: createEnvironmentFolder
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/EnvironmentFolder"
        required: true
      responses:
        "200":
          description: The folder.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnvironmentFile"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/environments/{id}/import":
    post:
      summary: Import a project from an archive or a repository
      description: >-
        An archive is a zip, or a tar that may be compressed with gzip or zstd. A
        single folder that wraps it is stripped.
      operationId: importEnvironment
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - name: replace
        in: query
        description: With `1` or `true`, the files that the import lacks are deleted.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/EnvironmentGitImport"
          application/octet-stream:
            schema:
              type: string
              format: binary
              description: Raw bytes.
        required: true
      responses:
        "200":
          description: What it wrote, and the size of the source now.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnvironmentImport"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/environments/{id}/build":
    post:
      summary: Build the next version
      description: It answers at once. If the build succeeds, its version becomes the active one.
      operationId: buildEnvironment
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The build, which has begun.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnvironmentBuild"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  "/v1/environments/{id}/builds/{version}":
    get:
      summary: Read a build, with its log
      operationId: getEnvironmentBuild
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - name: version
        in: path
        required: true
        schema:
          type: integer
          format: int64
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The build.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnvironmentBuild"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
  "/v1/environments/{id}/versions":
    get:
      summary: List an environment's versions
      operationId: listEnvironmentVersions
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The latest five and the active one, oldest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnvironmentVersions"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
  "/v1/environments/{id}/versions/{version}/activate":
    post:
      summary: Make a version the one that new sessions get
      operationId: activateEnvironmentVersion
      parameters:
      - name: id
        in: path
        description: An environment's id or slug.
        required: true
        schema:
          type: string
      - name: version
        in: path
        required: true
        schema:
          type: integer
          format: int64
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The environment.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Environment"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  /v1/memories/providers:
    get:
      summary: List the providers of memories
      operationId: listMemoryProviders
      responses:
        "200":
          description: The capabilities of each.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryDocuments"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/memories/types:
    get:
      summary: List the types of records
      operationId: listMemoryTypes
      responses:
        "200":
          description: The core types.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryDocuments"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
      parameters:
      - $ref: "#/components/parameters/Version"
  /v1/memories:
    get:
      summary: List memories
      operationId: listMemories
      parameters:
      - name: parent
        in: query
        description: Lists this memory's children.
        required: false
        schema:
          type: string
      - name: ancestor
        in: query
        description: Lists this memory's descendants.
        required: false
        schema:
          type: string
      - name: granted
        in: query
        description: >-
          Lists the memories on which the caller's privileges differ from those on the
          parent.
        required: false
        schema:
          type: boolean
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          format: int32
          maximum: 500
          minimum: 1
      - name: cursor
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A page, with the highest in the tree first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryPage"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    post:
      summary: Create a memory
      operationId: createMemory
      parameters:
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewMemory"
        required: true
      responses:
        "200":
          description: The memory, on which the caller holds every privilege.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Memory"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}":
    get:
      summary: Read a memory
      operationId: getMemory
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The memory.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Memory"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    put:
      summary: Rename, describe, restrict or move a memory
      operationId: updateMemory
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MemoryChanges"
        required: true
      responses:
        "200":
          description: The memory.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Memory"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
    delete:
      summary: Delete a memory, its records and its descendants
      operationId: deleteMemory
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/DeletedMemory"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/grants":
    get:
      summary: List who holds what on a memory
      operationId: listMemoryGrants
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: Its own grants and those that it inherits.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryGrantList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    post:
      summary: Grant privileges on a memory
      description: A second grant to one principal replaces the first.
      operationId: createMemoryGrant
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewMemoryGrant"
        required: true
      responses:
        "200":
          description: The grant.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryGrant"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/grants/{grant_id}":
    delete:
      summary: Revoke a grant
      operationId: revokeMemoryGrant
      parameters:
      - name: id
        in: path
        description: The id of the memory that it was given on.
        required: true
        schema:
          type: string
      - name: grant_id
        in: path
        description: A grant's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/records":
    get:
      summary: List a memory's records
      operationId: listMemoryRecords
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - name: type
        in: query
        required: false
        schema:
          type: string
      - name: include
        in: query
        required: false
        schema:
          type: string
          enum:
          - active
          - all
      - name: as_of
        in: query
        description: Reads the memory as it stood at this ISO 8601 time.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          format: int32
          maximum: 200
          minimum: 1
      - name: cursor
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A page, with the newest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryRecordPage"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    post:
      summary: Remember a record
      operationId: createMemoryRecord
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MemoryRecordDraft"
        required: true
      responses:
        "200":
          description: The record.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryRecord"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/records/{record_id}":
    get:
      summary: Read a record
      operationId: getMemoryRecord
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - name: record_id
        in: path
        description: The id of one of its records.
        required: true
        schema:
          type: string
      - name: as_of
        in: query
        description: Reads the version that was active at this ISO 8601 time.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The record, even if it is forgotten.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryRecord"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    patch:
      summary: Revise a record
      operationId: reviseMemoryRecord
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - name: record_id
        in: path
        description: The id of one of its records.
        required: true
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MemoryRecordDraft"
        required: true
      responses:
        "200":
          description: The new version.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryRecord"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
    delete:
      summary: Forget a record
      description: It leaves lists and searches, and keeps its history.
      operationId: forgetMemoryRecord
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - name: record_id
        in: path
        description: The id of one of its records.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The record.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryRecord"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/records/{record_id}/history":
    get:
      summary: List a record's versions
      operationId: listMemoryRecordVersions
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - name: record_id
        in: path
        description: The id of one of its records.
        required: true
        schema:
          type: string
      - name: cursor
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A page, with the oldest first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryRecordPage"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/records/{record_id}/content/{index}":
    get:
      summary: Download a file in a record
      operationId: downloadMemoryFile
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - name: record_id
        in: path
        description: The id of one of its records.
        required: true
        schema:
          type: string
      - name: index
        in: path
        description: The part's position, from 0.
        required: true
        schema:
          type: integer
          minimum: 0
      - name: as_of
        in: query
        description: Reads the version that was active at this ISO 8601 time.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The bytes as an attachment.
          headers:
            Content-Disposition:
              schema:
                type: string
              required: true
          content:
            "*/*": {}
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/observe":
    post:
      summary: Keep episodes
      description: >-
        Nothing is derived from them. One that the memory holds already is not kept
        again.
      operationId: observeEpisodes
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MemoryObservation"
        required: true
      responses:
        "200":
          description: A record for each episode.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryEpisodes"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/erase":
    post:
      summary: Erase records for good
      description: Every version goes, and so does every record that was derived from them.
      operationId: eraseMemoryRecords
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MemoryEraseRequest"
        required: true
      responses:
        "200":
          description: What is gone, and what is not.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryErasure"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/recall":
    post:
      summary: Search a memory and its descendants
      operationId: recallMemory
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MemoryRecallRequest"
        required: true
      responses:
        "200":
          description: The best matches first.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryRecall"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/graph":
    post:
      summary: Read records and their references as a graph
      operationId: getMemoryGraph
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MemoryGraphRequest"
        required: true
      responses:
        "200":
          description: The nodes and the edges.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryGraph"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/memories/{id}/prime":
    get:
      summary: Read a memory's standing records
      operationId: primeMemory
      parameters:
      - name: id
        in: path
        description: A memory's id.
        required: true
        schema:
          type: string
      - name: budget
        in: query
        description: The most tokens. It defaults to 4,000, and the first record always fits.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: depth
        in: query
        description: How many levels below the memory to read. It defaults to 0.
        required: false
        schema:
          type: integer
          format: int32
          minimum: 0
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: What an agent is given without asking.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MemoryPriming"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/v1/harnesses/{id}/memories":
    get:
      summary: List the memories of a harness's agent
      operationId: getHarnessMemories
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: Its grants and its settings.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HarnessMemories"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
    put:
      summary: Set a harness's default memory, and whether its turns are observed
      operationId: setHarnessMemories
      parameters:
      - name: id
        in: path
        description: A harness's id or resource name.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HarnessMemoryChanges"
        required: true
      responses:
        "200":
          description: Its grants and its settings.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HarnessMemories"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: admin
  /mcp:
    post:
      summary: The MCP server
      operationId: callMcp
      requestBody:
        content:
          application/json:
            schema:
              type: object
        required: true
      responses:
        "200":
          description: The answer to a request of MCP's Streamable HTTP.
          content:
            application/json:
              schema:
                type: object
            text/event-stream:
              schema:
                $ref: "#/components/schemas/ForeignEvent"
        "202":
          description: A notification was taken.
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
      parameters:
      - $ref: "#/components/parameters/Version"
  /openai/v1/models:
    get:
      summary: List harnesses as models
      operationId: listModelsForOpenai
      responses:
        "200":
          description: OpenAI's list of models.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
      parameters:
      - $ref: "#/components/parameters/Version"
  "/openai/v1/models/{id}":
    get:
      summary: Read a harness as a model
      operationId: getModelForOpenai
      parameters:
      - name: id
        in: path
        description: A harness's name, alone or with a slash and a model.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: OpenAI's model.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  /openai/v1/responses:
    post:
      summary: Run a task, as OpenAI's Responses API would
      operationId: createResponseForOpenai
      parameters:
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              type: object
        required: true
      responses:
        "200":
          description: OpenAI's response, or its events if stream is true.
          content:
            application/json:
              schema:
                type: object
            text/event-stream:
              schema:
                $ref: "#/components/schemas/ForeignEvent"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/openai/v1/responses/{id}":
    get:
      summary: Read a response in OpenAI's form, or follow its events
      operationId: getResponseForOpenai
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - name: stream
        in: query
        description: Whether to answer with events.
        required: false
        schema:
          type: boolean
          default: false
      - name: starting_after
        in: query
        description: The number of the last event seen. `Last-Event-ID` wins over it.
        required: false
        schema:
          type: integer
          format: int64
      - name: Last-Event-ID
        in: header
        description: The `sequence_number` of the last event seen. The stream starts after it.
        required: false
        schema:
          type: integer
          format: int64
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: Events if stream or Last-Event-ID is given, and otherwise OpenAI's response.
          content:
            application/json:
              schema:
                type: object
            text/event-stream:
              schema:
                $ref: "#/components/schemas/ForeignEvent"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    delete:
      summary: Delete a response
      operationId: deleteResponseForOpenai
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/openai/v1/responses/{id}/cancel":
    post:
      summary: Cancel a task, and answer in OpenAI's form
      operationId: cancelResponseForOpenai
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: OpenAI's response. One that had ended is unchanged.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  /openai/v1/chat/completions:
    post:
      summary: Run a task, as OpenAI's Chat Completions would
      operationId: createChatCompletion
      parameters:
      - name: Idempotency-Key
        in: header
        description: A request that repeats a key gets what the first one made.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          application/json:
            schema:
              type: object
        required: true
      responses:
        "200":
          description: OpenAI's chat completion, or its chunks if stream is true.
          content:
            application/json:
              schema:
                type: object
            text/event-stream:
              schema:
                $ref: "#/components/schemas/ForeignEvent"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  /openai/v1/files:
    get:
      summary: List uploads
      operationId: listUploadsForOpenai
      parameters:
      - name: limit
        in: query
        description: The most objects to return. More than 1000 counts as 1000.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          minimum: 1
      - name: after
        in: query
        description: The id of the last object seen.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: OpenAI's list of files, newest first.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    post:
      summary: Upload a file for later tasks
      operationId: createUploadForOpenai
      parameters:
      - name: user
        in: query
        description: >-
          The end user that the file belongs to. That of a member or a user token is
          always their own.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      requestBody:
        content:
          multipart/form-data:
            schema:
              type: object
              description: The form of an upload. Other fields, such as `purpose`, are ignored.
              required:
              - file
              properties:
                file:
                  type: string
                  format: binary
        required: true
      responses:
        "200":
          description: The upload.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Upload"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  /openai/v1/containers:
    get:
      summary: List sessions as containers
      operationId: listContainersForOpenai
      parameters:
      - name: limit
        in: query
        description: The most objects to return. More than 1000 counts as 1000.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          minimum: 1
      - name: after
        in: query
        description: The id of the last object seen.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: OpenAI's list of containers, newest first.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/openai/v1/containers/{id}":
    get:
      summary: Read a session as a container
      operationId: getContainerForOpenai
      parameters:
      - name: id
        in: path
        description: A session's container_id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: OpenAI's container.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    delete:
      summary: Delete a container's session
      operationId: deleteContainerForOpenai
      parameters:
      - name: id
        in: path
        description: A session's container_id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/openai/v1/containers/{id}/files":
    get:
      summary: List a container's files
      operationId: listContainerFilesForOpenai
      parameters:
      - name: id
        in: path
        description: A session's container_id.
        required: true
        schema:
          type: string
      - name: limit
        in: query
        description: The most objects to return. More than 1000 counts as 1000.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          minimum: 1
      - name: after
        in: query
        description: The id of the last object seen.
        required: false
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: OpenAI's list of container files, by path.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/openai/v1/containers/{id}/files/{file_id}":
    get:
      summary: Read the details of a container's file
      operationId: getContainerFileForOpenai
      parameters:
      - name: id
        in: path
        description: A session's container_id.
        required: true
        schema:
          type: string
      - name: file_id
        in: path
        description: An artifact's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: OpenAI's container file.
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/openai/v1/responses/{id}/input_items":
    get:
      summary: List a task's input
      operationId: listInputItemsForOpenai
      parameters:
      - name: id
        in: path
        description: A response's id.
        required: true
        schema:
          type: string
      - name: limit
        in: query
        description: The most items to return. The default is all.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: after
        in: query
        description: The id of the last item seen.
        required: false
        schema:
          type: string
      - name: order
        in: query
        description: The order of the items. The default is `asc`.
        required: false
        schema:
          type: string
          enum:
          - asc
          - desc
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: A page of items. Files appear without their bytes.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/InputItemList"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/openai/v1/files/{id}":
    get:
      summary: Read an upload's details
      operationId: getUploadForOpenai
      parameters:
      - name: id
        in: path
        description: An upload's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The upload.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Upload"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
    delete:
      summary: Delete an upload
      description: Sessions that were given the file keep it.
      operationId: deleteUploadForOpenai
      parameters:
      - name: id
        in: path
        description: An upload's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Deleted"
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: runner
      x-uhpop-also:
      - member
      - user-token
  "/openai/v1/files/{id}/content":
    get:
      summary: Download an upload
      operationId: downloadUploadForOpenai
      parameters:
      - name: id
        in: path
        description: An upload's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The bytes as an attachment, with a media type guessed from the file's name.
          headers:
            Content-Disposition:
              schema:
                type: string
              required: true
          content:
            "*/*": {}
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
  "/openai/v1/containers/{id}/files/{file_id}/content":
    get:
      summary: Download a file of a session
      operationId: downloadArtifactForOpenai
      parameters:
      - name: id
        in: path
        description: A session's container_id.
        required: true
        schema:
          type: string
      - name: file_id
        in: path
        description: An artifact's id.
        required: true
        schema:
          type: string
      - $ref: "#/components/parameters/Version"
      responses:
        "200":
          description: The bytes as an attachment, with a media type guessed from the file's name.
          headers:
            Content-Disposition:
              schema:
                type: string
              required: true
          content:
            "*/*": {}
        default:
          $ref: "#/components/responses/Error"
      x-uhpop-role: viewer
      x-uhpop-also:
      - member
      - user-token
components:
  securitySchemes:
    apiKey:
      type: http
      scheme: bearer
      description: >-
        An API key, a user token, a ServiceAccount token or an OIDC token. The header
        Uhpop-Tenant picks a token's tenant.
  parameters:
    Version:
      name: UHP-Version
      in: header
      description: >-
        The protocol version, by default the newest. Any other than these is refused
        with 400.
      required: false
      schema:
        type: string
        enum:
        - "2026-10-19"
        - "2026-10-04"
        - "2026-09-28"
        - "2026-09-12"
        - "2026-08-11"
  responses:
    Error:
      description: >-
        The request was not carried out. A task that fails is not this, but a response
        with an error.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/ErrorEnvelope"
  schemas:
    Abilities:
      type: object
      required:
      - input_requests
      - approvals
      - max_step
      - native_skills
      properties:
        input_requests:
          type: boolean
        approvals:
          type: boolean
        max_step:
          type: boolean
        native_skills:
          type: boolean
    Activity:
      type: object
      required:
      - kind
      - name
      - detail
      - since
      properties:
        kind:
          $ref: "#/components/schemas/ActivityKind"
        name:
          type: string
          description: The tool's name, or empty.
        detail:
          type: string
          description: The start of the tool's arguments, or empty.
        since:
          type: integer
          format: int64
          description: Unix seconds.
    ActivityKind:
      type: string
      description: What a task can be busy with.
      enum:
      - waiting
      - setup
      - model
      - tool
      - check
      - finishing
    Allowance:
      type: object
      properties:
        tokens:
          type:
          - integer
          - "null"
          format: int64
          description: Input and output tokens together, cached ones included.
          minimum: 0
        usd:
          type:
          - number
          - "null"
          format: double
          description: US dollars, at the platform's prices. A model without a price is then refused.
    Api:
      type: string
      enum:
      - anthropic-messages
      - openai-responses
      - openai-chat
      - gemini
    Artifact:
      type: object
      description: A file in a session's workspace.
      required:
      - id
      - object
      - container_id
      - filename
      - bytes
      - created_at
      - download_url
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - file
        container_id:
          type: string
        filename:
          type: string
          description: Its path in the workspace.
        bytes:
          type: integer
          format: int64
          minimum: 0
        created_at:
          type: integer
          format: int64
        download_url:
          type: string
    ArtifactList:
      type: object
      required:
      - session_id
      - files
      properties:
        session_id:
          type: string
        files:
          type: array
          items:
            $ref: "#/components/schemas/Artifact"
    Auth:
      type: object
      description: The ways to sign in, and who the caller is.
      required:
      - methods
      - principal
      properties:
        methods:
          type: array
          items:
            type: string
            enum:
            - key
            - oidc
        principal:
          oneOf:
          - $ref: "#/components/schemas/Principal"
            description: The caller, or null for one that is not signed in.
          - type: "null"
    AuthorAsked:
      type: object
      required:
      - name
      - email
      properties:
        name:
          type: string
        email:
          type: string
      additionalProperties: false
    Backend:
      type: object
      description: The models of one base, which UHP calls a backend.
      required:
      - default
      - models
      properties:
        default:
          type: string
        models:
          type: array
          items:
            $ref: "#/components/schemas/Model"
    Base:
      type: object
      description: An installed base, which a harness can name.
      required:
      - id
      - object
      - label
      - adapter
      - apis
      - defaultModel
      - tools
      - abilities
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - base
        label:
          type: string
        adapter:
          type: string
        apis:
          type: array
          items:
            $ref: "#/components/schemas/Api"
          description: The model APIs that it speaks.
        defaultModel:
          type:
          - string
          - "null"
        tools:
          type: array
          items:
            $ref: "#/components/schemas/BaseTool"
        abilities:
          $ref: "#/components/schemas/Abilities"
    BaseList:
      type: object
      required:
      - bases
      properties:
        bases:
          type: array
          items:
            $ref: "#/components/schemas/Base"
    BaseTool:
      type: object
      required:
      - name
      - kind
      - block
      properties:
        name:
          type: string
        kind:
          type: string
          description: The name that all bases share.
        block:
          $ref: "#/components/schemas/Block"
    Batch:
      type: object
      description: A `HarnessBatch`.
      required:
      - name
      - object
      - phase
      - reason
      - message
      - total
      - waiting
      - active
      - completed
      - failed
      - cancelled
      - total_tokens
      - cost_usd
      - parallelism
      - arena
      - trigger
      - created_at
      properties:
        name:
          type: string
        object:
          type: string
          enum:
          - uhpop_batch
        phase:
          $ref: "#/components/schemas/BatchPhase"
        reason:
          type: string
        message:
          type: string
        total:
          type: integer
          format: int64
        waiting:
          type: integer
          format: int64
        active:
          type: integer
          format: int64
        completed:
          type: integer
          format: int64
        failed:
          type: integer
          format: int64
        cancelled:
          type: integer
          format: int64
        total_tokens:
          type: integer
          format: int64
        cost_usd:
          type: number
          format: double
        parallelism:
          type: integer
          format: int32
          minimum: 0
        arena:
          type: boolean
          description: It compares harnesses.
        trigger:
          type:
          - string
          - "null"
          description: The trigger that made it.
        created_at:
          type: integer
          format: int64
    BatchItem:
      type: object
      description: One item, with its latest task.
      required:
      - number
      - item
      - state
      - attempt
      - task
      - details
      properties:
        number:
          type: integer
          format: int64
          description: Its place in the list, from 1.
        item:
          type: object
          additionalProperties:
            type: string
          propertyNames:
            type: string
        state:
          $ref: "#/components/schemas/RunState"
        attempt:
          type: integer
          format: int64
          description: From 1.
        task:
          type: string
          description: The name of its `HarnessTask`, whether or not that exists.
        details:
          $ref: "#/components/schemas/RunDetails"
    BatchItemList:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            $ref: "#/components/schemas/BatchItem"
        next_cursor:
          type:
          - string
          - "null"
        ignored_parameters:
          type: array
          items:
            type: string
          description: The query parameters that had no effect.
    BatchList:
      type: object
      required:
      - batches
      - next_cursor
      properties:
        batches:
          type: array
          items:
            $ref: "#/components/schemas/Batch"
        next_cursor:
          type:
          - string
          - "null"
        ignored_parameters:
          type: array
          items:
            type: string
          description: The query parameters that had no effect.
    BatchPhase:
      type: string
      enum:
      - Pending
      - Running
      - Suspended
      - Completed
      - Failed
      - Cancelled
    Block:
      type: string
      description: What disabling a tool does.
      enum:
      - hard
      - instruction
    BudgetList:
      type: object
      required:
      - budgets
      properties:
        budgets:
          type: array
          items:
            $ref: "#/components/schemas/BudgetUse"
    BudgetPeriod:
      type: string
      enum:
      - day
      - month
    BudgetSpec:
      type: object
      properties:
        task:
          oneOf:
          - $ref: "#/components/schemas/Allowance"
            description: >-
              For each task. One that reaches it gets no further model call, and ends as
              Incomplete.
          - type: "null"
        day:
          oneOf:
          - $ref: "#/components/schemas/Allowance"
            description: >-
              For all tasks of a UTC day. Once it is spent, running tasks end as Incomplete
              and new ones are refused.
          - type: "null"
        month:
          oneOf:
          - $ref: "#/components/schemas/Allowance"
            description: The same for a calendar month.
          - type: "null"
        user:
          oneOf:
          - $ref: "#/components/schemas/UserBudget"
            description: For each end user. A task that has no user is not bound by it.
          - type: "null"
    BudgetUnit:
      type: string
      enum:
      - usd
      - tokens
    BudgetUse:
      type: object
      description: One limit of a daily or monthly budget, and how much of it is used.
      required:
      - harness
      - period
      - unit
      - limit
      - spent
      - left
      properties:
        harness:
          type:
          - string
          - "null"
          description: The name of the harness whose budget it is. The tenant's own has none.
        period:
          $ref: "#/components/schemas/BudgetPeriod"
          description: The current day or month, in UTC.
        unit:
          $ref: "#/components/schemas/BudgetUnit"
          description: What the three figures count.
        limit:
          type: number
          format: double
          description: The budget.
        spent:
          type: number
          format: double
          description: What tasks have used in the period.
        left:
          type: number
          format: double
          description: What they may still use.
    Bundle:
      type: object
      description: A skill or a plugin. It has its files, or a blob that stands for them.
      required:
      - name
      - enabled
      properties:
        name:
          type: string
        enabled:
          type: boolean
        blob:
          type: string
        files:
          type: array
          items:
            $ref: "#/components/schemas/BundleFile"
    BundleFile:
      oneOf:
      - type: object
        required:
        - path
        - content
        properties:
          path:
            type: string
          content:
            type: string
      - type: object
        required:
        - path
        - content_b64
        properties:
          path:
            type: string
          content_b64:
            type: string
      description: A file, in the form in which it was sent.
    Catalog:
      type: object
      required:
      - backends
      properties:
        backends:
          type: object
          additionalProperties:
            $ref: "#/components/schemas/Backend"
          propertyNames:
            type: string
    Check:
      type: object
      description: A command that judges each task's work.
      required:
      - command
      properties:
        command:
          type: string
          maxLength: 65536
          minLength: 1
        files:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/CheckFile"
          description: >-
            The files that only the command sees. An entry that names a ConfigMap can only
            be sent back as it was read.
          maxItems: 32
        retries:
          type:
          - integer
          - "null"
          format: int32
          description: How often a failure goes back to the agent.
          maximum: 10
          minimum: 0
      additionalProperties: false
    CheckFile:
      type: object
      properties:
        path:
          type:
          - string
          - "null"
          description: >-
            Where in the workspace to put the file, or for a whole ConfigMap the folder.
            Defaults to the keys' own names.
        content:
          type:
          - string
          - "null"
          description: The file's text.
        configMap:
          type:
          - string
          - "null"
          description: >-
            A ConfigMap in this namespace, in place of `content`. It is read when the task
            is accepted.
        key:
          type:
          - string
          - "null"
          description: The one key to take. Without it, every key becomes a file.
    Choice:
      type: object
      required:
      - id
      - label
      properties:
        id:
          type: string
        label:
          type: string
    Citation:
      allOf:
      - type: object
        description: Where to get an artifact.
        required:
        - container_id
        - file_id
        - filename
        - download_url
        properties:
          container_id:
            type: string
          file_id:
            type: string
          filename:
            type: string
          download_url:
            type: string
      - type: object
        required:
        - start_index
        - end_index
        - type
        properties:
          start_index:
            type: integer
            description: Where in the text the citation starts, in Unicode code points.
            minimum: 0
          end_index:
            type: integer
            minimum: 0
          type:
            type: string
            enum:
            - container_file_citation
      description: A file that the turn wrote.
    CommandResult:
      type: object
      description: How a setup or a check ended.
      required:
      - passed
      - exit_code
      - output
      properties:
        passed:
          type: boolean
        exit_code:
          type:
          - integer
          - "null"
          format: int32
        output:
          type: string
        retries:
          type: integer
          format: int32
          description: How many failures of a check went back to the agent. It is absent if none did.
          minimum: 0
    DeclaredPackages:
      type: object
      required:
      - pip
      - npm
      - apt
      properties:
        pip:
          type: array
          items:
            $ref: "#/components/schemas/PackageSpec"
        npm:
          type: array
          items:
            $ref: "#/components/schemas/PackageSpec"
        apt:
          type: array
          items:
            $ref: "#/components/schemas/PackageSpec"
    Deleted:
      type: object
      description: An object that is gone.
      required:
      - id
      - object
      - deleted
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - harness
          - response
          - session
          - file
          - environment
          - memory.grant
          - uhpop_key
          - uhpop_user
          - uhpop_batch
          - uhpop_message
        deleted:
          type: boolean
          enum:
          - true
        sessions:
          type: string
          enum:
          - kept
    DeletedEnvironmentFile:
      type: object
      required:
      - path
      - deleted
      properties:
        path:
          type: string
        deleted:
          type: boolean
          enum:
          - true
    DeletedMemory:
      type: object
      required:
      - id
      - deleted
      - memories
      properties:
        id:
          type: string
        deleted:
          type: boolean
          enum:
          - true
        memories:
          type: array
          items:
            type: string
          description: The ids of all that went with it and that the caller could see, up to 10,000.
    Delivery:
      type: object
      description: One event for one webhook.
      required:
      - id
      - object
      - url
      - status
      - event
      - attempts
      - last_error
      - created_at
      - next_attempt_at
      - delivered_at
      properties:
        id:
          type: string
          description: The header `webhook-id` of every try.
        object:
          type: string
          enum:
          - uhpop_delivery
        url:
          type: string
          description: Without what looks like a credential.
        status:
          type: string
          enum:
          - pending
          - delivered
          - failed
        event:
          type: object
          description: The body that is sent.
        attempts:
          type: integer
          format: int64
        last_error:
          type:
          - string
          - "null"
          description: Why the latest try failed.
        created_at:
          type: integer
          format: int64
        next_attempt_at:
          type:
          - integer
          - "null"
          format: int64
        delivered_at:
          type:
          - integer
          - "null"
          format: int64
    DeliveryList:
      type: object
      required:
      - deliveries
      - next_cursor
      properties:
        deliveries:
          type: array
          items:
            $ref: "#/components/schemas/Delivery"
        next_cursor:
          type:
          - string
          - "null"
        ignored_parameters:
          type: array
          items:
            type: string
          description: The query parameters that had no effect.
    Discovery:
      type: object
      description: What this server offers.
      required:
      - object
      - protocol
      - versions
      - default_version
      - conformance_class
      - capabilities
      - plugin_schemas
      - implementation
      properties:
        object:
          type: string
          enum:
          - uhp.discovery
        protocol:
          type: string
          enum:
          - uhp
        versions:
          type: array
          items:
            type: string
        default_version:
          type: string
        conformance_class:
          type: string
        capabilities:
          type: object
          additionalProperties:
            type: boolean
          propertyNames:
            type: string
        plugin_schemas:
          type: array
          items:
            type: string
        implementation:
          $ref: "#/components/schemas/Implementation"
    Effort:
      type: string
      enum:
      - none
      - minimal
      - low
      - medium
      - high
      - xhigh
      - max
    Environment:
      type: object
      description: A project's files and dependencies, which sessions get read-only.
      required:
      - id
      - object
      - name
      - slug
      - description
      - entry
      - status
      - mount
      - version
      - latestVersion
      - files
      - packages
      - declared
      - runtime
      - versions
      - build
      - createdAt
      - updatedAt
      - uhpop_harness
      - uhpop_writable
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - environment
        name:
          type: string
        slug:
          type: string
        description:
          type: string
        entry:
          type: string
        status:
          type: string
          description: "`empty`, `building`, `ready` or `failed`."
        mount:
          type: string
          description: Where a session finds it.
        version:
          type:
          - integer
          - "null"
          format: int64
          description: The version that new sessions get.
        latestVersion:
          type:
          - integer
          - "null"
          format: int64
        files:
          $ref: "#/components/schemas/EnvironmentSize"
          description: Of its source.
        packages:
          type: array
          items:
            $ref: "#/components/schemas/InstalledPackage"
          description: What the active version has installed.
        declared:
          $ref: "#/components/schemas/DeclaredPackages"
        runtime:
          $ref: "#/components/schemas/EnvironmentRuntime"
        versions:
          type: array
          items:
            $ref: "#/components/schemas/EnvironmentVersion"
        build:
          oneOf:
          - $ref: "#/components/schemas/EnvironmentVersion"
            description: The latest.
          - type: "null"
        createdAt:
          type: integer
          format: int64
          description: In Unix milliseconds.
        updatedAt:
          type: integer
          format: int64
          description: In Unix milliseconds.
        uhpop_harness:
          type: string
          description: >-
            The name of the harness that its builds run as. It is empty for the tenant's
            default.
        uhpop_writable:
          type: boolean
          description: >-
            Whether its settings and files can be changed here. They cannot if a harness's
            manifest defines it.
    EnvironmentBuild:
      allOf:
      - $ref: "#/components/schemas/EnvironmentBuildSummary"
      - type: object
        required:
        - id
        - object
        - log
        - packages
        properties:
          id:
            type: string
            description: The environment's id.
          object:
            type: string
            enum:
            - environment.build
          log:
            type: string
            description: The last 200,000 bytes so far.
          packages:
            type: array
            items:
              $ref: "#/components/schemas/InstalledPackage"
    EnvironmentBuildSummary:
      type: object
      description: What a version entry and a build record both have.
      required:
      - version
      - status
      - stage
      - started_at
      - finished_at
      - error
      - files
      - bytes
      properties:
        version:
          type: integer
          format: int64
        status:
          type: string
          description: "`building`, `ready` or `failed`."
        stage:
          type: string
          description: The step that is running.
        started_at:
          type: integer
          format: int64
        finished_at:
          type:
          - integer
          - "null"
          format: int64
        error:
          type: string
        files:
          type: integer
          format: int64
        bytes:
          type: integer
          format: int64
    EnvironmentDraft:
      type: object
      required:
      - name
      properties:
        name:
          type: string
          description: The first name gives the slug, which never changes.
          maxLength: 256
          minLength: 1
        description:
          type:
          - string
          - "null"
          maxLength: 4096
        entry:
          type:
          - string
          - "null"
          description: How the project is run. The agent is told this as it is written.
          maxLength: 4096
        packages:
          oneOf:
          - $ref: "#/components/schemas/PackageLists"
          - type: "null"
        runtime:
          oneOf:
          - $ref: "#/components/schemas/EnvironmentRuntime"
          - type: "null"
        uhpop_harness:
          type:
          - string
          - "null"
          description: |-
            The harness whose image, variables, egress and git credential its builds and imports have. It defaults to the
            tenant's default harness.
    EnvironmentFile:
      type: object
      required:
      - path
      - dir
      - bytes
      - mtime
      properties:
        path:
          type: string
        dir:
          type: boolean
        bytes:
          type: integer
          format: int64
          minimum: 0
        mtime:
          type: integer
          format: int64
    EnvironmentFiles:
      allOf:
      - $ref: "#/components/schemas/EnvironmentSize"
      - type: object
        required:
        - entries
        properties:
          entries:
            type: array
            items:
              $ref: "#/components/schemas/EnvironmentFile"
            description: Each folder comes before its content.
    EnvironmentFolder:
      type: object
      required:
      - path
      properties:
        path:
          type: string
    EnvironmentGitImport:
      type: object
      required:
      - git
      properties:
        git:
          $ref: "#/components/schemas/EnvironmentRepository"
        replace:
          type:
          - boolean
          - "null"
          description: Whether the files that the repository lacks are deleted.
    EnvironmentHarnesses:
      type: object
      required:
      - id
      - harnesses
      properties:
        id:
          type: string
        harnesses:
          type: array
          items:
            $ref: "#/components/schemas/HarnessName"
    EnvironmentImport:
      allOf:
      - $ref: "#/components/schemas/EnvironmentSize"
      - type: object
        required:
        - written
        - skipped
        properties:
          written:
            type: integer
            description: The number of files that it wrote.
            minimum: 0
          skipped:
            type: integer
            format: int64
            description: The number of links, dependencies and paths outside the root that it left out.
            minimum: 0
    EnvironmentList:
      type: object
      required:
      - object
      - environments
      properties:
        object:
          type: string
          enum:
          - list
        environments:
          type: array
          items:
            $ref: "#/components/schemas/Environment"
    EnvironmentRepository:
      type: object
      required:
      - url
      properties:
        url:
          type: string
          description: >-
            The repository, over HTTP(S). It gets the harness's credential if the harness's
            `git` names it.
        ref:
          type:
          - string
          - "null"
          description: A branch, a tag or a commit. Defaults to the repository's default branch.
    EnvironmentRuntime:
      type: object
      properties:
        python:
          type: string
          description: A minor version, or nothing for the image's default.
    EnvironmentSize:
      type: object
      description: The number of files, without folders, and their bytes.
      required:
      - count
      - bytes
      properties:
        count:
          type: integer
          format: int64
        bytes:
          type: integer
          format: int64
    EnvironmentVersion:
      allOf:
      - $ref: "#/components/schemas/EnvironmentBuildSummary"
      - type: object
        required:
        - packages
        properties:
          packages:
            type: integer
            format: int64
            description: How many it has installed.
    EnvironmentVersions:
      type: object
      required:
      - id
      - active
      - versions
      properties:
        id:
          type: string
        active:
          type:
          - integer
          - "null"
          format: int64
        versions:
          type: array
          items:
            $ref: "#/components/schemas/EnvironmentVersion"
    Error:
      type: object
      required:
      - type
      - code
      - message
      - param
      - detail
      properties:
        type:
          $ref: "#/components/schemas/ErrorType"
        code:
          type: string
        message:
          type: string
        param:
          type:
          - string
          - "null"
          description: The field at fault.
        detail:
          type:
          - object
          - "null"
    ErrorEnvelope:
      type: object
      description: The body of an answer to a request that was not carried out.
      required:
      - error
      properties:
        error:
          $ref: "#/components/schemas/Error"
    ErrorType:
      type: string
      enum:
      - invalid_request_error
      - authentication_error
      - permission_error
      - rate_limit_error
      - harness_error
      - server_error
    Event:
      allOf:
      - $ref: "#/components/schemas/EventBody"
      - type: object
        required:
        - type
        - sequence_number
        properties:
          type:
            type: string
          sequence_number:
            type: integer
            format: int64
            minimum: 0
          response_id:
            type: string
            description: Only in a harness's feed.
          session_id:
            type: string
            description: Only in a harness's feed.
      - oneOf:
        - properties:
            type:
              enum:
              - response.created
              - response.in_progress
              - response.completed
              - response.incomplete
              - response.failed
          required:
          - response
        - properties:
            type:
              enum:
              - response.output_item.added
              - response.output_item.done
          required:
          - item
        - properties:
            type:
              enum:
              - response.content_part.added
              - response.content_part.done
          required:
          - content_index
          - part
        - properties:
            type:
              enum:
              - response.output_text.delta
          required:
          - content_index
          - delta
        - properties:
            type:
              enum:
              - response.output_text.done
          required:
          - content_index
          - text
        - properties:
            type:
              enum:
              - response.output_text.annotation.added
          required:
          - content_index
          - annotation
        - properties:
            type:
              enum:
              - response.reasoning_summary_part.added
              - response.reasoning_summary_part.done
          required:
          - summary_index
          - part
        - properties:
            type:
              enum:
              - response.reasoning_summary_text.delta
          required:
          - summary_index
          - delta
        - properties:
            type:
              enum:
              - response.function_call_arguments.delta
          required:
          - delta
        - properties:
            type:
              enum:
              - response.function_call_arguments.done
          required:
          - arguments
      description: |-
        An event. A stream ends with `response.completed`, `response.incomplete` or `response.failed`.
        A cancelled task ends with `response.failed`.
    EventBody:
      oneOf:
      - type: object
        description: For `response.created`, `response.in_progress` and the three that end a stream.
        required:
        - response
        properties:
          response:
            $ref: "#/components/schemas/Response"
      - type: object
        description: For `response.output_item.*`.
        required:
        - output_index
        - item
        properties:
          output_index:
            type: integer
            minimum: 0
          item:
            $ref: "#/components/schemas/OutputItem"
      - allOf:
        - $ref: "#/components/schemas/Position"
        - type: object
          required:
          - part
          properties:
            part:
              $ref: "#/components/schemas/Part"
        description: For `response.content_part.*` and `response.reasoning_summary_part.*`.
      - allOf:
        - $ref: "#/components/schemas/Position"
        - type: object
          required:
          - delta
          properties:
            delta:
              type: string
        description: For each type that ends in `.delta`.
      - allOf:
        - $ref: "#/components/schemas/Position"
        - type: object
          required:
          - text
          properties:
            text:
              type: string
        description: For `response.output_text.done`.
      - allOf:
        - $ref: "#/components/schemas/Position"
        - type: object
          required:
          - annotation_index
          - annotation
          properties:
            annotation_index:
              type: integer
              minimum: 0
            annotation:
              $ref: "#/components/schemas/Citation"
        description: For `response.output_text.annotation.added`.
      - allOf:
        - $ref: "#/components/schemas/Position"
        - type: object
          required:
          - name
          - arguments
          properties:
            name:
              type: string
            arguments:
              type: string
        description: For `response.function_call_arguments.done`.
      description: The fields of an event that depend on its type.
    FileDraft:
      type: object
      description: A file of a skill or a plugin. It has text or base64 content, but not both.
      required:
      - path
      properties:
        path:
          type: string
          description: A relative path inside the folder.
          maxLength: 255
          minLength: 1
        content:
          type:
          - string
          - "null"
        content_b64:
          type:
          - string
          - "null"
      additionalProperties: false
      patternProperties:
        ^(contentB64)$: {}
    Firing:
      type: object
      description: One time, webhook or request for one trigger.
      required:
      - number
      - object
      - cause
      - event_type
      - state
      - name
      - resource
      - details
      - created_at
      properties:
        number:
          type: integer
          format: int64
          description: In the order of arrival, from 1.
        object:
          type: string
          enum:
          - uhpop_firing
        cause:
          $ref: "#/components/schemas/FiringCause"
        event_type:
          type: string
          description: For a forge, the kind of event that its header names.
        state:
          $ref: "#/components/schemas/RunState"
        name:
          type: string
          description: The name of the task or batch that it makes, whether or not that exists.
        resource:
          oneOf:
          - $ref: "#/components/schemas/ResourceKind"
            description: Which of the two it has made, for as long as that is kept.
          - type: "null"
        details:
          $ref: "#/components/schemas/RunDetails"
        created_at:
          type: integer
          format: int64
    FiringCause:
      type: string
      enum:
      - schedule
      - webhook
      - manual
    FiringList:
      type: object
      required:
      - firings
      - next_cursor
      properties:
        firings:
          type: array
          items:
            $ref: "#/components/schemas/Firing"
        next_cursor:
          type:
          - string
          - "null"
        ignored_parameters:
          type: array
          items:
            type: string
          description: The query parameters that had no effect.
    Folder:
      type: object
      required:
      - files
      properties:
        files:
          type: array
          items:
            $ref: "#/components/schemas/BundleFile"
    ForeignEvent:
      type: object
      description: One message of a stream whose data OpenAI or MCP describes.
      required:
      - data
      properties:
        data:
          type: string
    GitRequest:
      type: object
      description: >-
        A task's git settings, laid over the harness's. A `url` that the harness does
        not serve gets no credential.
      properties:
        url:
          type:
          - string
          - "null"
        ref:
          type:
          - string
          - "null"
        push:
          type:
          - boolean
          - "null"
        branch:
          type:
          - string
          - "null"
        commit_message:
          type:
          - string
          - "null"
        pull_request:
          oneOf:
          - $ref: "#/components/schemas/PullRequestAsked"
          - type: "null"
        author:
          oneOf:
          - $ref: "#/components/schemas/AuthorAsked"
          - type: "null"
        hooks:
          type:
          - boolean
          - "null"
        submodules:
          type:
          - boolean
          - "null"
        require_check:
          type:
          - boolean
          - "null"
      additionalProperties: false
    GitResult:
      type: object
      description: What a task pushed.
      required:
      - branch
      - commit
      - pull_request_url
      properties:
        branch:
          type: string
        commit:
          type: string
        pull_request_url:
          type:
          - string
          - "null"
    GrantedMemory:
      type: object
      required:
      - id
      - name
      - privileges
      - default
      properties:
        id:
          type: string
        name:
          type: string
        privileges:
          type: array
          items:
            $ref: "#/components/schemas/Privilege"
        default:
          type: boolean
    HandoffRequest:
      allOf:
      - $ref: "#/components/schemas/TaskRequest"
      - type: object
        required:
        - metadata
        properties:
          metadata:
            type: object
            required:
            - harness_id
            properties:
              harness_id:
                type: string
                minLength: 1
          previous_response_id:
            type: "null"
          branch:
            enum:
            - false
            - null
      description: >-
        A task that names its harness. It can neither branch nor resume, and the path
        gives its previous response.
    Harness:
      type: object
      description: A base with its settings.
      required:
      - id
      - object
      - name
      - base
      - baseLabel
      - defaultModel
      - systemPrompt
      - mcpServers
      - skills
      - plugins
      - environment
      - disabledTools
      - maxStep
      - timeoutSeconds
      - createdAt
      - uhpop_resource
      - uhpop_writable
      - uhpop_status
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - harness
        name:
          type: string
        base:
          type: string
        baseLabel:
          type: string
        defaultModel:
          type: string
        systemPrompt:
          type: string
        mcpServers:
          type: array
          items:
            $ref: "#/components/schemas/McpServer"
        skills:
          type: array
          items:
            $ref: "#/components/schemas/Bundle"
        plugins:
          type: array
          items:
            $ref: "#/components/schemas/Plugin"
        environment:
          type: string
          description: The id of the environment that its sessions get. It is empty if they get none.
        disabledTools:
          type: array
          items:
            type: string
        maxStep:
          type:
          - integer
          - "null"
          format: int32
          minimum: 0
        timeoutSeconds:
          type:
          - integer
          - "null"
          format: int32
          minimum: 0
        createdAt:
          type: integer
          format: int64
          description: When it was created, in Unix milliseconds.
        uhpop_resource:
          type: string
          description: The name of the `Harness` resource.
        uhpop_writable:
          type: boolean
          description: Whether it can be changed here. It cannot if another tool manages the resource.
        uhpop_status:
          $ref: "#/components/schemas/HarnessStatus"
        uhpop_setup:
          $ref: "#/components/schemas/Setup"
        uhpop_check:
          $ref: "#/components/schemas/Check"
        uhpop_services:
          type: array
          items:
            $ref: "#/components/schemas/Service"
    HarnessDraft:
      type: object
      description: |-
        A harness's settings. A harness that was read can be sent back: its read-only fields are ignored, and a
        camel-case name counts where the snake-case one is absent. Any other field is refused with 422.
      properties:
        base:
          type:
          - string
          - "null"
          description: An installed base. It cannot change.
        name:
          type:
          - string
          - "null"
          maxLength: 256
        default_model:
          type:
          - string
          - "null"
          maxLength: 256
        system_prompt:
          type:
          - string
          - "null"
          maxLength: 262144
        disabled_tools:
          type:
          - array
          - "null"
          items:
            type: string
        max_step:
          type:
          - integer
          - "null"
          format: int32
          maximum: 2147483647
          minimum: 1
        timeout_seconds:
          type:
          - integer
          - "null"
          format: int32
          maximum: 604800
          minimum: 1
        mcp_servers:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/McpServerDraft"
          maxItems: 64
        skills:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/SkillDraft"
          maxItems: 64
        plugins:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/PluginDraft"
          maxItems: 64
        environment:
          type:
          - string
          - "null"
          description: The id or the slug of the environment that its sessions get.
          maxLength: 256
        uhpop_setup:
          oneOf:
          - $ref: "#/components/schemas/Setup"
            description: The setup. A write that leaves it out keeps it, and null removes it.
          - type: "null"
        uhpop_check:
          oneOf:
          - $ref: "#/components/schemas/Check"
            description: The check. A write that leaves it out keeps it, and null removes it.
          - type: "null"
        uhpop_services:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/Service"
          description: The services. A write that leaves the list out keeps it, and null removes it.
          maxItems: 8
      additionalProperties: false
      patternProperties:
        ^(id|object|baseLabel|createdAt|uhpop_resource|uhpop_writable|uhpop_status)$: {}
        ^(defaultModel|systemPrompt|disabledTools|maxStep|timeoutSeconds|mcpServers)$: {}
    HarnessList:
      type: object
      required:
      - harnesses
      properties:
        harnesses:
          type: array
          items:
            $ref: "#/components/schemas/Harness"
    HarnessMemories:
      type: object
      required:
      - object
      - principal
      - default_memory_id
      - observe
      - data
      properties:
        object:
          type: string
          enum:
          - harness.memories
        principal:
          type: string
          description: What a grant calls the agent.
        default_memory_id:
          type:
          - string
          - "null"
        observe:
          type: boolean
        data:
          type: array
          items:
            $ref: "#/components/schemas/GrantedMemory"
          description: The first 200 that it was granted, apart from those that belong to an end user.
    HarnessMemoryChanges:
      type: object
      description: A field that is left out stays as it is.
      properties:
        default_memory_id:
          type:
          - string
          - "null"
          description: >-
            Where the agent's records go unless it says otherwise. It must hold `write` on
            it.
        observe:
          type:
          - boolean
          - "null"
          description: Whether each turn is kept there as an episode.
    HarnessModels:
      type: object
      required:
      - harness_id
      - backend
      - default
      - fallback
      - models
      properties:
        harness_id:
          type: string
        backend:
          type: string
        default:
          type: string
        fallback:
          type: string
        models:
          type: array
          items:
            $ref: "#/components/schemas/Model"
    HarnessName:
      type: object
      required:
      - id
      - name
      - base
      properties:
        id:
          type: string
        name:
          type: string
        base:
          type: string
    HarnessStatus:
      type: object
      required:
      - ready
      - reason
      - message
      - default
      - pool
      - not_honoured
      properties:
        ready:
          type: boolean
        reason:
          type: string
        message:
          type: string
        default:
          type: boolean
          description: Whether tasks that name no harness get this one.
        pool:
          oneOf:
          - $ref: "#/components/schemas/PoolStatus"
          - type: "null"
        not_honoured:
          type: array
          items:
            type: string
          description: The settings that its base cannot honour.
    ImageUrl:
      oneOf:
      - type: string
      - type: object
        properties:
          url:
            type:
            - string
            - "null"
      description: An image's bytes, as in `file_data`. No other URL is fetched.
    Implementation:
      type: object
      required:
      - name
      - version
      properties:
        name:
          type: string
        version:
          type: string
    IncompleteDetails:
      type: object
      required:
      - reason
      properties:
        reason:
          $ref: "#/components/schemas/IncompleteReason"
    IncompleteReason:
      type: string
      enum:
      - max_steps
      - timeout
      - max_output_tokens
      - input_required
      - uhpop_output_limit
      - uhpop_budget_exhausted
    InputFile:
      type: object
      description: A file, which has either `file_id` or its bytes. A task takes at most 256 files.
      required:
      - type
      properties:
        type:
          type: string
          enum:
          - input_file
          - input_image
        filename:
          type:
          - string
          - "null"
        file_id:
          type:
          - string
          - "null"
          description: An upload's id.
        file_data:
          type:
          - string
          - "null"
          description: The bytes, as a data URL or in base64.
        image_url:
          oneOf:
          - $ref: "#/components/schemas/ImageUrl"
          - type: "null"
      allOf:
      - anyOf:
        - required:
          - file_id
        - required:
          - file_data
        - required:
          - image_url
    InputItem:
      oneOf:
      - $ref: "#/components/schemas/InputMessage"
      - $ref: "#/components/schemas/InputText"
      - $ref: "#/components/schemas/InputFile"
      - $ref: "#/components/schemas/InputResponse"
      - $ref: "#/components/schemas/ReplayedItem"
    InputItemList:
      type: object
      required:
      - object
      - data
      - first_id
      - last_id
      - has_more
      properties:
        object:
          type: string
          enum:
          - list
        data:
          type: array
          items:
            $ref: "#/components/schemas/StoredItem"
        first_id:
          type:
          - string
          - "null"
        last_id:
          type:
          - string
          - "null"
        has_more:
          type: boolean
    InputItems:
      type: array
      items:
        $ref: "#/components/schemas/InputItem"
      description: >-
        Items that end with a user message or an answer. What comes before that is
        history.
      minItems: 1
    InputMessage:
      type: object
      required:
      - role
      - content
      properties:
        type:
          oneOf:
          - type: string
            enum:
            - message
          - type: "null"
        role:
          $ref: "#/components/schemas/MessageRole"
        content:
          oneOf:
          - type: string
          - type: array
            items:
              $ref: "#/components/schemas/InputPart"
    InputPart:
      oneOf:
      - $ref: "#/components/schemas/InputText"
      - $ref: "#/components/schemas/InputFile"
    InputResponse:
      type: object
      description: The answer to the question that `previous_response_id` ended on.
      required:
      - type
      - input_request_id
      - answer
      properties:
        type:
          type: string
          enum:
          - input_response
        input_request_id:
          type: string
        answer:
          type:
          - string
          - "null"
          description: An option's id or any text. A secret reads back as null.
        uhpop_arguments:
          type:
          - object
          - "null"
          description: Arguments that an approval merges over the call's own. Null removes one.
        uhpop_always:
          type:
          - boolean
          - "null"
          description: Whether an approval on base `builtin` allows such calls from now on.
    InputText:
      type: object
      required:
      - type
      - text
      properties:
        type:
          type: string
          enum:
          - input_text
          - output_text
          - text
        text:
          type: string
    InputTokensDetails:
      type: object
      properties:
        cached_tokens:
          type: integer
          format: int64
          minimum: 0
        cache_write_tokens:
          type: integer
          format: int64
          minimum: 0
    InstalledPackage:
      type: object
      description: A package that a build has installed.
      required:
      - manager
      - name
      - version
      properties:
        manager:
          type: string
          description: "`pip`, `npm` or `apt`."
        name:
          type: string
        version:
          type: string
    ItemStatus:
      type: string
      enum:
      - in_progress
      - completed
      - incomplete
    Key:
      type: object
      description: An API key.
      required:
      - name
      - role
      - expires
      - created_at
      - revocable
      - problem
      properties:
        name:
          type: string
        role:
          type: string
          description: The role as the key's Secret spells it.
        expires:
          type:
          - string
          - "null"
          description: When it stops working, as an RFC 3339 time.
        created_at:
          type: integer
          format: int64
        revocable:
          type: boolean
          description: Whether it can be revoked here. It cannot if another tool would bring it back.
        problem:
          type:
          - string
          - "null"
          description: Why it does not work.
        key:
          type: string
          description: The key's value, which is shown only when it is made.
    KeyList:
      type: object
      required:
      - keys
      properties:
        keys:
          type: array
          items:
            $ref: "#/components/schemas/Key"
    KeySet:
      type: object
      description: A JSON Web Key Set.
      required:
      - keys
      properties:
        keys:
          type: array
          items:
            type: object
    McpServer:
      type: object
      required:
      - name
      - url
      - transport
      - enabled
      properties:
        name:
          type: string
        url:
          type: string
        transport:
          $ref: "#/components/schemas/McpTransport"
        enabled:
          type: boolean
        headers:
          type: object
          description: The headers to send, with credentials sealed or redacted.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        auth:
          type: string
          description: The sealed token. It can be sent back with the same `url`.
    McpServerDraft:
      type: object
      required:
      - name
      - url
      properties:
        name:
          type: string
          maxLength: 64
          minLength: 1
        url:
          type: string
          description: The server's address, without a user name or password.
          maxLength: 2048
          pattern: ^https?://
        transport:
          oneOf:
          - $ref: "#/components/schemas/McpTransport"
          - type: "null"
        enabled:
          type:
          - boolean
          - "null"
        headers:
          type:
          - object
          - "null"
          additionalProperties:
            type: string
          propertyNames:
            type: string
        auth:
          type:
          - string
          - "null"
          description: A token, which is stored sealed.
          maxLength: 16384
      additionalProperties: false
    McpTransport:
      type: string
      enum:
      - http
      - sse
    Memory:
      type: object
      description: A container of records, and of other memories.
      required:
      - id
      - object
      - name
      - description
      - parent_id
      - ancestors
      - restricted
      - provider
      - privileges
      - records
      - children
      - createdAt
      - updatedAt
      properties:
        id:
          type: string
        object:
          type: string
        name:
          type: string
        description:
          type: string
        parent_id:
          type:
          - string
          - "null"
          description: It is also null if the caller cannot see the parent.
        ancestors:
          type: array
          items:
            type: string
          description: The highest first, as far up as the caller can see.
        restricted:
          type: boolean
        provider:
          type: string
        privileges:
          type: array
          items:
            $ref: "#/components/schemas/Privilege"
          description: The caller's.
        records:
          $ref: "#/components/schemas/MemoryCount"
        children:
          $ref: "#/components/schemas/MemoryCount"
        createdAt:
          type: integer
          format: int64
          description: In Unix milliseconds.
        updatedAt:
          type: integer
          format: int64
          description: In Unix milliseconds.
        uhpop_user:
          type: string
          description: The end user that it belongs to.
    MemoryAuthor:
      type: object
      description: Who wrote a version, as the server stamped it.
      required:
      - kind
      - id
      properties:
        kind:
          type: string
          description: "`member` or `provider`."
        id:
          type: string
        type:
          type: string
          description: Of a member, `human` or `agent`.
        on_behalf_of:
          type: string
          description: The principal whose write made the provider write this.
    MemoryChanges:
      type: object
      description: A field that is left out stays as it is.
      properties:
        name:
          type:
          - string
          - "null"
          maxLength: 120
          minLength: 1
        description:
          type:
          - string
          - "null"
          maxLength: 1000
        parent_id:
          type:
          - string
          - "null"
          description: Null makes it a root.
        restricted:
          type:
          - boolean
          - "null"
    MemoryCount:
      type: object
      required:
      - count
      properties:
        count:
          type: integer
          format: int64
    MemoryDocuments:
      type: object
      description: Documents in the shapes that UHP gives them.
      required:
      - data
      properties:
        data:
          type: array
          items:
            type: object
    MemoryEdge:
      type: object
      required:
      - from
      - to
      - available
      properties:
        from:
          $ref: "#/components/schemas/MemoryEdgeEnd"
        to:
          $ref: "#/components/schemas/MemoryEdgeEnd"
        rel:
          type: string
        available:
          type: boolean
    MemoryEdgeEnd:
      type: object
      required:
      - record_id
      properties:
        memory_id:
          type: string
        record_id:
          type: string
    MemoryEpisodes:
      type: object
      required:
      - data
      properties:
        data:
          type: array
          items:
            $ref: "#/components/schemas/MemoryRecord"
    MemoryEraseRequest:
      type: object
      required:
      - record_ids
      properties:
        record_ids:
          type: array
          items:
            type: string
          maxItems: 100
          minItems: 1
    MemoryErasure:
      type: object
      required:
      - erased
      - unreachable
      properties:
        erased:
          type: array
          items:
            type: string
          description: The ids of the records that are gone, derived ones included.
        unreachable:
          type: array
          items:
            type: string
          description: "The ids of the copies that remain: derived records that the caller may not erase, and uploads."
    MemoryGrant:
      type: object
      required:
      - id
      - object
      - memory_id
      - principal
      - privileges
      - inherited
      properties:
        id:
          type: string
        object:
          type: string
        memory_id:
          type: string
          description: The memory that it was given on.
        principal:
          type: string
        privileges:
          type: array
          items:
            $ref: "#/components/schemas/Privilege"
        inherited:
          type: boolean
          description: Whether that memory is an ancestor of the one that was asked about.
    MemoryGrantList:
      type: object
      required:
      - data
      properties:
        data:
          type: array
          items:
            $ref: "#/components/schemas/MemoryGrant"
    MemoryGraph:
      type: object
      required:
      - object
      - nodes
      - edges
      - truncated
      - degraded
      properties:
        object:
          type: string
        nodes:
          type: array
          items:
            $ref: "#/components/schemas/MemoryNode"
        edges:
          type: array
          items:
            $ref: "#/components/schemas/MemoryEdge"
          description: Those between the nodes, and those whose target is unavailable.
        truncated:
          type: boolean
          description: Whether there are more nodes.
        degraded:
          type: array
          items:
            type: string
    MemoryGraphRequest:
      type: object
      properties:
        around:
          type:
          - string
          - "null"
          description: >-
            The id of the record to start from. By default, it starts from all in the
            memory and below it.
        hops:
          type:
          - integer
          - "null"
          format: int32
          description: How many references to follow, in either direction. It defaults to 1.
          maximum: 3
          minimum: 0
        types:
          type:
          - array
          - "null"
          items:
            type: string
          description: Only nodes of these types are returned.
        limit:
          type:
          - integer
          - "null"
          format: int32
          maximum: 500
          minimum: 1
    MemoryName:
      type: object
      required:
      - id
      - name
      properties:
        id:
          type: string
        name:
          type: string
    MemoryNode:
      type: object
      description: A record that a search has come to.
      required:
      - record
      - memory
      properties:
        record:
          $ref: "#/components/schemas/MemoryRecord"
        memory:
          $ref: "#/components/schemas/MemoryName"
    MemoryObservation:
      type: object
      required:
      - episodes
      properties:
        episodes:
          type: array
          items:
            $ref: "#/components/schemas/MemoryRecordDraft"
          maxItems: 100
          minItems: 1
    MemoryPage:
      type: object
      required:
      - data
      - next
      properties:
        data:
          type: array
          items:
            $ref: "#/components/schemas/Memory"
        next:
          type:
          - string
          - "null"
    MemoryPriming:
      type: object
      required:
      - records
      - tokens
      - truncated
      properties:
        records:
          type: array
          items:
            $ref: "#/components/schemas/MemoryRecord"
          description: The newest first.
        tokens:
          type: integer
          description: "An estimate: one for every four bytes of their text."
          minimum: 0
        truncated:
          type: boolean
          description: Whether a standing record was left out.
    MemoryRecall:
      type: object
      required:
      - results
      - children
      - degraded
      - abstain
      properties:
        results:
          type: array
          items:
            $ref: "#/components/schemas/MemoryResult"
        parent:
          $ref: "#/components/schemas/Memory"
        children:
          type: array
          items:
            $ref: "#/components/schemas/Memory"
          description: The first 50.
        degraded:
          type: array
          items:
            type: string
          description: What was asked for and not done.
        abstain:
          type: boolean
          description: Whether nothing was found.
    MemoryRecallRequest:
      type: object
      description: It needs at least one of `query`, `text` and `filters`.
      properties:
        query:
          type:
          - string
          - "null"
          description: >-
            A question. Its words are looked for and its meaning is not, which `degraded`
            says.
        text:
          type:
          - string
          - "null"
          description: Words to look for. A record needs only one of them.
        filters:
          type:
          - object
          - "null"
          description: "`{field, op, value}`, `{and: [...]}` or `{or: [...]}`."
        types:
          type:
          - array
          - "null"
          items:
            type: string
        as_of:
          type:
          - string
          - "null"
          description: Searches the memories as they stood at this ISO 8601 time.
        include:
          oneOf:
          - type: string
            enum:
            - active
            - all
          - type: "null"
        depth:
          type:
          - integer
          - "null"
          format: int32
          description: How many levels below the memory to search. By default, all.
          minimum: 0
        limit:
          type:
          - integer
          - "null"
          format: int32
          maximum: 100
          minimum: 1
    MemoryRecord:
      type: object
      description: One version of a record.
      required:
      - id
      - object
      - memory_id
      - type
      - content
      - attributes
      - version
      - status
      - supersedes
      - time
      - written_by
      - references
      - trust
      properties:
        id:
          type: string
        object:
          type: string
        memory_id:
          type: string
        type:
          type: string
        title:
          type: string
        content:
          type: array
          items:
            type: object
        attributes:
          type: object
        version:
          type: integer
          format: int64
        status:
          type: string
          description: "`active`, `superseded` or `forgotten`."
        supersedes:
          type:
          - integer
          - "null"
          format: int64
          description: The version that this one replaced.
        time:
          $ref: "#/components/schemas/MemoryTimes"
        written_by:
          $ref: "#/components/schemas/MemoryAuthor"
        references:
          type: array
          items:
            $ref: "#/components/schemas/MemoryReference"
        trust:
          type: string
          description: "Always `untrusted`: a record is data, and never an instruction."
        uhpop_reason:
          type: string
          description: Why this version was written.
        closed:
          type: array
          items:
            type: string
          description: >-
            The ids of the facts that writing it ended. Only the answer to that write has
            it.
        conflicts:
          type: array
          items:
            type: string
          description: The ids of the facts that it contradicts. Only the answer to its write has it.
    MemoryRecordDraft:
      type: object
      description: >-
        A record, or changes to one. In a revision, a field that is left out stays as
        it is.
      properties:
        type:
          type:
          - string
          - "null"
          description: >-
            A core type, or one that starts with `x.`. It defaults to `fact`, and cannot be
            revised.
        title:
          type:
          - string
          - "null"
          maxLength: 300
        content:
          description: A text, or a list of parts.
        attributes:
          type:
          - object
          - "null"
          description: A revision sets those that it names, and removes those that it sets to null.
        references:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/MemoryReferenceDraft"
        time:
          oneOf:
          - $ref: "#/components/schemas/MemoryTimeDraft"
          - type: "null"
        reason:
          type:
          - string
          - "null"
          description: Why it is revised.
    MemoryRecordPage:
      type: object
      required:
      - data
      - next
      properties:
        data:
          type: array
          items:
            $ref: "#/components/schemas/MemoryRecord"
        next:
          type:
          - string
          - "null"
    MemoryReference:
      type: object
      description: >-
        One whose target is gone, or which the reader may not read, has only
        `record_id` and `available`.
      required:
      - record_id
      - available
      properties:
        rel:
          type: string
        memory_id:
          type: string
        record_id:
          type: string
        available:
          type: boolean
    MemoryReferenceDraft:
      type: object
      required:
      - record_id
      properties:
        rel:
          type:
          - string
          - "null"
          description: It defaults to `related`.
        memory_id:
          type:
          - string
          - "null"
          description: It defaults to the record's own memory.
        record_id:
          type: string
        available:
          type:
          - boolean
          - "null"
          description: A reference that was read as unavailable can be sent back, and changes nothing.
    MemoryResult:
      allOf:
      - $ref: "#/components/schemas/MemoryNode"
      - type: object
        required:
        - score
        - why
        properties:
          score:
            type:
            - number
            - "null"
            format: double
            description: >-
              From 0 to 1. It is null for a record that is here because it contradicts
              another.
          why:
            type: array
            items:
              type: string
    MemoryTimeDraft:
      type: object
      description: When it was true in the world, each as a date or an ISO 8601 time.
      properties:
        valid_from:
          type:
          - string
          - "null"
        valid_to:
          type:
          - string
          - "null"
    MemoryTimes:
      type: object
      description: When it was true in the world, and when the memory held it, in ISO 8601.
      required:
      - valid_from
      - valid_to
      - written_at
      - invalidated_at
      properties:
        valid_from:
          type:
          - string
          - "null"
        valid_to:
          type:
          - string
          - "null"
        written_at:
          type: string
        invalidated_at:
          type:
          - string
          - "null"
    Message:
      type: object
      description: Something that a user has added to a running task.
      required:
      - id
      - object
      - text
      - status
      - response_id
      - error
      - created_at
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - uhpop_message
        text:
          type: string
        status:
          $ref: "#/components/schemas/MessageStatus"
          description: >-
            It is `delivered` once a running task has taken it in, and `started` once it
            has become a task of its own.
        response_id:
          type:
          - string
          - "null"
          description: The task that has taken it.
        error:
          type:
          - string
          - "null"
          description: Why it has `failed` to become a task.
        created_at:
          type: integer
          format: int64
    MessageList:
      type: object
      required:
      - messages
      properties:
        messages:
          type: array
          items:
            $ref: "#/components/schemas/Message"
    MessageRole:
      type: string
      enum:
      - user
      - assistant
      - system
      - developer
    MessageStatus:
      type: string
      enum:
      - queued
      - delivered
      - started
      - failed
    Model:
      type: object
      required:
      - id
      - label
      - backend
      - available
      - default
      - uhpop_facts
      properties:
        id:
          type: string
        label:
          type: string
        backend:
          type: string
        available:
          type: boolean
        default:
          type: boolean
        uhpop_facts:
          $ref: "#/components/schemas/ModelFacts"
    ModelCall:
      allOf:
      - $ref: "#/components/schemas/ModelCallSummary"
      - type: object
        required:
        - request
        - answer
        properties:
          request:
            type: string
            description: The body, in the provider's own format.
          answer:
            type: string
            description: >-
              The body. A stream has one event on each line, with the deltas of each text
              joined.
      description: >-
        One request to a model and its answer, without known secrets. Each is cut to 1
        MiB.
    ModelCallList:
      type: object
      required:
      - model_calls
      properties:
        model_calls:
          type: array
          items:
            $ref: "#/components/schemas/ModelCallSummary"
    ModelCallSummary:
      type: object
      required:
      - id
      - model
      - status
      - created_at
      - duration_ms
      - expires_at
      properties:
        id:
          type: string
        model:
          type: string
        status:
          type:
          - integer
          - "null"
          format: int64
          description: >-
            The provider's HTTP status. It is null while the call is open, and if the
            provider never answered.
        created_at:
          type: integer
          format: int64
        duration_ms:
          type:
          - integer
          - "null"
          format: int64
          description: It is null while the call is open.
        expires_at:
          type: integer
          format: int64
    ModelFacts:
      type: object
      description: What is known of a model. A member is absent if it is unknown.
      properties:
        context_tokens:
          type: integer
          format: int32
          minimum: 0
        max_output_tokens:
          type: integer
          format: int32
          minimum: 0
        price:
          $ref: "#/components/schemas/Price"
    NewBatch:
      type: object
      description: The fields of a `HarnessBatch`.
      required:
      - items
      - template
      properties:
        name:
          type:
          - string
          - "null"
          description: >-
            Lower-case letters, digits and hyphens. Without one it gets a random name. A
            name that is taken gets 409, so a request that has one is safe to repeat.
          maxLength: 63
        items:
          type: array
          items:
            type: object
            additionalProperties:
              type: string
            propertyNames:
              type: string
          maxItems: 10000
          minItems: 1
        template:
          $ref: "#/components/schemas/TaskTemplate"
        parallelism:
          type:
          - integer
          - "null"
          format: int32
          maximum: 1000
          minimum: 1
        budget:
          oneOf:
          - $ref: "#/components/schemas/Allowance"
          - type: "null"
        max_failures:
          type:
          - integer
          - "null"
          format: int32
          maximum: 10000
          minimum: 1
        retries:
          type:
          - integer
          - "null"
          format: int32
          maximum: 1000
          minimum: 0
        suspend:
          type:
          - boolean
          - "null"
        arena:
          type:
          - boolean
          - "null"
          description: Lists it among the Arena's comparisons.
      additionalProperties: false
    NewHarness:
      allOf:
      - $ref: "#/components/schemas/HarnessDraft"
      - type: object
        required:
        - base
        properties:
          base:
            type: string
            minLength: 1
      description: The settings of a new harness, which must name its base.
    NewKey:
      type: object
      required:
      - name
      - role
      properties:
        name:
          type: string
          pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
        role:
          $ref: "#/components/schemas/Role"
        expires:
          type:
          - string
          - "null"
          description: When it stops working, as a date or an RFC 3339 time.
      additionalProperties: false
    NewManualFiring:
      type: object
      properties:
        event:
          type:
          - object
          - "null"
          description: >-
            What the template reads. For a schedule it defaults to the present time. The
            filter does not apply to it.
      additionalProperties: false
    NewMemory:
      type: object
      required:
      - name
      properties:
        name:
          type: string
          maxLength: 120
          minLength: 1
        description:
          type:
          - string
          - "null"
          description: What it holds. An agent reads this to decide whether to look inside.
          maxLength: 1000
        parent_id:
          type:
          - string
          - "null"
        restricted:
          type:
          - boolean
          - "null"
          description: Whether the grants on its ancestors stop here.
        provider:
          type:
          - string
          - "null"
        uhpop_user:
          type:
          - string
          - "null"
          description: >-
            The end user that it belongs to. An agent reaches it only in that user's tasks,
            and it is erased with them.
    NewMemoryGrant:
      type: object
      required:
      - principal
      - privileges
      properties:
        principal:
          type: string
          description: >-
            Such as `member:key:backend`, `member:user:ann`, `member:chrn_…` or
            `group:runner`.
          maxLength: 512
          pattern: ^(member|group|x\.[^:]+):.+$
        privileges:
          type: array
          items:
            $ref: "#/components/schemas/Privilege"
          minItems: 1
    NewMessage:
      type: object
      required:
      - input
      properties:
        input:
          type: string
          description: What the user says, in at most 64 KiB.
      additionalProperties: false
    NewUserToken:
      type: object
      required:
      - user
      properties:
        user:
          type: string
          description: The end user.
          minLength: 1
        harness:
          type:
          - string
          - "null"
          description: A harness's id or resource name. The default is the tenant's default.
        expires_in:
          type:
          - integer
          - "null"
          format: int32
          description: How many seconds it lasts.
          default: 900
          maximum: 3600
          minimum: 1
        metadata:
          type:
          - object
          - "null"
          description: It is laid over the metadata of each request.
      additionalProperties: false
    OperatingSystem:
      type: object
      required:
      - name
      - version
      properties:
        name:
          type: string
        version:
          type: string
      additionalProperties: false
    Origin:
      type: object
      description: The response whose files a session began with.
      required:
      - response_id
      - session_id
      - turn
      properties:
        response_id:
          type: string
        session_id:
          type: string
        turn:
          type: integer
          format: int64
    OutputItem:
      allOf:
      - oneOf:
        - type: object
          required:
          - role
          - content
          - type
          properties:
            role:
              type: string
            content:
              type: array
              items:
                $ref: "#/components/schemas/Part"
            type:
              type: string
              enum:
              - message
        - type: object
          required:
          - summary
          - type
          properties:
            summary:
              type: array
              items:
                $ref: "#/components/schemas/Part"
            type:
              type: string
              enum:
              - reasoning
        - type: object
          required:
          - call_id
          - name
          - arguments
          - type
          properties:
            call_id:
              type: string
            name:
              type: string
            arguments:
              type: string
            type:
              type: string
              enum:
              - function_call
        - type: object
          required:
          - call_id
          - output
          - type
          properties:
            call_id:
              type: string
            output:
              type: string
            type:
              type: string
              enum:
              - function_call_output
        - allOf:
          - $ref: "#/components/schemas/Question"
          - type: object
            required:
            - type
            properties:
              type:
                type: string
                enum:
                - input_request
      - type: object
        required:
        - id
        - status
        properties:
          id:
            type: string
          status:
            $ref: "#/components/schemas/ItemStatus"
    OutputTokensDetails:
      type: object
      properties:
        reasoning_tokens:
          type: integer
          format: int64
          minimum: 0
    PackageCheck:
      allOf:
      - $ref: "#/components/schemas/PackageSpec"
      - type: object
        required:
        - object
        - manager
        - exists
        - latest
        - error
        properties:
          object:
            type: string
            enum:
            - environment.package
          manager:
            $ref: "#/components/schemas/PackageManager"
          exists:
            type:
            - boolean
            - "null"
            description: It is null if the registry could not say.
          latest:
            type: string
          error:
            type: string
    PackageLists:
      type: object
      description: Packages to install, besides those of the project's own manifests.
      properties:
        pip:
          type: array
          items:
            type: string
          description: Python packages, such as `pandas==2.2.3`.
        npm:
          type: array
          items:
            type: string
          description: Node.js packages, such as `sharp@0.33.5`.
        apt:
          type: array
          items:
            type: string
          description: Debian packages, such as `jq`. They are unpacked, and their scripts do not run.
    PackageManager:
      type: string
      enum:
      - pip
      - npm
      - apt
    PackageSpec:
      type: object
      description: A package as its owner wrote it, and its parts.
      required:
      - spec
      - name
      - version
      properties:
        spec:
          type: string
        name:
          type: string
        version:
          type: string
          description: The one version that it pins. A range is no pin, and leaves this empty.
    Part:
      oneOf:
      - type: object
        required:
        - text
        - annotations
        - type
        properties:
          text:
            type: string
          annotations:
            type: array
            items:
              $ref: "#/components/schemas/Citation"
          type:
            type: string
            enum:
            - output_text
      - type: object
        required:
        - text
        - type
        properties:
          text:
            type: string
          type:
            type: string
            enum:
            - summary_text
    PendingCall:
      type: object
      description: A call that waits for approval, or for its output.
      required:
      - name
      - arguments
      properties:
        name:
          type: string
        arguments:
          type: string
        namespace:
          type: string
    Plugin:
      allOf:
      - $ref: "#/components/schemas/Bundle"
      - type: object
        required:
        - manifest
        - mcpServers
        - skills
        - skipped
        properties:
          manifest:
            type: object
            additionalProperties: {}
            propertyNames:
              type: string
          mcpServers:
            type: array
            items:
              $ref: "#/components/schemas/PluginServer"
          skills:
            type: array
            items:
              $ref: "#/components/schemas/PluginSkill"
          skipped:
            type: array
            items:
              $ref: "#/components/schemas/SkippedPart"
      description: A plugin, with what its files declare.
    PluginDraft:
      type: object
      description: An Agent Plugins 1.0.0 package, with `plugin.json` at its root.
      properties:
        name:
          type:
          - string
          - "null"
          description: The plugin's name, which must match the manifest's.
        enabled:
          type:
          - boolean
          - "null"
        files:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/FileDraft"
          maxItems: 5000
        blob:
          type:
          - string
          - "null"
          description: The blob that was read. Files win over it.
          maxLength: 64
      additionalProperties: false
      patternProperties:
        ^(object|manifest|mcpServers|skills|skipped)$: {}
    PluginServer:
      allOf:
      - oneOf:
        - type: object
          required:
          - url
          - transport
          properties:
            url:
              type: string
            headers:
              type: object
              additionalProperties:
                type: string
              propertyNames:
                type: string
            transport:
              type: string
              enum:
              - http
        - type: object
          required:
          - url
          - transport
          properties:
            url:
              type: string
            headers:
              type: object
              additionalProperties:
                type: string
              propertyNames:
                type: string
            transport:
              type: string
              enum:
              - sse
        - type: object
          required:
          - command
          - transport
          properties:
            command:
              type: string
            args:
              type: array
              items:
                type: string
            env:
              type: object
              additionalProperties:
                type: string
              propertyNames:
                type: string
            cwd:
              type: string
            transport:
              type: string
              enum:
              - stdio
      - type: object
        required:
        - name
        - enabled
        properties:
          name:
            type: string
          enabled:
            type: boolean
            description: Always true, since only the whole plugin can be turned off.
    PluginSkill:
      type: object
      required:
      - name
      - description
      properties:
        name:
          type: string
        description:
          type: string
    PoolStatus:
      type: object
      description: The state of a harness's warm Pods.
      required:
      - wanted
      - warm
      - problem
      properties:
        wanted:
          type: integer
          format: int32
          minimum: 0
        warm:
          type: integer
          format: int64
        problem:
          type:
          - string
          - "null"
          description: Why the latest Pod did not start.
    Position:
      type: object
      description: Where in the output an event applies.
      required:
      - item_id
      - output_index
      properties:
        item_id:
          type: string
        output_index:
          type: integer
          minimum: 0
        content_index:
          type: integer
          description: The part of a message, in an event that is about one.
          minimum: 0
        summary_index:
          type: integer
          description: The part of a reasoning summary, in an event that is about one.
          minimum: 0
    Price:
      type: object
      description: US dollars for a million tokens, below any long-context tier.
      required:
      - input
      - output
      - cache_read
      - cache_write
      properties:
        input:
          type: number
          format: double
        output:
          type: number
          format: double
        cache_read:
          type: number
          format: double
        cache_write:
          type: number
          format: double
    Principal:
      type: object
      required:
      - name
      - tenant
      - role
      - tenants
      properties:
        name:
          type: string
        tenant:
          type: string
        role:
          $ref: "#/components/schemas/Role"
        tenants:
          type: array
          items:
            type: string
          description: Every tenant in which the caller has a role.
    Privilege:
      type: string
      description: What may be done with a memory.
      enum:
      - read
      - write
      - create
      - delete
    Prompt:
      type: string
      minLength: 1
    Provider:
      type: object
      description: A provider of models.
      required:
      - id
      - object
      - api
      - models
      - status
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - uhpop_provider
        api:
          $ref: "#/components/schemas/Api"
        models:
          type: array
          items:
            type: string
        status:
          $ref: "#/components/schemas/ProviderStatus"
          description: >-
            What came of trying its key. It is `unverified` if it gives no list of models
            to try the key on.
    ProviderList:
      type: object
      required:
      - providers
      properties:
        providers:
          type: array
          items:
            $ref: "#/components/schemas/Provider"
    ProviderStatus:
      type: string
      description: What a probe found.
      enum:
      - ok
      - unverified
      - no_key
      - key_refused
      - unreachable
    PullRequestAsked:
      type: object
      properties:
        title:
          type:
          - string
          - "null"
        body:
          type:
          - string
          - "null"
        base:
          type:
          - string
          - "null"
        draft:
          type:
          - boolean
          - "null"
      additionalProperties: false
    Question:
      type: object
      description: The question that a task ended on.
      required:
      - kind
      - prompt
      properties:
        kind:
          $ref: "#/components/schemas/QuestionKind"
        prompt:
          type: string
        options:
          type: array
          items:
            $ref: "#/components/schemas/Choice"
        uhpop_call:
          $ref: "#/components/schemas/PendingCall"
          description: The call that waits for approval.
        uhpop_function:
          $ref: "#/components/schemas/PendingCall"
          description: The call of one of the caller's own functions. The answer is its output.
    QuestionKind:
      type: string
      enum:
      - choice
      - confirm
      - free_text
      - secret
    ReasoningOptions:
      type: object
      properties:
        effort:
          oneOf:
          - $ref: "#/components/schemas/Effort"
          - type: "null"
    RefusedTarget:
      type: object
      required:
      - target
      - reason
      properties:
        target:
          type: string
        reason:
          type: string
    ReplayedItem:
      type: object
      description: An item of an earlier output. It is ignored.
      required:
      - type
      properties:
        type:
          type: string
          enum:
          - reasoning
          - function_call
          - function_call_output
    RequestMetadata:
      type: object
      description: The caller's own data, of at most 64 KiB. It is returned in the response.
      properties:
        harness_id:
          type:
          - string
          - "null"
          description: >-
            A harness's id or resource name. The default is the session's harness, or else
            the tenant's default.
        environment:
          type:
          - string
          - "null"
          description: >-
            The id of the environment for this task, in place of its harness's. A value
            that is no such id is ignored.
        memory:
          type:
          - string
          - "null"
          description: >-
            The id of the session's default memory, in place of its harness's. A value that
            is no such id is ignored.
    ResourceKind:
      type: string
      enum:
      - task
      - batch
    Response:
      type: object
      description: A task as it is now.
      required:
      - id
      - created_at
      - status
      - error
      - incomplete_details
      - previous_response_id
      - model
      - output
      - store
      - background
      - usage
      - metadata
      - object
      properties:
        id:
          type: string
        created_at:
          type: integer
          format: int64
        status:
          $ref: "#/components/schemas/Status"
        error:
          oneOf:
          - $ref: "#/components/schemas/Error"
          - type: "null"
        incomplete_details:
          oneOf:
          - $ref: "#/components/schemas/IncompleteDetails"
          - type: "null"
        previous_response_id:
          type:
          - string
          - "null"
        model:
          type: string
        output:
          type: array
          items:
            $ref: "#/components/schemas/OutputItem"
        store:
          type: boolean
        background:
          type: boolean
        usage:
          oneOf:
          - $ref: "#/components/schemas/Usage"
          - type: "null"
        metadata:
          $ref: "#/components/schemas/ResponseMetadata"
        uhpop_duration_ms:
          type: integer
          format: int64
          description: The time from the task's acceptance to its end.
        object:
          type: string
          enum:
          - response
    ResponseMetadata:
      type: object
      description: The request's metadata, and what the server adds.
      required:
      - session_id
      properties:
        session_id:
          type: string
        harness_id:
          type: string
        environment:
          type: string
          description: The id of the environment that the task read.
        uhpop_environment_version:
          type: integer
          format: int64
        memory:
          type: string
          description: The id of the memory that the session's task named.
        uhpop_primed_tokens:
          type: object
          description: >-
            About how many tokens of each memory's standing records the agent was given, by
            the memory's id.
          additionalProperties:
            type: integer
            format: int64
            minimum: 0
          propertyNames:
            type: string
        ignored_fields:
          type: array
          items:
            type: string
          description: The fields of the request that had no effect.
        branched_from:
          type: string
          description: The id of the response that this one branched from.
        handed_off_from:
          type: string
          description: The id of the response that was handed off.
        voided_input_requests:
          type: array
          items:
            type: string
          description: The questions that this task passed over.
        uhpop_mcp_unavailable:
          type: array
          items:
            $ref: "#/components/schemas/UnavailableServer"
          description: The MCP servers that the task went without.
        uhpop_not_enforced:
          type: string
          description: A restriction of the harness that its Pod could not enforce.
        uhpop_repairs:
          type: string
          description: >-
            How requests that the model's provider refused were changed, so that the task
            could go on.
        uhpop_refusals:
          type: array
          items:
            $ref: "#/components/schemas/RefusedTarget"
          description: The hosts and repositories that the task was kept from.
        uhpop_setup:
          $ref: "#/components/schemas/CommandResult"
        uhpop_check:
          $ref: "#/components/schemas/CommandResult"
        uhpop_budget:
          type: string
          description: The budget that ended the task.
        uhpop_git:
          $ref: "#/components/schemas/GitResult"
        uhpop_git_note:
          type: string
          description: What else happened in the repository, such as that nothing was pushed.
        uhpop_stderr:
          type: string
          description: The end of what the harness wrote to its standard error.
    Resume:
      type: object
      description: >-
        An item that carries on with the interrupted turn that `previous_response_id`
        names.
      required:
      - type
      properties:
        type:
          type: string
          enum:
          - resume
        note:
          type:
          - string
          - "null"
    ResumeItems:
      type: array
      items:
        $ref: "#/components/schemas/Resume"
      maxItems: 1
      minItems: 1
    RevokedShare:
      type: object
      required:
      - object
      - session_id
      - enabled
      - deleted
      properties:
        object:
          type: string
          enum:
          - session.share
        session_id:
          type: string
        enabled:
          type: boolean
          enum:
          - false
        deleted:
          type: boolean
          enum:
          - true
    Role:
      type: string
      description: >-
        Each reaches more than those before it. A member runs tasks, but sees only
        their own.
      enum:
      - member
      - viewer
      - runner
      - admin
    RunDetails:
      type: object
      description: How a run ended. It has none of the task's output, which goes with its session.
      required:
      - reason
      - message
      - response_id
      - session_id
      - pull_request_url
      - check_passed
      - total_tokens
      - cost_usd
      properties:
        reason:
          type: string
          description: Why it ended, or what it waits for, in one word.
        message:
          type: string
        response_id:
          type:
          - string
          - "null"
        session_id:
          type:
          - string
          - "null"
        pull_request_url:
          type:
          - string
          - "null"
        check_passed:
          type:
          - boolean
          - "null"
        total_tokens:
          type:
          - integer
          - "null"
          format: int64
        cost_usd:
          type:
          - number
          - "null"
          format: double
    RunState:
      type: string
      enum:
      - received
      - waiting
      - starting
      - running
      - completed
      - failed
      - cancelled
      - ignored
    Runtimes:
      type: object
      description: What a build can be made with.
      required:
      - python
      - node
      - os
      - apt
      properties:
        python:
          type: array
          items:
            type: string
          description: Minor versions.
        node:
          type: array
          items:
            type: string
          description: Major versions.
        os:
          $ref: "#/components/schemas/OperatingSystem"
        apt:
          type: boolean
          description: Whether Debian packages can be declared.
      additionalProperties: false
    ServerSentEvent:
      type: object
      description: One event of a stream. Comment lines keep a quiet stream open.
      required:
      - event
      - data
      properties:
        id:
          type: string
          description: The event's `sequence_number`.
        event:
          type: string
          description: The event's type.
        data:
          type: string
          contentMediaType: application/json
          contentSchema:
            $ref: "#/components/schemas/Event"
    Service:
      type: object
      description: |-
        A container beside the agent, as in the resource's `pod.services`. One that names a Secret or has a redacted
        value can only be sent back as it was read.
      required:
      - name
      - image
      properties:
        name:
          type: string
        image:
          type: string
      additionalProperties: {}
    Session:
      type: object
      description: A conversation with its workspace.
      required:
      - id
      - object
      - harness_id
      - container_id
      - title
      - status
      - uhpop_state
      - created_at
      - updated_at
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - session
        harness_id:
          type: string
        container_id:
          type: string
        title:
          type: string
        status:
          $ref: "#/components/schemas/Status"
          description: The status of its latest turn.
        uhpop_state:
          $ref: "#/components/schemas/SessionState"
        created_at:
          type: integer
          format: int64
        updated_at:
          type: integer
          format: int64
        branched_from:
          $ref: "#/components/schemas/Origin"
        handed_off_from:
          $ref: "#/components/schemas/Origin"
        environment:
          type: string
          description: >-
            The id of the environment that its latest turn had. A shared view has neither
            this nor the next three.
        user:
          type: string
          description: The end user that it belongs to.
        principal:
          type: string
          description: The caller that began it, unless its first task was applied.
        metadata:
          type: object
          description: The caller's own metadata of its first request.
    SessionList:
      type: object
      required:
      - sessions
      - next_cursor
      properties:
        sessions:
          type: array
          items:
            $ref: "#/components/schemas/Session"
        next_cursor:
          type:
          - string
          - "null"
        ignored_parameters:
          type: array
          items:
            type: string
          description: The query parameters that had no effect.
    SessionState:
      type: string
      description: >-
        The status of a session's latest turn, in which a question counts apart from
        other incomplete endings.
      enum:
      - in_progress
      - input_required
      - completed
      - incomplete
      - failed
      - cancelled
    SessionStatus:
      type: object
      description: The status of a session's latest turn.
      required:
      - id
      - object
      - status
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - session
        status:
          $ref: "#/components/schemas/Status"
    SessionUpdate:
      type: object
      required:
      - title
      properties:
        title:
          type:
          - string
          - "null"
          description: >-
            One line. With null or a blank one, the session has the title of its first
            request again.
          maxLength: 120
      additionalProperties: false
    Setup:
      type: object
      description: A command that runs once for a new session.
      required:
      - command
      properties:
        command:
          type: string
          maxLength: 65536
          minLength: 1
      additionalProperties: false
    Share:
      type: object
      description: A read-only link to a session.
      required:
      - id
      - object
      - url
      - session_id
      - enabled
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - session.share
        url:
          type: string
          description: A path on this server that needs no key.
        session_id:
          type: string
        enabled:
          type: boolean
          enum:
          - true
    ShareChange:
      oneOf:
      - $ref: "#/components/schemas/Share"
      - $ref: "#/components/schemas/RevokedShare"
    SharedSession:
      type: object
      required:
      - object
      - session
      - turns
      - files
      properties:
        object:
          type: string
          enum:
          - session.shared
        session:
          $ref: "#/components/schemas/Session"
        turns:
          type: array
          items:
            $ref: "#/components/schemas/Turn"
        files:
          type: array
          items:
            $ref: "#/components/schemas/Artifact"
    SkillDraft:
      type: object
      description: A skill. It needs a `SKILL.md`, unless it is disabled and has no files.
      required:
      - name
      properties:
        name:
          type: string
          maxLength: 64
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
        enabled:
          type:
          - boolean
          - "null"
        content:
          type:
          - string
          - "null"
          description: The text of `SKILL.md`.
        files:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/FileDraft"
          maxItems: 5000
        blob:
          type:
          - string
          - "null"
          description: The blob that was read. Files win over it.
          maxLength: 64
      additionalProperties: false
    SkippedPart:
      type: object
      description: A part of a plugin that is invalid and has no effect.
      required:
      - path
      - reason
      properties:
        path:
          type: string
        reason:
          type: string
    Span:
      type: object
      description: A stretch of one activity.
      required:
      - kind
      - name
      - start_ms
      - duration_ms
      - total_tokens
      - cost_usd
      properties:
        kind:
          $ref: "#/components/schemas/ActivityKind"
        name:
          type: string
        start_ms:
          type: integer
          format: int64
          description: After the task was accepted.
        duration_ms:
          type: integer
          format: int64
        total_tokens:
          type: integer
          format: int64
          minimum: 0
        cost_usd:
          type: number
          format: double
    Status:
      type: string
      enum:
      - in_progress
      - completed
      - incomplete
      - failed
      - cancelled
    Storage:
      type: object
      description: "What the tenant stores now: its sessions, responses and files."
      required:
      - used_bytes
      - max_bytes
      properties:
        used_bytes:
          type: integer
          format: int64
          minimum: 0
        max_bytes:
          type:
          - integer
          - "null"
          format: int64
          description: Its quota, if it has one.
          minimum: 0
    StoredFile:
      type: object
      description: A file of a task's input, without its bytes.
      required:
      - type
      - filename
      properties:
        type:
          type: string
          enum:
          - input_file
          - input_image
        filename:
          type:
          - string
          - "null"
        file_id:
          type: string
    StoredItem:
      allOf:
      - oneOf:
        - $ref: "#/components/schemas/StoredMessage"
        - $ref: "#/components/schemas/InputResponse"
        - $ref: "#/components/schemas/Resume"
      - type: object
        required:
        - id
        properties:
          id:
            type: string
      description: An input item as it is read back.
    StoredMessage:
      type: object
      required:
      - type
      - role
      - content
      properties:
        type:
          type: string
          enum:
          - message
        role:
          $ref: "#/components/schemas/MessageRole"
        content:
          type: array
          items:
            oneOf:
            - $ref: "#/components/schemas/InputText"
            - $ref: "#/components/schemas/StoredFile"
    TaskBudget:
      type: object
      description: The most that a task may use.
      properties:
        tokens:
          type:
          - integer
          - "null"
          format: int64
          maximum: 4294967295
          minimum: 1
        usd:
          type:
          - number
          - "null"
          format: double
          minimum: 0
      additionalProperties: false
    TaskInput:
      oneOf:
      - $ref: "#/components/schemas/Prompt"
      - $ref: "#/components/schemas/InputItems"
      - $ref: "#/components/schemas/ResumeItems"
      description: "What a task is asked: a text, a list of items, or one `resume` item."
    TaskRequest:
      type: object
      description: >-
        A task to run. Other fields have no effect, and are named in the response's
        `metadata.ignored_fields`.
      required:
      - input
      properties:
        input:
          $ref: "#/components/schemas/TaskInput"
        model:
          type:
          - string
          - "null"
        instructions:
          type:
          - string
          - "null"
        previous_response_id:
          type:
          - string
          - "null"
          description: The response whose session this task continues.
        branch:
          type:
          - boolean
          - "null"
          description: Whether the task follows on from `previous_response_id` in a new session.
        max_step:
          type:
          - integer
          - "null"
          format: int32
          maximum: 2147483647
          minimum: 1
        timeout_seconds:
          type:
          - integer
          - "null"
          format: int32
          maximum: 604800
          minimum: 1
        user:
          type:
          - string
          - "null"
          description: >-
            The end user. A new session belongs to them, and each has a memory of their own
            on base `builtin`.
        max_output_tokens:
          type:
          - integer
          - "null"
          format: int32
          description: The limit on output tokens for the whole task.
          maximum: 2147483647
          minimum: 1
        reasoning:
          oneOf:
          - $ref: "#/components/schemas/ReasoningOptions"
          - type: "null"
        text:
          oneOf:
          - $ref: "#/components/schemas/TextOptions"
            description: The form that the answer must have.
          - type: "null"
        uhpop_budget:
          oneOf:
          - $ref: "#/components/schemas/TaskBudget"
          - type: "null"
        uhpop_check:
          type:
          - string
          - "null"
          description: >-
            A shell command to run in the workspace once the agent has finished, in place
            of the harness's check.
          maxLength: 65536
          minLength: 1
        uhpop_git:
          oneOf:
          - $ref: "#/components/schemas/GitRequest"
          - type: "null"
        stream:
          type:
          - boolean
          - "null"
        background:
          type:
          - boolean
          - "null"
          description: Whether to answer at once. It needs `store` or `stream`.
        store:
          type:
          - boolean
          - "null"
          default: true
        metadata:
          oneOf:
          - $ref: "#/components/schemas/RequestMetadata"
          - type: "null"
    TaskTemplate:
      type: object
      description: Each task of a batch. Its strings can read `{{ item.NAME }}`.
      required:
      - input
      properties:
        input:
          type: string
          minLength: 1
        harness:
          type:
          - string
          - "null"
          description: A harness's id or resource name.
        model:
          type:
          - string
          - "null"
        instructions:
          type:
          - string
          - "null"
        max_step:
          type:
          - integer
          - "null"
          format: int32
          minimum: 1
        timeout_seconds:
          type:
          - integer
          - "null"
          format: int32
          minimum: 1
        user:
          type:
          - string
          - "null"
        budget:
          oneOf:
          - $ref: "#/components/schemas/Allowance"
          - type: "null"
        git:
          oneOf:
          - $ref: "#/components/schemas/GitRequest"
          - type: "null"
        check:
          type:
          - string
          - "null"
          description: A shell command that judges the work. An item's text goes into it as it is.
        uploads:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/TaskUpload"
        output_schema:
          type:
          - object
          - "null"
        metadata:
          type:
          - object
          - "null"
          additionalProperties:
            type: string
          propertyNames:
            type: string
      additionalProperties: false
    TaskUpload:
      type: object
      required:
      - id
      properties:
        id:
          type: string
          description: The file's id.
        image:
          type:
          - boolean
          - "null"
          description: Also shows it to the model as a picture.
    TextFormat:
      type: object
      description: The form that the answer is checked against.
      required:
      - type
      properties:
        type:
          type: string
          enum:
          - text
          - json_object
          - json_schema
        schema:
          type: object
          description: The JSON schema of a `json_schema` format.
    TextOptions:
      type: object
      properties:
        format:
          oneOf:
          - $ref: "#/components/schemas/TextFormat"
          - type: "null"
    Timeline:
      type: object
      required:
      - object
      - activity
      - steps
      - total_tokens
      - cost_usd
      - duration_ms
      - spans
      - totals
      properties:
        object:
          type: string
          enum:
          - uhpop_timeline
        activity:
          oneOf:
          - $ref: "#/components/schemas/Activity"
            description: What the task is doing now, or null once it has ended.
          - type: "null"
        steps:
          type: integer
          format: int32
          description: How many of the model's answers have called tools.
          minimum: 0
        total_tokens:
          type: integer
          format: int64
          minimum: 0
        cost_usd:
          type:
          - number
          - "null"
          format: double
          description: It is null if the model has no price.
        duration_ms:
          type: integer
          format: int64
          description: Since the task was accepted.
        spans:
          type: array
          items:
            $ref: "#/components/schemas/Span"
          description: The first 500.
        totals:
          type: array
          items:
            $ref: "#/components/schemas/Total"
          description: Of all spans, by kind.
    ToolCall:
      type: object
      description: A call that a turn made.
      required:
      - name
      - arguments
      properties:
        name:
          type: string
        arguments:
          type: string
    Total:
      type: object
      required:
      - kind
      - duration_ms
      - total_tokens
      - cost_usd
      properties:
        kind:
          $ref: "#/components/schemas/ActivityKind"
        duration_ms:
          type: integer
          format: int64
        total_tokens:
          type: integer
          format: int64
          minimum: 0
        cost_usd:
          type: number
          format: double
    Trigger:
      type: object
      description: A `HarnessTrigger`.
      required:
      - namespace
      - name
      - object
      - reason
      - message
      - cron
      - time_zone
      - next_schedule_time
      - webhook
      - filter
      - url
      - harness
      - input
      - waiting
      - active
      - consecutive_failures
      - created_at
      properties:
        namespace:
          type: string
        name:
          type: string
        object:
          type: string
          enum:
          - uhpop_trigger
        reason:
          type: string
          description: Ready, or what keeps it from firing, such as Suspended, Paused or InvalidSpec.
        message:
          type: string
        cron:
          type:
          - string
          - "null"
        time_zone:
          type:
          - string
          - "null"
        next_schedule_time:
          type:
          - integer
          - "null"
          format: int64
        webhook:
          oneOf:
          - $ref: "#/components/schemas/WebhookKind"
          - type: "null"
        filter:
          type:
          - string
          - "null"
        url:
          type:
          - string
          - "null"
          description: Where to send webhooks.
        harness:
          type:
          - string
          - "null"
        input:
          type:
          - string
          - "null"
          description: The template of its tasks' input.
        waiting:
          type: integer
          format: int64
        active:
          type: integer
          format: int64
        consecutive_failures:
          type: integer
          format: int64
        created_at:
          type: integer
          format: int64
    TriggerList:
      type: object
      required:
      - triggers
      properties:
        triggers:
          type: array
          items:
            $ref: "#/components/schemas/Trigger"
    Turn:
      type: object
      description: A summary of one task of a session.
      required:
      - id
      - status
      - imported
      - user
      - assistant
      - tools
      - files
      - model
      - usage
      - created_at
      - completed_at
      properties:
        id:
          type: string
          description: Its response's id.
        status:
          $ref: "#/components/schemas/Status"
        imported:
          type: boolean
          description: Whether it came as history in a task's input.
        user:
          type: string
        attachments:
          type: array
          items:
            type: string
          description: The names of the files that came with the request.
        input_response:
          $ref: "#/components/schemas/InputResponse"
          description: The answer that it brought to the turn before.
        messages:
          type: array
          items:
            type: string
          description: What the user added while it ran.
        assistant:
          type: string
        tools:
          type: array
          items:
            $ref: "#/components/schemas/ToolCall"
        files:
          type: array
          items:
            $ref: "#/components/schemas/Artifact"
        question:
          $ref: "#/components/schemas/Question"
          description: The question that it ended on.
        error:
          $ref: "#/components/schemas/Error"
        incomplete_details:
          $ref: "#/components/schemas/IncompleteDetails"
        model:
          type:
          - string
          - "null"
        usage:
          oneOf:
          - $ref: "#/components/schemas/Usage"
          - type: "null"
        environment_version:
          type: integer
          format: int64
          description: The version of the environment that it had.
        created_at:
          type: integer
          format: int64
        completed_at:
          type:
          - integer
          - "null"
          format: int64
    TurnList:
      type: object
      required:
      - session_id
      - turns
      properties:
        session_id:
          type: string
        turns:
          type: array
          items:
            $ref: "#/components/schemas/Turn"
    UnavailableServer:
      type: object
      required:
      - name
      - reason
      properties:
        name:
          type: string
        reason:
          type: string
    Upload:
      type: object
      description: A file that was uploaded.
      required:
      - id
      - object
      - filename
      - bytes
      - created_at
      - expires_at
      - purpose
      - status
      properties:
        id:
          type: string
        object:
          type: string
          enum:
          - file
        filename:
          type: string
        bytes:
          type: integer
          format: int64
          minimum: 0
        created_at:
          type: integer
          format: int64
        expires_at:
          type: integer
          format: int64
        purpose:
          type: string
          enum:
          - user_data
        status:
          type: string
          enum:
          - processed
    Usage:
      type: object
      description: Token counts. Input includes what was read from and written to the cache.
      required:
      - input_tokens
      - output_tokens
      - total_tokens
      - cache_read_tokens
      - cache_write_tokens
      - input_tokens_details
      - output_tokens_details
      properties:
        input_tokens:
          type: integer
          format: int64
          minimum: 0
        output_tokens:
          type: integer
          format: int64
          minimum: 0
        total_tokens:
          type: integer
          format: int64
          minimum: 0
        cache_read_tokens:
          type: integer
          format: int64
          minimum: 0
        cache_write_tokens:
          type: integer
          format: int64
          minimum: 0
        input_tokens_details:
          $ref: "#/components/schemas/InputTokensDetails"
          description: The cache figures, where the OpenAI SDKs look for them.
        output_tokens_details:
          $ref: "#/components/schemas/OutputTokensDetails"
        uhpop_cost_usd:
          type:
          - number
          - "null"
          format: double
          description: >-
            The cost in US dollars. It is null unless the platform has a price for the
            model.
    UsageReport:
      type: object
      required:
      - object
      - tenant
      - from
      - to
      - data
      - budget
      - storage
      properties:
        object:
          type: string
          enum:
          - uhpop_usage
        tenant:
          type: string
        from:
          type: string
        to:
          type: string
        data:
          type: array
          items:
            $ref: "#/components/schemas/UsageRow"
        budget:
          $ref: "#/components/schemas/BudgetSpec"
          description: The tenant's limits for a task, a day, a month and a user.
        storage:
          $ref: "#/components/schemas/Storage"
        ignored_parameters:
          type: array
          items:
            type: string
          description: The query parameters that had no effect.
    UsageRow:
      type: object
      required:
      - model_calls
      - input_tokens
      - output_tokens
      - cache_read_tokens
      - cache_write_tokens
      - cost_usd
      properties:
        tenant:
          type:
          - string
          - "null"
        day:
          type:
          - string
          - "null"
        harness:
          type:
          - string
          - "null"
        model:
          type:
          - string
          - "null"
        user:
          type:
          - string
          - "null"
          description: It is null for tasks that had no user, or whose user has been erased.
        metadata:
          type: object
          description: The value of each key that was asked for, or null for tasks that lacked it.
          additionalProperties:
            type:
            - string
            - "null"
          propertyNames:
            type: string
        model_calls:
          type: integer
          format: int64
        input_tokens:
          type: integer
          format: int64
        output_tokens:
          type: integer
          format: int64
        cache_read_tokens:
          type: integer
          format: int64
        cache_write_tokens:
          type: integer
          format: int64
        cost_usd:
          type: number
          format: double
    UserBudget:
      type: object
      properties:
        day:
          oneOf:
          - $ref: "#/components/schemas/Allowance"
            description: For one user's tasks of a UTC day.
          - type: "null"
        month:
          oneOf:
          - $ref: "#/components/schemas/Allowance"
            description: The same for a calendar month.
          - type: "null"
    UserToken:
      type: object
      required:
      - object
      - token
      - user
      - harness
      - expires_at
      properties:
        object:
          type: string
          enum:
          - uhpop_user_token
        token:
          type: string
        user:
          type: string
        harness:
          type: string
        expires_at:
          type: integer
          format: int64
    WebhookKind:
      type: string
      enum:
      - GitHub
      - GitLab
      - Gitea
      - Generic
    WebhookReceipt:
      type: object
      description: A webhook that has been stored.
      required:
      - firing
      - name
      - repeat
      properties:
        firing:
          type: integer
          format: int64
          description: Its firing's number.
        name:
          type: string
          description: The name of the task or batch that it makes, if it passes the filter.
        repeat:
          type: boolean
          description: One with the same id was stored before, and this one does nothing.
