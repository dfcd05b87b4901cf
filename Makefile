# Thin wrappers over the CMake presets. Each installs missing packages first, and says so.
JOBS ?= $(shell nproc)

.PHONY: bench build configure demo test test-large lint package

build: configure
	cmake --build --preset default --parallel $(JOBS)

configure:
	@scripts/install-packages build test
	test -x build/venv/bin/pip || /usr/bin/python3 -m venv build/venv
	build/venv/bin/pip install --quiet --requirement python/requirements.txt
	cmake --preset default -DANYWARP_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/build/venv/bin/python $(CMAKE_FLAGS)

demo:
	@scripts/install-packages build
	cmake --preset default $(CMAKE_FLAGS)
	cmake --build --preset demo --parallel $(JOBS)
	build/bin/anywarp-demo build/demo.obj
	build/bin/anywarp render build/demo.obj -o build/demo.png --size 960x540 --eye 3.5 5.5 12.5 --target 0 2.3 0 --fov 34
	@echo "The picture is build/demo.png."

test: build
	ctest --preset default --parallel $(JOBS)

bench:
	@scripts/install-packages build bench
	cmake --preset default -DANYWARP_BUILD_BENCHMARKS=ON $(CMAKE_FLAGS)
	cmake --build --preset default --parallel $(JOBS) --target anywarp-bench anywarp-bench-programs

test-large: build
	ctest --preset large

lint: configure
	@scripts/install-packages lint
	cmake --build --preset default --parallel $(JOBS) --target anywarp-python-stub
	scripts/lint

package: build
	cpack --preset default
