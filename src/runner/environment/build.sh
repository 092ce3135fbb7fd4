# The steps of an environment's build. The runner calls one at a time, in the version's folder, with its packages.
# shellcheck shell=sh

python_packages() {
  python=python$UHP_PYTHON
  command -v "$python" >/dev/null || python=python3
  "$python" -m venv .venv
  export PIP_DISABLE_PIP_VERSION_CHECK=1
  if [ -f requirements.txt ]; then .venv/bin/pip install -r requirements.txt; fi
  # One that only configures tools has nothing to install.
  if grep -qs '\[project\]\|\[build-system\]\|\[tool\.poetry\]' pyproject.toml; then .venv/bin/pip install .; fi
  if [ $# -gt 0 ]; then .venv/bin/pip install -- "$@"; fi
  # So that the project's own modules can be imported from any folder.
  for packages in .venv/lib/python*/site-packages; do pwd >"$packages/uhp-project.pth"; done
}

node_packages() {
  export NPM_CONFIG_AUDIT=false NPM_CONFIG_FUND=false NPM_CONFIG_UPDATE_NOTIFIER=false
  if [ -f package-lock.json ] || [ -f npm-shrinkwrap.json ]; then
    npm ci
  elif [ -f package.json ]; then
    npm install
  fi
  if [ $# -gt 0 ]; then npm install --prefix . -- "$@"; fi
}

# The build is not root, so apt keeps its lists and downloads elsewhere, and the packages are only unpacked.
system_packages() {
  state=$(mktemp -d)
  mkdir -p "$state/lists/partial" "$state/archives/partial" apt
  export APT_CONFIG="$state/apt.conf"
  echo "Dir::State \"$state\"; Dir::State::status /var/lib/dpkg/status; Dir::Cache \"$state\"; Debug::NoLocking true;" >"$APT_CONFIG"
  # The image's own settings name hooks that clean folders which are read-only here.
  echo "Dir::Etc::Parts \"$state/lists/partial\"; Acquire::Languages none;" >>"$APT_CONFIG"
  if [ -n "$UHP_APT_SOURCES" ]; then
    echo "$UHP_APT_SOURCES" >"$state/sources.list"
    echo "Dir::Etc::SourceList \"$state/sources.list\"; Dir::Etc::SourceParts \"$state/lists/partial\";" >>"$APT_CONFIG"
  fi
  apt-get update --error-on=any
  apt-get install --yes --download-only --no-install-recommends -- "$@"
  for package in "$state"/archives/*.deb; do
    if [ -f "$package" ]; then
      dpkg-deb --extract "$package" apt
      dpkg-deb --show "$package" >>apt/packages.tsv
    fi
  done
}

setup_script() {
  # As an editor on Windows may have saved it.
  LC_ALL=C sed -i '1s/^\xef\xbb\xbf//; s/\r$//' setup.sh
  chmod +x setup.sh
  if [ "$(head -c 2 setup.sh)" = '#!' ]; then ./setup.sh; else sh -e setup.sh; fi
}

"$@"
