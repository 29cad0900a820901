PYTHON ?= python3
# Flags for `make run`, such as ARGS="--port 9000"; for `make test` and `make bench`, their own.
ARGS ?=

RUN := .venv/bin
DEV := .venv-dev/bin

.PHONY: run test lint bench constraints

run: .venv/installed
	$(RUN)/featurizers serve $(ARGS)

test: .venv-dev/installed
	$(DEV)/pytest -q -n 2 --dist loadgroup $(ARGS)

lint: .venv-dev/installed
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports

bench: .venv-dev/installed
	$(DEV)/python -m benchmarks $(ARGS)

# Moves every pin to its newest release, for all platforms and Python 3.11 up. Needs uv.
constraints:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

.venv/installed: TARGET := .
.venv-dev/installed: TARGET := .[dev,postgres,sql,s3,dask,onnx]
%/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --constraint constraints.txt --editable '$(TARGET)'
	touch $@
