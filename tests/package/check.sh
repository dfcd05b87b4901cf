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

# The documents' own lines of CMake. Those of science.md need MPI.
[ "$1" = installed ] || exit 0
for document in api $([ -x "$scratch/build/outside-mpi" ] && echo science); do
  mkdir "$scratch/$document"
  {
    printf '%s\n' "cmake_minimum_required(VERSION 3.25)" "project(app CXX)" "add_executable(app $here/../../examples/01_add.cpp)"
    sed -n '/^...cmake$/,/^...$/{/^...\(cmake\)\?$/!p}' "$here/../../docs/$document.md"
  } >"$scratch/$document/CMakeLists.txt"
  cmake -S "$scratch/$document" -B "$scratch/$document/build" -G Ninja "${options[@]}"
  cmake --build "$scratch/$document/build"
done
