# Compiles the three static binaries. The other images take them from the build context named "binaries".
ARG NODE_IMAGE=node:22-bookworm-slim
ARG RUST_IMAGE=rust:1.95-slim-bookworm

FROM $RUST_IMAGE AS rust

# Node.js bundles the console. A static binary needs glibc 2.34 or later to resolve names, and Debian 12 has 2.36.
FROM $NODE_IMAGE AS compile
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates gcc libc6-dev
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH UHP_REQUIRE_CONSOLE=1
WORKDIR /source
COPY . .
ARG PROFILE=release
RUN --mount=type=secret,id=ca-bundle \
    --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    if [ -s /run/secrets/ca-bundle ]; then \
      export CARGO_HTTP_CAINFO=/run/secrets/ca-bundle NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; \
    fi \
 && cargo install --locked --path . --profile "$PROFILE" --target host-tuple --root /out \
 && bash images/binaries/collect-licenses /out/bin/licenses

FROM scratch
COPY --from=compile /out/bin /
