"""A scripted model server that real agent CLIs can talk to. It needs only the standard library.

Routes, streaming or not. All need the key, as x-api-key, a bearer token or x-goog-api-key.

    POST .../messages                        Anthropic Messages (and /count_tokens)
    POST .../responses                       OpenAI Responses
    POST .../chat/completions                OpenAI Chat Completions
    POST .../models/M:streamGenerateContent  Gemini (and :generateContent, :countTokens)
    GET  .../models                          a model list
    GET  /search?q=TEXT                      one hit, as SearXNG gives it
    GET  /echo/TEXT                          the path and the key; /openapi.json describes it
    POST /hook?answer=JSON                   a webhook with that answer
    POST /v1/traces                          takes OTLP, which it only logs
    GET  /requests?contains=TEXT&limit=50    the latest matching requests, as an array, oldest first

It keeps no conversation state, and obeys the last directive in the latest user message:

    MOCK:text, or none   reason, then answer "Hello from the mock." in four deltas
    MOCK:write           call the shell tool with `echo hello > out.txt; echo wrote`, then answer
    MOCK:sh<<COMMAND>>   the same with COMMAND
    MOCK:force<<NAME>>   as write, but calls shell tool NAME even if it is not offered
    MOCK:call<<PART J>>  call the first offered tool whose name contains PART, with JSON J or {}
    MOCK:say<<TEXT>>     answer with TEXT
    MOCK:loop            call the shell tool on every request, 12 times
    MOCK:recall          answer with every MARK-word in the request, sorted
    MOCK:model           answer with the requested model's name
    MOCK:big<<N>>        one delta of exactly N characters, some of which JSON must escape
    MOCK:401, MOCK:500   fail with that status (any from 400 to 599) in the API's error shape
    MOCK:refuse<<WORD>>  fail with 400 if WORD is a key or a value in the request
    MOCK:hang            send nothing for 120 s

Paced directives need a request that offers tools, so that a CLI's side calls stay quick:

    MOCK:slow            a delta every 0.2 s for 30 s
    MOCK:clock           30 deltas 0.1 s apart, each `t=<unix nanoseconds> `
    MOCK:count<<N>>      N deltas 0.1 s apart: `0 `, `1 `, ...
    MOCK:flood<<N>>      N numbered lines of 1,000 characters, 500 a second

It also follows these prompts of the UHP conformance suite: "Reply with exactly: X", "Count slowly
from 1 to N", the secret token, "Call the tool ask_user" and "Create a file named uhp-conformance.txt".

Every reply reports 100 input tokens (20 of them cached) and 10 output tokens.
"""
