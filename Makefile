# Thin wrappers over the CMake presets. Each installs missing packages first, and says so.
JOBS ?= $(shell nproc)

.PHONY: build demo test test-large lint package

build:
	@scripts/install-packages build test
	cmake --preset default $(CMAKE_FLAGS)
	cmake --build --preset default --parallel $(JOBS)

demo:
	@scripts/install-packages build
	cmake --preset default $(CMAKE_FLAGS)
	cmake --build --preset demo --parallel $(JOBS)
	build/bin/anywarp-demo build/demo.obj
	build/bin/anywarp render build/demo.obj -o build/demo.png --size 960x540 --eye 3.5 5.5 12.5 --target 0 2.3 0 --fov 34
	@echo "The picture is build/demo.png."

test: build
	ctest --preset default --parallel $(JOBS)

test-large: build
	ctest --preset large

lint:
	@scripts/install-packages build lint
	cmake --preset default $(CMAKE_FLAGS)
	scripts/lint

package: build
	cpack --preset default
