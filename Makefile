PYTHON ?= python3
BIN := .venv/bin
export OPENBLAS_NUM_THREADS ?= 1

.PHONY: serve demo quick test lint benchmark screenshots

demo: .venv/product
	$(BIN)/delphi demo $(if $(PORT),--port $(PORT))

serve: .venv/product
	$(BIN)/delphi serve $(if $(PORT),--port $(PORT))

# A slice through the layers that needs no browser and no PostgreSQL.
quick: .venv/dev
	$(BIN)/pytest -q -n auto --database sqlite tests/stats tests/questions tests/protocol \
		tests/analysis/families/test_choices.py tests/files/test_judgments.py tests/store/maintenance \
		tests/workflow/rounds tests/web/expert/test_questionnaire.py tests/cli/test_analyze.py tests/test_layout.py

test: .venv/dev
	$(BIN)/python -m compileall -q delphi tests migrations
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/dev
	$(BIN)/python -m benchmarks

screenshots: .venv/dev
	$(BIN)/python -m docs.screenshots

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ .venv/product
