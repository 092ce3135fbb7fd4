# For the dev stack alone: what the scripted model, its MCP server and the stand-ins need.
ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS stem
ARG MCP_VERSION=2.4.1
ARG BOTOCORE_VERSION=1.45.8
# The same versions as in tests/cluster/requirements.txt.
ARG ANTHROPIC_VERSION=2.25.0
ARG OPENAI_VERSION=3.76.1
ARG GOOGLE_GENAI_VERSION=3.12.0
ARG PILLOW_VERSION=13.0.0
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi \
 && python3 -m venv /opt/mcp \
 && /opt/mcp/bin/pip install --quiet --no-cache-dir "mcp==$MCP_VERSION" "botocore==$BOTOCORE_VERSION" \
      "anthropic==$ANTHROPIC_VERSION" "openai==$OPENAI_VERSION" "google-genai==$GOOGLE_GENAI_VERSION" \
      "pillow==$PILLOW_VERSION"
