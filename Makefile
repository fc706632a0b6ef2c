PYTHON ?= python3
CONDA ?= conda
export PATH := $(CURDIR)/.venv/bin:$(PATH)
INSTALL_STAMP := .venv/.installed
# Most tests are too small to use a second thread, so one process for each core is faster.
PARALLEL_PYTEST := OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4

.PHONY: book test test-slow test-colab test-conda benchmark gpu notebooks wheel

book: $(INSTALL_STAMP) notebooks
	MOTIONBOOK_PRESET=$${MOTIONBOOK_PRESET:-laptop} .venv/bin/jupyter-book build . --all --warningiserror --keep-going

test: $(INSTALL_STAMP)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports
	.venv/bin/mypy
	$(PARALLEL_PYTEST) --dist loadfile
	$(PARALLEL_PYTEST) --nbmake book

test-slow: book
	.venv/bin/pytest tests/slow

# Run each notebook in a directory that contains only it and the wheel, on Python 3.13 with Colab's package versions.
test-colab: wheel
	test -x _build/colab/bin/pip || python3.13 -m venv _build/colab
	_build/colab/bin/pip uninstall --quiet --yes motionbook av hmmlearn
	_build/colab/bin/pip install --quiet --requirement tests/slow/colab.txt
	MOTIONBOOK_TEST_PYTHON=$(CURDIR)/_build/colab/bin/python .venv/bin/pytest tests/slow/test_colab.py

test-conda:
	$(CONDA) env create --yes --quiet --prefix ./_build/conda --file environment.yml
	$(CONDA) run --prefix ./_build/conda pytest --nbmake book/04_flowgan.ipynb

wheel: $(INSTALL_STAMP)
	.venv/bin/python -m pip wheel --quiet --no-deps --wheel-dir dist .

benchmark: $(INSTALL_STAMP)
	.venv/bin/python tests/benchmarks/run.py

gpu: $(INSTALL_STAMP)
	.venv/bin/python tests/benchmarks/gpu.py

notebooks: $(INSTALL_STAMP)
	.venv/bin/python book/_ext/notebooks.py

$(INSTALL_STAMP): pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable ".[book,test]"
	touch $@
