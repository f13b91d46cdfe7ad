#!/bin/sh
# Installs Go, uv, Poetry, pytest, pnpm, Yarn, Gradle and a git that has reftable, and prints the variable that tests find them by.
# Needs micromamba.
# Maven's test also needs Debian's libmaven-compiler-plugin-java, libmaven-resources-plugin-java, libsurefire-java and
# junit4, whose repository it serves as a mirror.
#   eval "$(tests/sandbox/install-toolchains.sh)" && npm run test:slow
set -eu

folder=${XDG_CACHE_HOME:-$HOME/.cache}/helix-test-toolchains
[ -x "$folder/bin/git" ] ||
  micromamba create --yes --quiet --prefix "$folder" --channel conda-forge \
    go-nocgo=1.26.3 uv=0.12.21 pnpm=10.33.0 gradle=9.3.1 poetry=2.5.1 pytest=9.1.1 yarn=4.13.0 git=2.56.0 >&2

# It goes last, since the folder also has a Node.js, a Java and a git, which must not replace the system's.
echo "export PATH=\"\$PATH:$folder/bin\""
