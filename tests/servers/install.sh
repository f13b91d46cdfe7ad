#!/bin/sh
# Installs llama.cpp and Ollama for the tests in this folder, and prints where. Needs micromamba.
#   HELIX_TEST_SERVERS=$(tests/servers/install.sh) npx bun test --timeout 60000 tests/servers
set -eu

folder=${XDG_CACHE_HOME:-$HOME/.cache}/helix-test-servers

install() {
  [ -x "$folder/$1/bin/$2" ] || micromamba create --yes --quiet --prefix "$folder/$1" --channel conda-forge "$3" >&2
}

install llama llama-server 'llama.cpp=9222=cpu*'
install ollama ollama 'ollama=0.24.0=cpu*'
echo "$folder"
