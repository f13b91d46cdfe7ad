#!/bin/sh
# Installs Gitea, actionlint and GitHub's OpenAPI description, and prints the variables that tests find them by.
# Needs micromamba.
#   eval "$(tests/forge/install.sh)" && npm test
set -eu

folder=${XDG_CACHE_HOME:-$HOME/.cache}/helix-test-forges
[ -x "$folder/bin/gitea" ] ||
  micromamba create --yes --quiet --prefix "$folder" --channel conda-forge gitea=1.25.5 actionlint=1.7.12 >&2

# The package is 400 MB unpacked, so it is no dependency, and only one file of it is kept.
description=ghes-3.19.json
if [ ! -f "$folder/$description" ]; then
  archive=$(cd "$folder" && npm pack --silent @octokit/openapi@24.0.0)
  tar -xzf "$folder/$archive" -C "$folder" --strip-components=2 "package/generated/$description"
  rm "$folder/$archive"
fi

# It goes last, since the folder also has Gitea's own git, which must not replace the system's.
echo "export PATH=\"\$PATH:$folder/bin\" HELIX_TEST_GITHUB_OPENAPI=\"$folder/$description\""
