#!/usr/bin/env bash
# Installs the last commit with pip into a new environment, and uses it from another folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git init -q -b main "$scratch/anywarp.git"
git -C "$scratch/anywarp.git" fetch -q --update-shallow --update-head-ok "$here/../.." HEAD:main
/usr/bin/python3 -m venv "$scratch/venv"
# With the compiler's name, the layout and the flags of CI's own build, the library comes from ccache.
CXX=${CXX:-c++} SKBUILD_BUILD_DIR=build SKBUILD_CMAKE_ARGS=-DANYWARP_WARNINGS_AS_ERRORS=ON \
  "$scratch/venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch" "git+file://localhost$scratch/anywarp.git"
rm -rf "$scratch/anywarp.git"
wheel=$(echo "$scratch"/anywarp-*.whl)
bytes=$(stat --format %s "$wheel")
echo "The wheel has $bytes bytes."
[ "$bytes" -lt 60000000 ]
"$scratch/venv/bin/pip" install --quiet "${wheel}[cuda]"

cd "$scratch"
venv/bin/anywarp devices --device cpu
venv/bin/python "$here/installed_package.py"
