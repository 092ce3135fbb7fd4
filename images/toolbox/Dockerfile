# What every base offers its agent: Debian 12, git, curl, Python 3 and Node.js 22.
ARG NODE_IMAGE=node:22-bookworm-slim
FROM $NODE_IMAGE
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates curl git procps python-is-python3 python3 python3-venv \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb \
 && useradd --uid 10001 --user-group --no-create-home --no-log-init --home-dir /session/home --shell /bin/bash agent
COPY --chmod=644 images/toolbox/gitconfig /etc/gitconfig
ENV HOME=/session/home LANG=C.UTF-8 SHELL=/bin/bash
