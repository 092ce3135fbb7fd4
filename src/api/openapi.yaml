openapi: 3.1.0
info:
  title: uhp-operator
  version: set when served
  description: >-
    The Unified Harness Protocol as this server speaks it. An API key belongs to one tenant and reaches only that
    tenant's objects. Every answer has a UHP-Version header. Names that start with uhpop_ are extensions. Times are
    Unix seconds unless noted, and the server counts the length of a string in UTF-8 bytes.
security:
  - apiKey: []

paths:
  /healthz:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: checkHealth
      summary: Liveness probe
      security: []
      responses:
        '200': {$ref: '#/components/responses/Probe'}
        default: {$ref: '#/components/responses/Error'}
  /readyz:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: checkReadiness
      summary: Readiness probe
      security: []
      responses:
        '200': {$ref: '#/components/responses/Probe'}
        default: {$ref: '#/components/responses/Error'}
  /v1/uhp:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: discover
      summary: Protocol versions and capabilities
      security: []
      responses:
        '200':
          description: What this server offers.
          content: {application/json: {schema: {$ref: '#/components/schemas/Discovery'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/openapi.json:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: getOpenApi
      summary: This document
      security: []
      responses:
        '200':
          description: The document, as JSON.
          content: {application/json: {schema: {type: object, required: [openapi, info, paths]}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/auth:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: describeCaller
      summary: The ways to sign in, and who the caller is
      security: [{}, {apiKey: []}]
      responses:
        '200': {$ref: '#/components/responses/Caller'}
        default: {$ref: '#/components/responses/Error'}
  /v1/auth/session:
    parameters: [{$ref: '#/components/parameters/Version'}]
    post:
      operationId: signIn
      summary: Exchange a credential for a cookie
      description: With the cookie and Uhpop-Tenant in place of a credential, it moves the cookie to that tenant.
      responses:
        '200': {$ref: '#/components/responses/Caller'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: signOut
      summary: Clear the cookie
      security: []
      responses:
        '200': {$ref: '#/components/responses/Caller'}
        default: {$ref: '#/components/responses/Error'}
  /v1/auth/oidc:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: startOidcSignIn
      summary: Send a browser to the OIDC issuer
      security: []
      responses:
        '303': {description: 'To the issuer, or to the console with an error.'}
        default: {$ref: '#/components/responses/Error'}
  /v1/auth/oidc/callback:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: finishOidcSignIn
      summary: Where the issuer sends the browser back to
      security: []
      parameters:
        - {name: code, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {type: string}}
      responses:
        '303': {description: 'To the console, with the cookie or with an error.'}
        default: {$ref: '#/components/responses/Error'}
  /v1/keys:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: listKeys
      summary: List the tenant's API keys
      responses:
        '200':
          description: All of them, by name.
          content:
            application/json:
              schema:
                type: object
                required: [keys]
                properties: {keys: {type: array, items: {$ref: '#/components/schemas/Key'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createKey
      summary: Make an API key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name, role]
              properties:
                name: {type: string, pattern: '^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'}
                role: {enum: [viewer, runner, admin]}
                expires: {type: [string, 'null'], description: A date or an RFC 3339 time.}
      responses:
        '200':
          description: The new key, with its value.
          content: {application/json: {schema: {$ref: '#/components/schemas/Key'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/keys/{name}:
    parameters: [{$ref: '#/components/parameters/KeyName'}, {$ref: '#/components/parameters/Version'}]
    delete:
      operationId: revokeKey
      summary: Revoke an API key
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Error'}
  /v1/harnesses:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: listHarnesses
      summary: List the tenant's harnesses
      responses:
        '200':
          description: All of them, in one page.
          content: {application/json: {schema: {$ref: '#/components/schemas/HarnessList'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createHarness
      summary: Create a harness
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewHarness'}}}
      responses:
        '200':
          description: The new harness, or the one that the same Idempotency-Key created.
          headers: {ETag: {$ref: '#/components/headers/ETag'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Harness'}}}
          links:
            getHarness: {operationId: getHarness, parameters: {id: '$response.body#/id'}}
            replaceHarness: {operationId: replaceHarness, parameters: {id: '$response.body#/id'}}
            deleteHarness: {operationId: deleteHarness, parameters: {id: '$response.body#/id'}}
            followHarness: {operationId: followHarness, parameters: {id: '$response.body#/id'}}
            exportHarness: {operationId: exportHarness, parameters: {id: '$response.body#/id'}}
            listHarnessModels: {operationId: listHarnessModels, parameters: {id: '$response.body#/id'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/harnesses/{id}:
    parameters: [{$ref: '#/components/parameters/HarnessId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: getHarness
      summary: Read a harness
      responses:
        '200': {$ref: '#/components/responses/Harness'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: replaceHarness
      summary: Replace a harness
      description: Fields that are left out are cleared. A harness that another tool manages is refused with 409.
      parameters:
        - $ref: '#/components/parameters/IfMatch'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/HarnessDraft'}}}
      responses:
        '200': {$ref: '#/components/responses/Harness'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteHarness
      summary: Delete a harness and keep its sessions
      parameters:
        - $ref: '#/components/parameters/IfMatch'
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Error'}
  /v1/harnesses/{id}/events:
    parameters: [{$ref: '#/components/parameters/HarnessId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: followHarness
      summary: Follow all of a harness's stored tasks
      responses:
        '200':
          description: A stream without end. Each event also has response_id and session_id, and no SSE id.
          content: {text/event-stream: {schema: {$ref: '#/components/schemas/ServerSentEvent'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/harnesses/{id}/skills/{name}/files:
    parameters:
      - $ref: '#/components/parameters/HarnessId'
      - $ref: '#/components/parameters/Name'
      - $ref: '#/components/parameters/Version'
    get:
      operationId: listSkillFiles
      summary: Read a skill's files
      responses:
        '200': {$ref: '#/components/responses/Folder'}
        default: {$ref: '#/components/responses/Error'}
  /v1/harnesses/{id}/plugins/{name}/files:
    parameters:
      - $ref: '#/components/parameters/HarnessId'
      - $ref: '#/components/parameters/Name'
      - $ref: '#/components/parameters/Version'
    get:
      operationId: listPluginFiles
      summary: Read a plugin's files
      responses:
        '200': {$ref: '#/components/responses/Folder'}
        default: {$ref: '#/components/responses/Error'}
  /v1/harnesses/{id}/plugin:
    parameters: [{$ref: '#/components/parameters/HarnessId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: exportHarness
      summary: Export a harness's own MCP servers and skills as a plugin
      responses:
        '200':
          description: The package, without credentials.
          content: {application/json: {schema: {$ref: '#/components/schemas/Plugin'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/harnesses/{id}/models:
    parameters: [{$ref: '#/components/parameters/HarnessId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: listHarnessModels
      summary: List the models for a harness
      responses:
        '200':
          description: Every model, and whether this harness can run it.
          content: {application/json: {schema: {$ref: '#/components/schemas/HarnessModels'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/models:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: listModels
      summary: List the models for each base
      responses:
        '200':
          description: One backend for each base.
          content: {application/json: {schema: {$ref: '#/components/schemas/Catalog'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/harnesses/{id}/manifest:
    parameters: [{$ref: '#/components/parameters/HarnessId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: getHarnessManifest
      summary: Read a harness as a Kubernetes manifest
      responses:
        '200':
          description: Headers and variables whose names suggest a credential are redacted.
          content: {application/yaml: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/bases:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: listBases
      summary: List the installed bases, with their tools and abilities
      responses:
        '200':
          description: Every base that a harness can name.
          content: {application/json: {schema: {$ref: '#/components/schemas/BaseList'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/providers:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: listProviders
      summary: List the platform's providers, and try each one's key
      responses:
        '200':
          description: Every provider, fallbacks included.
          content: {application/json: {schema: {$ref: '#/components/schemas/ProviderList'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/usage:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: getUsage
      summary: The tenant's tokens and their cost
      parameters:
        - {name: from, in: query, description: Defaults to the start of to's month., schema: {type: string, format: date}}
        - {name: to, in: query, description: Defaults to today in UTC., schema: {type: string, format: date}}
        - name: group_by
          in: query
          description: Some of day, harness and model, separated by commas. Defaults to all three.
          schema: {type: string}
      responses:
        '200':
          description: A row for each group.
          content: {application/json: {schema: {$ref: '#/components/schemas/UsageReport'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/responses:
    parameters: [{$ref: '#/components/parameters/Version'}]
    post:
      operationId: createResponse
      summary: Run a task
      description: Waits for the end, unless stream or background is set. Only a repeat may send Last-Event-ID.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
        - $ref: '#/components/parameters/LastEventId'
        - $ref: '#/components/parameters/RetryCount'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/TaskRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Task'}
        default: {$ref: '#/components/responses/Error'}
  /v1/responses/{id}:
    parameters: [{$ref: '#/components/parameters/ResponseId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: getResponse
      summary: Read a response, or follow its events
      parameters:
        - {name: stream, in: query, schema: {type: boolean, default: false}}
        - name: starting_after
          in: query
          description: The last event seen. Last-Event-ID wins over it.
          schema: {type: integer, format: int64}
        - $ref: '#/components/parameters/LastEventId'
      responses:
        '200':
          description: Events if stream or Last-Event-ID is given, and otherwise the response as it is now.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Response'}}
            text/event-stream: {schema: {$ref: '#/components/schemas/ServerSentEvent'}}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteResponse
      summary: Delete a response
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Error'}
  /v1/responses/{id}/input_items:
    parameters: [{$ref: '#/components/parameters/ResponseId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: listInputItems
      summary: List a task's input
      parameters:
        - {name: limit, in: query, description: All by default., schema: {type: integer, minimum: 1}}
        - {name: after, in: query, description: The id of the last item seen., schema: {type: string}}
        - {name: order, in: query, schema: {type: string, enum: [asc, desc], default: asc}}
      responses:
        '200':
          description: A page of items. Files appear without their bytes.
          content: {application/json: {schema: {$ref: '#/components/schemas/InputItemList'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/responses/{id}/cancel:
    parameters: [{$ref: '#/components/parameters/ResponseId'}, {$ref: '#/components/parameters/Version'}]
    post:
      operationId: cancelResponse
      summary: Cancel a task
      responses:
        '200':
          description: The response. One that had ended is unchanged.
          content: {application/json: {schema: {$ref: '#/components/schemas/Response'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/responses/{id}/handoff:
    parameters: [{$ref: '#/components/parameters/ResponseId'}, {$ref: '#/components/parameters/Version'}]
    post:
      operationId: handOffResponse
      summary: Carry on in a new session on any harness
      description: The new session starts with the files as they were after this response, and a summary.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
        - $ref: '#/components/parameters/LastEventId'
        - $ref: '#/components/parameters/RetryCount'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/HandoffRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Task'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions:
    parameters: [{$ref: '#/components/parameters/Version'}]
    get:
      operationId: listSessions
      summary: List stored sessions
      parameters:
        - name: limit
          in: query
          description: More than 200 counts as 200.
          schema: {type: integer, minimum: 1, default: 20}
        - {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
        - {name: harness, in: query, description: A harness's id or resource name., schema: {type: string}}
        - {name: uhpop_search, in: query, description: 'Text in the title, in any case.', schema: {type: string}}
        - name: uhpop_status
          in: query
          schema: {type: string, enum: [in_progress, completed, incomplete, failed, cancelled]}
      responses:
        '200':
          description: A page of sessions. With a search or a status it can be short, or empty, and not be the last.
          content: {application/json: {schema: {$ref: '#/components/schemas/SessionList'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: getSession
      summary: Read a session
      responses:
        '200':
          description: The session.
          content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteSession
      summary: Delete a session with its responses and files
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Error'}
  /v1/traces/{id}:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/Version'}]
    delete:
      operationId: deleteTrace
      summary: Another path for deleteSession
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/turns:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: listTurns
      summary: List a session's turns
      responses:
        '200':
          description: Oldest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/TurnList'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/cancel:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/Version'}]
    post:
      operationId: cancelSession
      summary: Cancel a session's latest turn
      responses:
        '200':
          description: The status of that turn.
          content: {application/json: {schema: {$ref: '#/components/schemas/SessionStatus'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/files:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: listArtifacts
      summary: List a session's files
      responses:
        '200':
          description: The files of the latest checkpoint.
          content: {application/json: {schema: {$ref: '#/components/schemas/ArtifactList'}}}
          links:
            downloadArtifact:
              operationId: downloadArtifact
              parameters: {id: '$response.body#/files/0/container_id', file_id: '$response.body#/files/0/id'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/files/archive:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: downloadArchive
      summary: Download all of a session's files
      responses:
        '200':
          description: A zip file.
          content: {application/zip: {}}
        default: {$ref: '#/components/responses/Error'}
  /v1/sessions/{id}/share:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/Version'}]
    post:
      operationId: shareSession
      summary: Publish or revoke a read-only link
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {enabled: {type: [boolean, 'null'], default: true}}}
      responses:
        '200':
          description: The session's one link, or its revocation if enabled was false.
          content:
            application/json:
              schema: {oneOf: [{$ref: '#/components/schemas/Share'}, {$ref: '#/components/schemas/RevokedShare'}]}
          links:
            openShare: {operationId: openShare, parameters: {id: '$response.body#/id'}}
            getShare: {operationId: getShare, parameters: {id: '$response.body#/session_id'}}
            revokeShare: {operationId: revokeShare, parameters: {id: '$response.body#/session_id'}}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: getShare
      summary: Read a session's link
      responses:
        '200':
          description: The link. A session without one gives 404.
          content: {application/json: {schema: {$ref: '#/components/schemas/Share'}}}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: revokeShare
      summary: Revoke a session's link
      responses:
        '200':
          description: Also if there was none.
          content: {application/json: {schema: {$ref: '#/components/schemas/RevokedShare'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/shares/{id}:
    parameters: [{$ref: '#/components/parameters/ShareId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: openShare
      summary: Read a shared session
      security: []
      responses:
        '200':
          description: The session with its turns and files.
          content: {application/json: {schema: {$ref: '#/components/schemas/SharedSession'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/shares/{id}/files/{file_id}/content:
    parameters:
      - $ref: '#/components/parameters/ShareId'
      - $ref: '#/components/parameters/ArtifactId'
      - $ref: '#/components/parameters/Version'
    get:
      operationId: downloadSharedArtifact
      summary: Download a file of a shared session
      security: []
      responses:
        '200': {$ref: '#/components/responses/Download'}
        default: {$ref: '#/components/responses/Error'}
  /v1/files:
    parameters: [{$ref: '#/components/parameters/Version'}]
    post:
      operationId: createUpload
      summary: Upload a file for later tasks
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              description: Other fields, such as purpose, are ignored.
              required: [file]
              properties: {file: {type: string, format: binary}}
      responses:
        '200':
          description: The upload.
          content: {application/json: {schema: {$ref: '#/components/schemas/Upload'}}}
          links:
            getUpload: {operationId: getUpload, parameters: {id: '$response.body#/id'}}
            downloadUpload: {operationId: downloadUpload, parameters: {id: '$response.body#/id'}}
            deleteUpload: {operationId: deleteUpload, parameters: {id: '$response.body#/id'}}
        default: {$ref: '#/components/responses/Error'}
  /v1/files/{id}:
    parameters: [{$ref: '#/components/parameters/UploadId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: getUpload
      summary: Read an upload's details
      responses:
        '200':
          description: The upload.
          content: {application/json: {schema: {$ref: '#/components/schemas/Upload'}}}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteUpload
      summary: Delete an upload
      description: Sessions that were given the file keep it.
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Error'}
  /v1/files/{id}/content:
    parameters: [{$ref: '#/components/parameters/UploadId'}, {$ref: '#/components/parameters/Version'}]
    get:
      operationId: downloadUpload
      summary: Download an upload
      responses:
        '200': {$ref: '#/components/responses/Download'}
        default: {$ref: '#/components/responses/Error'}
  /v1/containers/{id}/files/{file_id}/content:
    parameters:
      - $ref: '#/components/parameters/ContainerId'
      - $ref: '#/components/parameters/ArtifactId'
      - $ref: '#/components/parameters/Version'
    get:
      operationId: downloadArtifact
      summary: Download a file of a session
      responses:
        '200': {$ref: '#/components/responses/Download'}
        default: {$ref: '#/components/responses/Error'}
  /v1/containers/{id}/files/{file_id}/pdf:
    parameters:
      - $ref: '#/components/parameters/ContainerId'
      - $ref: '#/components/parameters/ArtifactId'
      - $ref: '#/components/parameters/Version'
    get:
      operationId: previewArtifact
      summary: Preview a file as PDF
      description: This server renders no previews, so a file that exists gives 501 preview_unavailable.
      responses:
        '501': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    apiKey:
      type: http
      scheme: bearer
      description: An API key, a ServiceAccount token or an OIDC token. The header Uhpop-Tenant picks a token's tenant.

  headers:
    ETag: {description: Changes with the harness's settings. For If-Match., required: true, schema: {type: string}}

  parameters:
    Version:
      name: UHP-Version
      in: header
      description: The newest by default. Any other than these is refused with 400.
      schema: {type: string, enum: ['2026-10-19', '2026-10-04', '2026-09-28', '2026-09-12', '2026-08-11']}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: A request that repeats a key gets what the first one made.
      schema: {type: string}
    RetryCount:
      name: X-Stainless-Retry-Count
      in: header
      description: Sent by the OpenAI SDKs. Above 0, it joins an identical request whose caller left unanswered.
      schema: {type: integer, minimum: 0}
    IfMatch:
      name: If-Match
      in: header
      description: ETags, or *. If none is current, the request is refused with 412.
      schema: {type: string}
    LastEventId:
      name: Last-Event-ID
      in: header
      description: The sequence_number of the last event seen. The stream starts after it.
      schema: {type: integer, format: int64}
    HarnessId:
      {name: id, in: path, required: true, description: A harness's id or resource name., schema: {type: string}}
    Name:
      {name: name, in: path, required: true, description: Its name in the harness., schema: {type: string}}
    KeyName:
      {name: name, in: path, required: true, description: A key's name., schema: {type: string}}
    ResponseId:
      {name: id, in: path, required: true, description: A response's id., schema: {type: string}}
    SessionId:
      {name: id, in: path, required: true, description: A session's id., schema: {type: string}}
    ShareId:
      {name: id, in: path, required: true, description: A share's id., schema: {type: string}}
    UploadId:
      {name: id, in: path, required: true, description: An upload's id., schema: {type: string}}
    ContainerId:
      {name: id, in: path, required: true, description: A session's container_id., schema: {type: string}}
    ArtifactId:
      {name: file_id, in: path, required: true, description: An artifact's id., schema: {type: string}}

  responses:
    Error:
      description: The request was not carried out. A task that fails is not this, but a response with an error.
      content: {application/json: {schema: {$ref: '#/components/schemas/ErrorEnvelope'}}}
    Caller:
      description: The principal is null for a caller that is not signed in.
      content:
        application/json:
          schema:
            type: object
            required: [methods, principal]
            properties:
              methods: {type: array, items: {enum: [key, oidc]}}
              principal:
                type: [object, 'null']
                required: [name, tenant, role, tenants]
                properties:
                  name: {type: string}
                  tenant: {type: string}
                  role: {enum: [viewer, runner, admin]}
                  tenants: {type: array, items: {type: string}}
    Probe:
      description: The server listens only once it is ready.
      content: {text/plain: {schema: {type: string, const: ok}}}
    Deleted:
      description: It is gone.
      content: {application/json: {schema: {$ref: '#/components/schemas/Deleted'}}}
    Download:
      description: The bytes as an attachment, with a media type guessed from the file's name.
      headers: {Content-Disposition: {required: true, schema: {type: string}}}
      content: {'*/*': {}}
    Folder:
      description: The files, in the form in which they were sent.
      content: {application/json: {schema: {$ref: '#/components/schemas/Folder'}}}
    Harness:
      description: The harness.
      headers: {ETag: {$ref: '#/components/headers/ETag'}}
      content: {application/json: {schema: {$ref: '#/components/schemas/Harness'}}}
    Task:
      description: The response, or its events if stream is true.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Response'}}
        text/event-stream: {schema: {$ref: '#/components/schemas/ServerSentEvent'}}
      links:
        getResponse: {operationId: getResponse, parameters: {id: '$response.body#/id'}}
        listInputItems: {operationId: listInputItems, parameters: {id: '$response.body#/id'}}
        cancelResponse: {operationId: cancelResponse, parameters: {id: '$response.body#/id'}}
        handOffResponse: {operationId: handOffResponse, parameters: {id: '$response.body#/id'}}
        deleteResponse: {operationId: deleteResponse, parameters: {id: '$response.body#/id'}}
        getSession: {operationId: getSession, parameters: {id: '$response.body#/metadata/session_id'}}
        listTurns: {operationId: listTurns, parameters: {id: '$response.body#/metadata/session_id'}}
        cancelSession: {operationId: cancelSession, parameters: {id: '$response.body#/metadata/session_id'}}
        listArtifacts: {operationId: listArtifacts, parameters: {id: '$response.body#/metadata/session_id'}}
        downloadArchive: {operationId: downloadArchive, parameters: {id: '$response.body#/metadata/session_id'}}
        shareSession: {operationId: shareSession, parameters: {id: '$response.body#/metadata/session_id'}}
        deleteSession: {operationId: deleteSession, parameters: {id: '$response.body#/metadata/session_id'}}
        deleteTrace: {operationId: deleteTrace, parameters: {id: '$response.body#/metadata/session_id'}}

  schemas:
    ErrorEnvelope:
      type: object
      required: [error]
      properties:
        error: {$ref: '#/components/schemas/Error'}
    Error:
      type: object
      required: [type, code, message, param, detail]
      properties:
        type: {enum: [invalid_request_error, authentication_error, permission_error, rate_limit_error, harness_error,
                      server_error]}
        code: {type: string}
        message: {type: string}
        param: {type: [string, 'null'], description: The field at fault.}
        detail: {type: [object, 'null']}
    Deleted:
      type: object
      required: [id, object, deleted]
      properties:
        id: {type: string}
        object: {enum: [harness, response, session, file, uhpop_key]}
        deleted: {const: true}
        sessions: {const: kept, description: Only for a harness.}
    Key:
      type: object
      required: [name, role, expires, created_at, revocable, problem]
      properties:
        name: {type: string}
        role: {type: string}
        expires: {type: [string, 'null'], description: An RFC 3339 time.}
        created_at: {type: integer}
        revocable: {type: boolean, description: False if another tool would bring it back.}
        problem: {type: [string, 'null'], description: Why it does not work.}
        key: {type: string, description: Only when it is made.}
    Discovery:
      type: object
      required: [object, protocol, versions, default_version, conformance_class, capabilities, implementation]
      properties:
        object: {const: uhp.discovery}
        protocol: {const: uhp}
        versions: {type: array, items: {type: string}}
        default_version: {type: string}
        conformance_class: {type: string}
        capabilities: {type: object, additionalProperties: {type: boolean}}
        plugin_schemas: {type: array, items: {type: string}}
        implementation:
          type: object
          required: [name, version]
          properties: {name: {type: string}, version: {type: string}}

    BaseList:
      type: object
      required: [bases]
      properties:
        bases: {type: array, items: {$ref: '#/components/schemas/Base'}}
    Base:
      type: object
      required: [id, object, label, adapter, apis, defaultModel, tools, abilities]
      properties:
        id: {type: string}
        object: {const: base}
        label: {type: string}
        adapter: {type: string}
        apis: {type: array, items: {type: string}, description: The model APIs that it speaks.}
        defaultModel: {type: [string, 'null']}
        tools:
          type: array
          items:
            type: object
            required: [name, kind, block]
            properties:
              name: {type: string}
              kind: {type: string, description: The name that all bases share.}
              block: {enum: [hard, instruction], description: What disabling it does.}
        abilities: {type: object, additionalProperties: {type: boolean}}

    Model:
      type: object
      required: [id, label, backend, available, default]
      properties:
        id: {type: string}
        label: {type: string}
        uhpop_facts:
          type: object
          description: What is known of the model. A member is absent if it is unknown.
          properties:
            context_tokens: {type: integer}
            max_output_tokens: {type: integer}
            price:
              type: object
              description: US dollars for a million tokens, below any long-context tier.
              required: [input, output, cache_read, cache_write]
              additionalProperties: {type: number}
        backend: {type: string}
        available: {type: boolean}
        default: {type: boolean}
    Backend:
      type: object
      required: [default, models]
      properties:
        default: {type: string}
        models: {type: array, items: {$ref: '#/components/schemas/Model'}}
    Catalog:
      type: object
      required: [backends]
      properties:
        backends: {type: object, additionalProperties: {$ref: '#/components/schemas/Backend'}}
    HarnessModels:
      type: object
      required: [harness_id, backend, default, fallback, models]
      properties:
        harness_id: {type: string}
        backend: {type: string}
        default: {type: string}
        fallback: {type: string}
        models: {type: array, items: {$ref: '#/components/schemas/Model'}}

    HarnessList:
      type: object
      required: [harnesses]
      properties:
        harnesses: {type: array, items: {$ref: '#/components/schemas/Harness'}}
    Harness:
      type: object
      required:
        [id, object, name, base, baseLabel, defaultModel, systemPrompt, mcpServers, skills, plugins, disabledTools,
         maxStep, timeoutSeconds, createdAt, uhpop_resource, uhpop_writable, uhpop_status]
      properties:
        id: {type: string}
        object: {const: harness}
        name: {type: string}
        base: {type: string}
        baseLabel: {type: string}
        defaultModel: {type: string}
        systemPrompt: {type: string}
        mcpServers: {type: array, items: {$ref: '#/components/schemas/McpServer'}}
        skills: {type: array, items: {$ref: '#/components/schemas/Bundle'}}
        plugins: {type: array, items: {$ref: '#/components/schemas/Plugin'}}
        disabledTools: {type: array, items: {type: string}}
        maxStep: {type: [integer, 'null']}
        timeoutSeconds: {type: [integer, 'null']}
        createdAt: {type: integer, description: Unix milliseconds.}
        uhpop_setup: {$ref: '#/components/schemas/Setup'}
        uhpop_check: {$ref: '#/components/schemas/Check'}
        uhpop_services: {$ref: '#/components/schemas/Services'}
        uhpop_resource: {type: string, description: The name of the Harness resource.}
        uhpop_writable: {type: boolean, description: False if another tool manages the resource.}
        uhpop_status:
          type: object
          required: [ready, reason, message, default, pool, not_honoured]
          properties:
            ready: {type: boolean}
            reason: {type: string}
            message: {type: string}
            default: {type: boolean, description: Tasks that name no harness get this one.}
            pool:
              type: [object, 'null']
              required: [wanted, warm, problem]
              properties: {wanted: {type: integer}, warm: {type: integer}, problem: {type: [string, 'null']}}
            not_honoured: {type: array, items: {type: string}}
    McpServer:
      type: object
      required: [name, url, transport, enabled]
      properties:
        name: {type: string}
        url: {type: string}
        transport: {enum: [http, sse]}
        enabled: {type: boolean}
        headers: {type: object, additionalProperties: {type: string}, description: Credentials are sealed or redacted.}
        auth: {type: string, description: Sealed. It can be sent back with the same url.}
    Bundle:
      type: object
      description: A skill or a plugin. It has its files, or a blob that stands for them.
      required: [name, enabled]
      properties:
        name: {type: string}
        enabled: {type: boolean}
        blob: {type: string}
        files: {type: array, items: {$ref: '#/components/schemas/BundleFile'}}
    BundleFile:
      type: object
      oneOf: [{required: [content]}, {required: [content_b64]}]
      required: [path]
      properties:
        path: {type: string}
        content: {type: string}
        content_b64: {type: string}
    Folder:
      type: object
      required: [files]
      properties:
        files: {type: array, items: {$ref: '#/components/schemas/BundleFile'}}
    Plugin:
      type: object
      allOf: [{$ref: '#/components/schemas/Bundle'}]
      required: [manifest, mcpServers, skills, skipped]
      properties:
        manifest: {type: object}
        mcpServers: {type: array, items: {$ref: '#/components/schemas/PluginServer'}}
        skills: {type: array, items: {$ref: '#/components/schemas/PluginSkill'}}
        skipped: {type: array, items: {$ref: '#/components/schemas/SkippedPart'}}
    PluginServer:
      type: object
      description: A remote server has url, and a stdio server has command.
      required: [name, transport, enabled]
      properties:
        name: {type: string}
        transport: {enum: [http, sse, stdio]}
        enabled: {const: true}
        url: {type: string}
        headers: {type: object, additionalProperties: {type: string}}
        command: {type: string}
        args: {type: array, items: {type: string}}
        env: {type: object, additionalProperties: {type: string}}
        cwd: {type: string}
    PluginSkill:
      type: object
      required: [name, description]
      properties:
        name: {type: string}
        description: {type: string}
    SkippedPart:
      type: object
      required: [path, reason]
      properties:
        path: {type: string}
        reason: {type: string}

    NewHarness:
      type: object
      allOf: [{$ref: '#/components/schemas/HarnessDraft'}]
      required: [base]
      properties:
        base: {type: string, minLength: 1}
    HarnessDraft:
      type: object
      description: >-
        A harness that was read can be sent back. Its read-only fields are ignored, and a camel-case name counts where
        the snake-case one is absent. Any other field is refused with 422.
      additionalProperties: false
      patternProperties:
        '^(id|object|baseLabel|createdAt|uhpop_resource|uhpop_writable|uhpop_status)$': {}
        '^(defaultModel|systemPrompt|disabledTools|maxStep|timeoutSeconds|mcpServers)$': {}
      properties:
        base: {type: [string, 'null'], description: An installed base. It cannot change.}
        name: {type: [string, 'null'], maxLength: 256}
        default_model: {type: [string, 'null'], maxLength: 256}
        system_prompt: {type: [string, 'null'], maxLength: 262144}
        disabled_tools: {type: [array, 'null'], items: {type: string}}
        max_step: {type: [integer, 'null'], minimum: 1, maximum: 2147483647}
        timeout_seconds: {type: [integer, 'null'], minimum: 1, maximum: 604800}
        mcp_servers: {type: [array, 'null'], maxItems: 64, items: {$ref: '#/components/schemas/McpServerDraft'}}
        skills: {type: [array, 'null'], maxItems: 64, items: {$ref: '#/components/schemas/SkillDraft'}}
        plugins: {type: [array, 'null'], maxItems: 64, items: {$ref: '#/components/schemas/PluginDraft'}}
        environment: {type: [string, 'null'], maxLength: 0, description: This server has no environments.}
        uhpop_setup: {$ref: '#/components/schemas/Setup'}
        uhpop_check: {$ref: '#/components/schemas/Check'}
        uhpop_services: {$ref: '#/components/schemas/Services'}
    Setup:
      type: [object, 'null']
      description: Runs once for a new session. A write that leaves it out keeps it, and null removes it.
      additionalProperties: false
      required: [command]
      properties:
        command: {type: string, minLength: 1, maxLength: 65536}
    Check:
      type: [object, 'null']
      description: Judges each task's work. A write that leaves it out keeps it, and null removes it.
      additionalProperties: false
      required: [command]
      properties:
        command: {type: string, minLength: 1, maxLength: 65536}
        retries: {type: [integer, 'null'], minimum: 0, maximum: 10}
        files:
          type: [array, 'null']
          maxItems: 32
          description: An entry that names a ConfigMap can only be sent back as it was read.
          items: {type: object, properties: {path: {type: [string, 'null']}, content: {type: [string, 'null']}}}
    Services:
      type: [array, 'null']
      description: >-
        Containers beside the agent, as in the resource's pod.services. One that names a Secret or has a redacted value
        can only be sent back as it was read. A write that leaves the list out keeps it, and null removes it.
      maxItems: 8
      items: {type: object, required: [name, image], properties: {name: {type: string}, image: {type: string}}}
    CommandResult:
      type: object
      required: [passed, exit_code, output]
      properties:
        passed: {type: boolean}
        exit_code: {type: [integer, 'null']}
        output: {type: string}
        retries: {type: integer, description: How many failures of a check went back to the agent. Absent if none did.}
    McpServerDraft:
      type: object
      additionalProperties: false
      required: [name, url]
      properties:
        name: {type: string, minLength: 1, maxLength: 64}
        url: {type: string, maxLength: 2048, pattern: '^https?://', description: Without a user name or password.}
        transport: {enum: [http, sse, null]}
        enabled: {type: [boolean, 'null']}
        headers: {type: [object, 'null'], additionalProperties: {type: string}}
        auth: {type: [string, 'null'], maxLength: 16384, description: A token. It is stored sealed.}
    SkillDraft:
      type: object
      description: It needs a SKILL.md, unless it is disabled and has no files.
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string, maxLength: 64, pattern: '^[A-Za-z0-9][A-Za-z0-9._-]*$'}
        enabled: {type: [boolean, 'null']}
        content: {type: [string, 'null'], description: The text of SKILL.md.}
        files: {type: [array, 'null'], maxItems: 5000, items: {$ref: '#/components/schemas/FileDraft'}}
        blob: {type: [string, 'null'], maxLength: 64, description: As it was read. Files win over it.}
    PluginDraft:
      type: object
      description: An Agent Plugins 1.0.0 package, with plugin.json at its root.
      additionalProperties: false
      patternProperties:
        '^(object|manifest|mcpServers|skills|skipped)$': {}
      properties:
        name: {type: [string, 'null'], description: It must match the manifest's.}
        enabled: {type: [boolean, 'null']}
        files: {type: [array, 'null'], maxItems: 5000, items: {$ref: '#/components/schemas/FileDraft'}}
        blob: {type: [string, 'null'], maxLength: 64, description: As it was read. Files win over it.}
    FileDraft:
      type: object
      description: It has text or base64 content, but not both.
      additionalProperties: false
      required: [path]
      properties:
        path: {type: string, minLength: 1, maxLength: 255, description: Relative and inside the folder.}
        content: {type: [string, 'null']}
        content_b64: {type: [string, 'null']}
        contentB64: {type: [string, 'null'], description: Counts if content_b64 is absent.}

    TaskRequest:
      type: object
      description: Other fields have no effect, and are named in the response's metadata.ignored_fields.
      required: [input]
      properties:
        input:
          oneOf:
            - {type: string, minLength: 1}
            - type: array
              description: It must end with a user message or an answer. What comes before that is history.
              minItems: 1
              items: {$ref: '#/components/schemas/InputItem'}
            - {type: array, minItems: 1, maxItems: 1, items: {$ref: '#/components/schemas/Resume'}}
        model: {type: [string, 'null']}
        instructions: {type: [string, 'null']}
        previous_response_id: {type: [string, 'null'], description: Continues that response's session.}
        branch: {type: [boolean, 'null'], description: Continues from previous_response_id in a new session.}
        max_step: {type: [integer, 'null'], minimum: 1, maximum: 2147483647}
        timeout_seconds: {type: [integer, 'null'], minimum: 1, maximum: 604800}
        user: {type: [string, 'null'], description: The end user. Each has a memory of their own on base builtin.}
        max_output_tokens: {type: [integer, 'null'], minimum: 1, maximum: 2147483647, description: For the whole task.}
        reasoning:
          type: [object, 'null']
          properties: {effort: {enum: [none, minimal, low, medium, high, xhigh, max, null]}}
        text:
          type: [object, 'null']
          properties:
            format:
              type: [object, 'null']
              description: The answer is checked against it.
              required: [type]
              properties: {type: {enum: [text, json_object, json_schema]}, schema: {type: object}}
        uhpop_budget:
          type: [object, 'null']
          additionalProperties: false
          properties:
            tokens: {type: [integer, 'null'], minimum: 1, maximum: 4294967295}
            usd: {type: [number, 'null'], minimum: 0}
        uhpop_check:
          type: [string, 'null']
          description: A shell command to run in the workspace once the agent has finished, in place of the harness's check.
          minLength: 1
          maxLength: 65536
        uhpop_git:
          type: [object, 'null']
          description: Laid over the harness's git. A url that the harness does not serve gets no credential.
          additionalProperties: false
          properties:
            url: {type: [string, 'null']}
            ref: {type: [string, 'null']}
            push: {type: [boolean, 'null']}
            branch: {type: [string, 'null']}
            commit_message: {type: [string, 'null']}
            submodules: {type: [boolean, 'null']}
            hooks: {type: [boolean, 'null']}
            require_check: {type: [boolean, 'null']}
            author:
              type: [object, 'null']
              additionalProperties: false
              required: [name, email]
              properties: {name: {type: string}, email: {type: string}}
            pull_request:
              type: [object, 'null']
              additionalProperties: false
              properties:
                title: {type: [string, 'null']}
                body: {type: [string, 'null']}
                base: {type: [string, 'null']}
                draft: {type: [boolean, 'null']}
        stream: {type: [boolean, 'null']}
        background: {type: [boolean, 'null'], description: Answers at once. It needs store or stream.}
        store: {type: [boolean, 'null'], default: true}
        metadata:
          type: [object, 'null']
          description: At most 64 KiB. It is returned in the response.
          properties:
            harness_id:
              type: [string, 'null']
              description: An id or resource name. By default the session's harness, or else the tenant's default.
    HandoffRequest:
      type: object
      description: A task that names its harness. It can neither branch nor resume.
      allOf: [{$ref: '#/components/schemas/TaskRequest'}]
      required: [metadata]
      properties:
        metadata: {type: object, required: [harness_id], properties: {harness_id: {type: string, minLength: 1}}}
        previous_response_id: {type: 'null', description: The path gives it.}
        branch: {enum: [false, null]}
    InputItem:
      anyOf:
        - $ref: '#/components/schemas/InputMessage'
        - $ref: '#/components/schemas/InputText'
        - $ref: '#/components/schemas/InputFile'
        - $ref: '#/components/schemas/InputResponse'
        - $ref: '#/components/schemas/ReplayedItem'
    InputMessage:
      type: object
      required: [role, content]
      properties:
        type: {enum: [message, null]}
        role: {enum: [user, assistant, system, developer]}
        content:
          oneOf:
            - {type: string}
            - type: array
              items: {oneOf: [{$ref: '#/components/schemas/InputText'}, {$ref: '#/components/schemas/InputFile'}]}
    InputText:
      type: object
      required: [type, text]
      properties:
        type: {enum: [input_text, output_text, text]}
        text: {type: string}
    InputFile:
      type: object
      description: It has either file_id or its bytes. A task takes at most 256 files.
      anyOf: [{required: [file_id]}, {required: [file_data]}, {required: [image_url]}]
      required: [type]
      properties:
        type: {enum: [input_file, input_image]}
        filename: {type: [string, 'null']}
        file_id: {type: [string, 'null'], description: An upload's id.}
        file_data: {type: [string, 'null'], description: A data URL or base64.}
        image_url:
          type: [string, object, 'null']
          description: Like file_data, for an image. No other URL is fetched.
          properties: {url: {type: [string, 'null']}}
    ReplayedItem:
      type: object
      description: An item of an earlier output. It is ignored.
      required: [type]
      properties:
        type: {enum: [reasoning, function_call, function_call_output]}
    InputResponse:
      type: object
      description: Answers the question that previous_response_id ended on.
      required: [type, input_request_id, answer]
      properties:
        type: {const: input_response}
        input_request_id: {type: string}
        answer: {type: [string, 'null'], description: An option's id or any text. A secret reads back as null.}
        uhpop_arguments: {type: [object, 'null'], description: With an approval. It is merged over the call's arguments.}
        uhpop_always: {type: [boolean, 'null'], description: With an approval on base builtin. It allows such calls from now on.}
    Resume:
      type: object
      description: Carries on with the interrupted turn that previous_response_id names.
      required: [type]
      properties:
        type: {const: resume}
        note: {type: [string, 'null']}
    InputItemList:
      type: object
      required: [object, data, first_id, last_id, has_more]
      properties:
        object: {const: list}
        data:
          type: array
          items:
            required: [id]
            properties: {id: {type: string}}
            oneOf:
              - $ref: '#/components/schemas/StoredMessage'
              - $ref: '#/components/schemas/InputResponse'
              - $ref: '#/components/schemas/Resume'
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
    StoredMessage:
      type: object
      required: [type, role, content]
      properties:
        type: {const: message}
        role: {enum: [user, assistant, system, developer]}
        content:
          type: array
          items: {oneOf: [{$ref: '#/components/schemas/InputText'}, {$ref: '#/components/schemas/StoredFile'}]}
    StoredFile:
      type: object
      required: [type, filename]
      properties:
        type: {enum: [input_file, input_image]}
        filename: {type: [string, 'null']}
        file_id: {type: string}

    Status: {enum: [in_progress, completed, incomplete, failed, cancelled]}
    Response:
      type: object
      required:
        [id, object, created_at, status, error, incomplete_details, previous_response_id, model, output, store,
         background, usage, metadata]
      properties:
        id: {type: string}
        object: {const: response}
        created_at: {type: integer}
        status: {$ref: '#/components/schemas/Status'}
        error: {oneOf: [{$ref: '#/components/schemas/Error'}, {type: 'null'}]}
        incomplete_details:
          type: [object, 'null']
          required: [reason]
          properties:
            reason:
              enum: [max_steps, timeout, max_output_tokens, input_required, uhpop_output_limit, uhpop_budget_exhausted]
        previous_response_id: {type: [string, 'null']}
        model: {type: string}
        output: {type: array, items: {$ref: '#/components/schemas/OutputItem'}}
        store: {type: boolean}
        background: {type: boolean}
        usage: {oneOf: [{$ref: '#/components/schemas/Usage'}, {type: 'null'}]}
        metadata: {$ref: '#/components/schemas/ResponseMetadata'}
        uhpop_duration_ms: {type: integer, description: From its acceptance to its end.}
    ResponseMetadata:
      type: object
      description: The request's metadata, and what the server adds.
      required: [session_id]
      properties:
        session_id: {type: string}
        harness_id: {type: string}
        ignored_fields: {type: array, items: {type: string}}
        branched_from: {type: string, description: A response's id.}
        handed_off_from: {type: string, description: A response's id.}
        voided_input_requests: {type: array, items: {type: string}, description: Questions that this task passed over.}
        uhpop_mcp_unavailable:
          type: array
          description: The MCP servers that the task went without.
          items: {type: object, required: [name, reason], properties: {name: {type: string}, reason: {type: string}}}
        uhpop_not_enforced: {type: string, description: A restriction of the harness that its Pod could not enforce.}
        uhpop_repairs:
          type: string
          description: How requests that the model's provider refused were changed, so that the task could go on.
        uhpop_refusals:
          type: array
          description: The hosts and repositories that the task was kept from.
          items: {type: object, required: [target, reason], properties: {target: {type: string}, reason: {type: string}}}
        uhpop_setup: {$ref: '#/components/schemas/CommandResult'}
        uhpop_check: {$ref: '#/components/schemas/CommandResult'}
        uhpop_budget: {type: string, description: The budget that ended the task.}
        uhpop_git:
          type: object
          required: [branch, commit, pull_request_url]
          properties: {branch: {type: string}, commit: {type: string}, pull_request_url: {type: [string, 'null']}}
        uhpop_git_note: {type: string, description: 'What else happened in the repository, such as that nothing was pushed.'}
    Usage:
      type: object
      description: Input includes what was read from and written to the cache.
      required:
        [input_tokens, output_tokens, total_tokens, cache_read_tokens, cache_write_tokens, input_tokens_details,
         output_tokens_details]
      properties:
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        total_tokens: {type: integer}
        cache_read_tokens: {type: integer}
        cache_write_tokens: {type: integer}
        input_tokens_details:
          type: object
          properties: {cached_tokens: {type: integer}, cache_write_tokens: {type: integer}}
        output_tokens_details: {type: object, properties: {reasoning_tokens: {type: integer}}}
        uhpop_cost_usd: {type: [number, 'null'], description: Null unless the platform has a price for the model.}
    ProviderList:
      type: object
      required: [providers]
      properties:
        providers:
          type: array
          items:
            type: object
            required: [id, object, api, models, status]
            properties:
              id: {type: string}
              object: {const: uhpop_provider}
              api: {enum: [anthropic-messages, openai-responses, openai-chat, gemini]}
              models: {type: array, items: {type: string}}
              status:
                description: It is unverified if it gives no list of models to try the key on.
                enum: [ok, unverified, no_key, key_refused, unreachable]
    UsageReport:
      type: object
      required: [object, tenant, from, to, data, budget]
      properties:
        object: {const: uhpop_usage}
        tenant: {type: string}
        from: {type: string}
        to: {type: string}
        budget: {type: object, description: 'The tenant''s limits for a task, a day and a month.'}
        data:
          type: array
          items:
            type: object
            required: [model_calls, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd]
            properties:
              day: {type: string}
              harness: {type: string}
              model: {type: string}
              model_calls: {type: integer}
              input_tokens: {type: integer}
              output_tokens: {type: integer}
              cache_read_tokens: {type: integer}
              cache_write_tokens: {type: integer}
              cost_usd: {type: number}
    OutputItem:
      type: object
      oneOf:
        - $ref: '#/components/schemas/Message'
        - $ref: '#/components/schemas/Reasoning'
        - $ref: '#/components/schemas/FunctionCall'
        - $ref: '#/components/schemas/FunctionCallOutput'
        - $ref: '#/components/schemas/InputRequest'
      required: [id, status]
      properties:
        id: {type: string}
        status: {enum: [in_progress, completed, incomplete]}
    Message:
      type: object
      required: [type, role, content]
      properties:
        type: {const: message}
        role: {const: assistant}
        content: {type: array, items: {$ref: '#/components/schemas/OutputText'}}
    Reasoning:
      type: object
      required: [type, summary]
      properties:
        type: {const: reasoning}
        summary: {type: array, items: {$ref: '#/components/schemas/SummaryText'}}
    FunctionCall:
      type: object
      required: [type, call_id, name, arguments]
      properties:
        type: {const: function_call}
        call_id: {type: string}
        name: {type: string}
        arguments: {type: string}
    FunctionCallOutput:
      type: object
      required: [type, call_id, output]
      properties:
        type: {const: function_call_output}
        call_id: {type: string}
        output: {type: string}
    InputRequest:
      type: object
      description: The question that the task ended on.
      required: [type, kind, prompt]
      properties:
        type: {const: input_request}
        kind: {enum: [choice, confirm, free_text, secret]}
        prompt: {type: string}
        options:
          type: array
          items: {type: object, required: [id, label], properties: {id: {type: string}, label: {type: string}}}
        uhpop_call:
          type: object
          description: The call that waits for approval.
          required: [name, arguments]
          properties: {name: {type: string}, arguments: {type: string}}
    OutputText:
      type: object
      required: [type, text, annotations]
      properties:
        type: {const: output_text}
        text: {type: string}
        annotations: {type: array, items: {$ref: '#/components/schemas/Citation'}}
    SummaryText:
      type: object
      required: [type, text]
      properties:
        type: {const: summary_text}
        text: {type: string}
    Citation:
      type: object
      description: A file that the turn wrote. The indexes count code points.
      required: [type, container_id, file_id, filename, download_url, start_index, end_index]
      properties:
        type: {const: container_file_citation}
        container_id: {type: string}
        file_id: {type: string}
        filename: {type: string}
        download_url: {type: string}
        start_index: {type: integer}
        end_index: {type: integer}

    ServerSentEvent:
      type: object
      description: One event of a stream. Comment lines keep a quiet stream open.
      required: [event, data]
      properties:
        id: {type: string, description: The event's sequence_number.}
        event: {type: string, description: The event's type.}
        data:
          type: string
          contentMediaType: application/json
          contentSchema: {$ref: '#/components/schemas/Event'}
    Event:
      type: object
      description: >-
        A stream ends with response.completed, response.incomplete or response.failed. A cancelled task ends with
        response.failed.
      oneOf:
        - required: [response]
          properties:
            type:
              enum:
                - response.created
                - response.in_progress
                - response.completed
                - response.incomplete
                - response.failed
        - required: [output_index, item]
          properties: {type: {enum: [response.output_item.added, response.output_item.done]}}
        - required: [item_id, output_index, content_index, part]
          properties: {type: {enum: [response.content_part.added, response.content_part.done]}}
        - required: [item_id, output_index, content_index, delta]
          properties: {type: {enum: [response.output_text.delta]}}
        - required: [item_id, output_index, content_index, text]
          properties: {type: {enum: [response.output_text.done]}}
        - required: [item_id, output_index, content_index, annotation_index, annotation]
          properties: {type: {enum: [response.output_text.annotation.added]}}
        - required: [item_id, output_index, summary_index, part]
          properties: {type: {enum: [response.reasoning_summary_part.added, response.reasoning_summary_part.done]}}
        - required: [item_id, output_index, summary_index, delta]
          properties: {type: {enum: [response.reasoning_summary_text.delta]}}
        - required: [item_id, output_index, delta]
          properties: {type: {enum: [response.function_call_arguments.delta]}}
        - required: [item_id, output_index, name, arguments]
          properties: {type: {enum: [response.function_call_arguments.done]}}
      required: [type, sequence_number]
      properties:
        type: {type: string}
        sequence_number: {type: integer}
        response_id: {type: string, description: Only in a harness's feed.}
        session_id: {type: string, description: Only in a harness's feed.}
        response: {$ref: '#/components/schemas/Response'}
        item: {$ref: '#/components/schemas/OutputItem'}
        item_id: {type: string}
        output_index: {type: integer}
        content_index: {type: integer}
        summary_index: {type: integer}
        annotation_index: {type: integer}
        annotation: {$ref: '#/components/schemas/Citation'}
        part: {oneOf: [{$ref: '#/components/schemas/OutputText'}, {$ref: '#/components/schemas/SummaryText'}]}
        delta: {type: string}
        text: {type: string}
        name: {type: string}
        arguments: {type: string}

    SessionList:
      type: object
      required: [sessions, next_cursor]
      properties:
        sessions: {type: array, items: {$ref: '#/components/schemas/Session'}}
        next_cursor: {type: [string, 'null']}
    SessionStatus:
      type: object
      description: The status is that of the session's latest turn.
      required: [id, object, status]
      properties:
        id: {type: string}
        object: {const: session}
        status: {$ref: '#/components/schemas/Status'}
    Session:
      type: object
      allOf: [{$ref: '#/components/schemas/SessionStatus'}]
      required: [harness_id, container_id, title, created_at, updated_at]
      properties:
        harness_id: {type: string}
        container_id: {type: string}
        title: {type: string}
        created_at: {type: integer}
        updated_at: {type: integer}
        branched_from: {$ref: '#/components/schemas/Origin'}
        handed_off_from: {$ref: '#/components/schemas/Origin'}
    Origin:
      type: object
      required: [response_id, session_id, turn]
      properties:
        response_id: {type: string}
        session_id: {type: string}
        turn: {type: integer}
    TurnList:
      type: object
      required: [session_id, turns]
      properties:
        session_id: {type: string}
        turns: {type: array, items: {$ref: '#/components/schemas/Turn'}}
    Turn:
      type: object
      required: [id, status, imported, user, assistant, tools, files, model, usage, created_at, completed_at]
      properties:
        id: {type: string, description: Its response's id.}
        status: {$ref: '#/components/schemas/Status'}
        imported: {type: boolean, description: It came as history in a task's input.}
        user: {type: string}
        assistant: {type: string}
        tools: {type: array, items: {$ref: '#/components/schemas/ToolCall'}}
        files: {type: array, items: {$ref: '#/components/schemas/Artifact'}}
        model: {type: [string, 'null']}
        usage: {oneOf: [{$ref: '#/components/schemas/Usage'}, {type: 'null'}]}
        created_at: {type: integer}
        completed_at: {type: [integer, 'null']}
    ToolCall:
      type: object
      required: [name, arguments]
      properties:
        name: {type: string}
        arguments: {type: string}
    Share:
      type: object
      required: [id, object, url, session_id, enabled]
      properties:
        id: {type: string}
        object: {const: session.share}
        url: {type: string, description: A path on this server that needs no key.}
        session_id: {type: string}
        enabled: {const: true}
    RevokedShare:
      type: object
      required: [object, session_id, enabled, deleted]
      properties:
        object: {const: session.share}
        session_id: {type: string}
        enabled: {const: false}
        deleted: {const: true}
    SharedSession:
      type: object
      required: [object, session, turns, files]
      properties:
        object: {const: session.shared}
        session: {$ref: '#/components/schemas/Session'}
        turns: {type: array, items: {$ref: '#/components/schemas/Turn'}}
        files: {type: array, items: {$ref: '#/components/schemas/Artifact'}}

    ArtifactList:
      type: object
      required: [session_id, files]
      properties:
        session_id: {type: string}
        files: {type: array, items: {$ref: '#/components/schemas/Artifact'}}
    Artifact:
      type: object
      required: [id, object, container_id, filename, bytes, created_at, download_url]
      properties:
        id: {type: string}
        object: {const: file}
        container_id: {type: string}
        filename: {type: string, description: Its path in the workspace.}
        bytes: {type: integer}
        created_at: {type: integer}
        download_url: {type: string}
    Upload:
      type: object
      required: [id, object, filename, bytes, created_at, expires_at, purpose, status]
      properties:
        id: {type: string}
        object: {const: file}
        filename: {type: string}
        bytes: {type: integer}
        created_at: {type: integer}
        expires_at: {type: integer}
        purpose: {const: user_data}
        status: {const: processed}
