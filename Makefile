# Everything is installed into .venv, apart from the distribution's packages.

# The distribution's Python: the first one on PATH may not be able to import GNU Radio.
PYTHON ?= /usr/bin/python3
BIN := .venv/bin
FUZZ_SECONDS ?= 120
PACKAGES := gnuradio gnuradio-dev gir1.2-gtk-3.0 pybind11-dev python3-venv python3-dev g++ cmake \
	ninja-build pkg-config libfftw3-dev libspdlog-dev libzstd-dev libeigen3-dev libhwy-dev libtbb-dev
SOURCES := $(shell find CMakeLists.txt pyproject.toml constraints.txt bindings cmake core include lib python grc \
	examples/*.grc apps/*.grc -type f -not -path '*/__pycache__/*')
CXX_SOURCES := $(filter %.cc %.h,$(SOURCES))
PIP := $(BIN)/pip install --quiet --constraint constraints.txt \
	--config-settings build-dir=build/pip

.PHONY: demo test lint docs sanitize fuzz train install grc apps clean

demo: install
	$(BIN)/arraylearn demo

test: lint
	ctest --test-dir build/pip --output-on-failure
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	clang-format --dry-run --Werror $(CXX_SOURCES)

docs: .venv/installed-docs
	PATH=$(CURDIR)/$(BIN):$$PATH mkdocs build

# A second build. Python itself leaks, and is not instrumented. Chromium cannot start under it.
SANITIZED = PYTHONPATH=$(CURDIR)/build/sanitized ASAN_OPTIONS=detect_leaks=0 OMP_NUM_THREADS=1 \
	LD_PRELOAD="$$(c++ -print-file-name=libasan.so) $$(c++ -print-file-name=libstdc++.so)"

build/sanitized: .venv/installed-test
	$(BIN)/pip install --quiet --no-deps --upgrade --target $@ . \
		--config-settings build-dir=build/sanitize \
		--config-settings cmake.define.ENABLE_SANITIZERS=ON
	@touch $@

sanitize: build/sanitized
	$(SANITIZED) $(BIN)/pytest --numprocesses 2 --dist loadfile --ignore=tests/test_limits.py \
		-k 'not (manual or doctor or memory or the_page_shows)'

fuzz: build/sanitized
	$(PIP) atheris
	$(BIN)/python tests/fuzz_parsers.py -max_total_time=$(FUZZ_SECONDS)
	$(SANITIZED) $(BIN)/python tests/fuzz_detector.py $(FUZZ_SECONDS)

install: .venv/installed
train: .venv/installed-train

grc: install
	$(BIN)/arraylearn grc $(FLOWGRAPH)

apps: $(patsubst apps/%.grc,$(BIN)/%,$(wildcard apps/*.grc))

$(BIN)/%: apps/%.grc .venv/installed
	$(BIN)/arraylearn grc --compile --output build/apps $<
	{ echo '#!$(CURDIR)/$(BIN)/python'; tail -n +2 build/apps/$*.py; } > $@
	chmod +x $@

clean:
	rm -rf .venv build

.venv/made:
	@sh scripts/install-packages.sh $(PACKAGES)
	$(PYTHON) -m venv --system-site-packages .venv
	$(BIN)/pip install --quiet --upgrade pip
	@touch $@

.venv/installed: .venv/made $(SOURCES)
	@echo "Building gr-arraylearn, and installing it with its Python dependencies into .venv"
	$(PIP) .
	@touch $@

.venv/installed-train: .venv/made $(SOURCES)
	@echo "Installing gr-arraylearn with torch and Lightning into .venv"
	$(PIP) '.[train]'
	@touch $@ .venv/installed

.venv/installed-docs: .venv/made pyproject.toml
	$(PIP) '.[docs]'
	@touch $@

.venv/installed-test: .venv/made $(SOURCES)
	@sh scripts/install-packages.sh chromium clang-format doctest-dev rtl-433
	@echo "Installing gr-arraylearn with torch, Lightning and the test tools into .venv"
	$(PIP) --config-settings cmake.define.ENABLE_WERROR=ON \
		--config-settings cmake.define.ENABLE_CORE_TESTS=ON '.[train,test,docs]'
	@touch $@ .venv/installed .venv/installed-train .venv/installed-docs

.DELETE_ON_ERROR:
