#!/usr/bin/env bash
# check.sh installed|fetched BUILD_DIR: builds and runs the outside project beside this file.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ "$1" = installed ]; then
  cpack --config "$2/CPackConfig.cmake" -G TGZ -B "$scratch"
  mkdir "$scratch/prefix"
  tar -xf "$scratch"/*.tar.gz -C "$scratch/prefix" --strip-components=1
  "$scratch/prefix/bin/anywarp" devices --device cpu
  options=(-DCMAKE_PREFIX_PATH="$scratch/prefix")
else
  git init -q -b main "$scratch/anywarp.git"
  git -C "$scratch/anywarp.git" fetch -q --update-shallow --update-head-ok "$here/../.." HEAD:main
  options=(-DANYWARP_GIT="file://$scratch/anywarp.git" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0)
fi
cmake -S "$here" -B "$scratch/build" -G Ninja "${options[@]}"
cmake --build "$scratch/build"
"$scratch/build/outside"
