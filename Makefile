# Needs Python 3.11 or later, make and a C compiler. Everything is installed into .venv.
PYTHON ?= python3
# The newest that onnxruntime has a wheel for.
LATEST_PYTHON ?= 3.14
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
KERNELS := $(shell find src -name '*.pyx' -o -name '*.pxd' -o -name '*.c' -o -name '*.h')
SOURCE := $(shell find src -name '*.py' -o -name '*.pyi' -o -path '*/templates/*')
PEERS := scikit-learn-intelex snapml ydf fastforest lightgbm xgboost bonsai-gbt catboost chimeraboost

.PHONY: demo test lint docs wheel test-floors test-latest test-arm bench bench-quick sanitize clean

demo: .venv/built
	$(BIN)/spinney fit examples/penguins.csv --target body_mass_g --out penguins.spinney
	$(BIN)/spinney predict penguins.spinney examples/penguins.csv --keep species --keep body_mass_g | head -n 4

test: .venv/built .venv/has-test
	$(BIN)/pytest -n auto --dist worksteal $(TESTS)

lint: .venv/built .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(filter %.pyx %.pxd,$(KERNELS))
	$(BIN)/clang-format --dry-run --Werror $(filter %.c %.h,$(KERNELS))
	$(BIN)/lint-imports
	$(BIN)/mypy

docs: .venv/built .venv/has-docs
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet docs build/site
	@echo "Open build/site/index.html."

wheel: build/wheel

# The wheel is built from the source distribution, which shows that to be whole.
build/wheel: pyproject.toml setup.py $(KERNELS) $(SOURCE) | .venv/has-release
	rm -rf dist build/linux
	$(BIN)/python -m build --quiet --outdir build/linux
	$(BIN)/auditwheel repair --wheel-dir dist build/linux/*.whl
	mv build/linux/*.tar.gz dist
	@touch $@

# The test tools come second, so that they raise no floor. matplotlib 3.9 warns of a newer pyparsing.
test-floors: build/wheel
	$(BIN)/uv venv --quiet --clear --python 3.11 build/floors
	$(call install,floors) --resolution lowest-direct --extra onnx --extra dask pyparsing==3.2.3
	$(BIN)/uv pip freeze --quiet --python build/floors > build/floors.txt
	$(call install,floors) --constraint build/floors.txt --extra test
	$(call test-wheel,floors)

test-latest: build/wheel
	$(BIN)/uv venv --quiet --clear --python $(LATEST_PYTHON) build/latest
	$(call install,latest) --upgrade --extra test
	$(call test-wheel,latest)

install = $(BIN)/uv pip install --quiet --python build/$(1) --requirement pyproject.toml
test-wheel = $(BIN)/uv pip install --quiet --python build/$(1) --no-deps dist/*.whl && \
	PATH="$(CURDIR)/build/$(1)/bin:$$PATH" pytest -n auto --dist worksteal $(TESTS)

test-arm: .venv/built .venv/has-release
	.ci/arm $(TESTS)

bench: .venv/built .venv/has-bench
	@for peer in $(PEERS); do $(PIP) $$peer || echo "Skipping $$peer, which won't install."; done
	$(BIN)/python -m benchmarks.speed --chart docs/images/speed.svg
	$(BIN)/python -m benchmarks.approximate
	$(BIN)/python -m benchmarks.variations
	$(BIN)/python -m benchmarks.large
	$(BIN)/python -m benchmarks.boosting
	$(BIN)/python -m benchmarks.boosting --scaling --runs 1
	$(BIN)/python -m benchmarks.accuracy --chart docs/images/accuracy.svg

bench-quick: .venv/built .venv/has-bench
	$(BIN)/python -m benchmarks.speed --quick

# Builds a second copy of the package, with the engine's assertions, so the usual one stays fast.
# Python itself isn't built with the sanitizers, hence the preloading. Needs GCC on Linux.
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
sanitize: .venv/built .venv/has-test .venv/has-release
	SPINNEY_FLAGS="-O1 -g1 -fno-wrapv -DSPINNEY_ASSERTIONS $(SANITIZE)" $(BIN)/python setup.py \
		--quiet build --build-lib build/sanitized --build-temp build/sanitized-objects
	PYTHONPATH=$(CURDIR)/build/sanitized \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		$(BIN)/pytest -n auto --dist worksteal --capture=sys $(TESTS)

clean:
	rm -rf .venv build dist src/*.egg-info
	find src -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	@echo "Building Spinney; the first time takes a few minutes."
	@find src -name '*.so' -delete
	$(PIP) --editable .
	@touch $@

# Installs an extra's packages without compiling the kernels again.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -c "import tomllib; extras = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']; print(*extras['$*'], sep='\n')" > $@.txt
	$(PIP) --requirement $@.txt
	@touch $@
