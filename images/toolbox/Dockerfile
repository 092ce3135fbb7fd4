# What every base offers its agent: Debian 12, git with Git LFS, curl, Python 3 with pip, and Node.js 22.
ARG NODE_IMAGE=node:22-bookworm-slim
FROM $NODE_IMAGE
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates curl git git-lfs procps python-is-python3 python3 python3-pip python3-venv \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb \
 && useradd --uid 10001 --user-group --no-create-home --no-log-init --home-dir /session/home --shell /bin/bash agent
COPY --chmod=644 images/toolbox/gitconfig /etc/gitconfig
# A login shell resets PATH, and would not find what pip and npm install.
RUN echo 'PATH=$PATH:$HOME/.local/bin' >/etc/profile.d/local-bin.sh
ENV HOME=/session/home LANG=C.UTF-8 SHELL=/bin/bash
