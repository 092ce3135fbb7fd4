# Publishes a version when its tag is pushed: images and the chart to GHCR, binaries to a GitHub release.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions: {}

concurrency: release-${{ github.ref }}

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"
  # builtin, and the bases whose CLI's package declares MIT or Apache-2.0. Never add claude-code,
  # which may not be redistributed, nor copilot-cli or grok-build, whose terms docs/install.md explains.
  PUBLISHED_BASES: builtin,cline,codex,deep-agents,deepseek-harness,fast-agent,gemini-cli,goose,hermes,kimi-code,mistral-vibe,oh-my-pi,pi

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Compare the tag with the versions
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "version = \"$version\"" Cargo.toml
          grep -Fx "version: $version" charts/uhp-operator/Chart.yaml
          grep -Fx "version: $version" charts/uhp-tenant/Chart.yaml
          grep -Fx "appVersion: $version" charts/uhp-operator/Chart.yaml
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: hack/lint-release --advisories
      - run: make lint test-unit

  client:
    strategy:
      matrix:
        system: [macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo run --locked --bin uhpctl -- --version

  packages:
    needs: [check, client]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the tools
        run: |
          export UHP_CACHE=$RUNNER_TEMP/uhp
          hack/install-tools cluster
          echo "$UHP_CACHE/tools/bin" >>"$GITHUB_PATH"
          {
            echo "UHP_CACHE=$UHP_CACHE"
            echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
          } >>"$GITHUB_ENV"

      # Before the login, so that no dependency's build script runs beside the token.
      - name: Build the images
        run: make images BASES="$PUBLISHED_BASES" BINARIES="$RUNNER_TEMP/binaries"

      - name: Package the chart and the binaries
        run: |
          dist=$RUNNER_TEMP/dist chart=$RUNNER_TEMP/chart
          cp -r charts/uhp-operator "$chart"
          # The published chart's defaults name published images only.
          sed -i "s|^  registry: \"\"|  registry: $REGISTRY|; s|^  claude-code: .*|  claude-code: {enabled: false}|" "$chart/values.yaml"
          helm package "$chart" --destination "$dist"
          helm template "$dist"/*.tgz >"$RUNNER_TEMP/rendered.yaml"
          if grep uhp-claude-code "$RUNNER_TEMP/rendered.yaml"; then exit 1; fi
          helm package charts/uhp-tenant --destination "$dist"

          target=x86_64-unknown-linux-gnu
          tar -czf "$dist/uhp-operator-${GITHUB_REF_NAME#v}-$target.tar.gz" --owner 0 --group 0 LICENSE \
            -C "$RUNNER_TEMP/binaries" uhp-operator uhp-runner uhpctl licenses
          cd "$dist"
          sha256sum -- *gz >SHA256SUMS

      - name: Push the images and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for name in ${PUBLISHED_BASES//,/ } operator; do
            docker push "$REGISTRY/uhp-$name:${GITHUB_REF_NAME#v}"
          done
          for chart in "$RUNNER_TEMP"/dist/*.tgz; do helm push "$chart" "oci://$REGISTRY/charts"; done

      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: ${{ runner.temp }}/dist
          if-no-files-found: error

  release:
    needs: packages
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum --check SHA256SUMS
          options=(--verify-tag --generate-notes)
          [[ $GITHUB_REF_NAME != *-* ]] || options+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" "${options[@]}" ./*
