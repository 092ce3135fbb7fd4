# For the dev stack alone: what the scripted model's MCP server and the stand-ins need.
ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS stem
ARG MCP_VERSION=2.4.1
ARG BOTOCORE_VERSION=1.45.8
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi \
 && python3 -m venv /opt/mcp \
 && /opt/mcp/bin/pip install --quiet --no-cache-dir "mcp==$MCP_VERSION" "botocore==$BOTOCORE_VERSION"
