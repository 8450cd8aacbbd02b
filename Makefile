# Each target installs what it needs first. docs/install.md has the details.

MODEL ?= HuggingFaceTB/SmolLM2-360M-Instruct
JOBS ?= $(shell .devops/jobs.sh)

# This reaches run.sh as a variable, so that no character of a path means anything to make or the shell.
override MODEL := $(value MODEL)
export MODEL

.PHONY: build run test test-arm lint format
.NOTPARALLEL:

build:
	@.devops/setup.sh build
	@.devops/configure.sh -DSLUICE_TESTS=OFF
	@cmake --build build --parallel $(JOBS)

run: build
	@exec .devops/run.sh $(ARGS)

test:
	@.devops/setup.sh test
	@.devops/configure.sh -DSLUICE_TESTS=ON
	@cmake --build build --parallel $(JOBS)
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
	build/venv/bin/python -m pytest

test-arm:
	@.devops/setup.sh arm
	@cmake -S tests/arm -B build/arm --log-level=NOTICE
	@cmake --build build/arm --parallel $(JOBS)
	ctest --test-dir build/arm --parallel $(JOBS) --output-on-failure --no-tests=error

lint:
	@.devops/setup.sh lint
	@.devops/configure.sh -DSLUICE_TESTS=ON
	@.devops/lint.sh check

format:
	@.devops/setup.sh lint
	@.devops/lint.sh format
