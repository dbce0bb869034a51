BIN := .venv/bin
WORKERS ?= 2
# The tests start hundreds of processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo quick test jobs oldest soak lint docs constraints clean

help: ## List these targets
	@awk -F':.*## ' '/^[a-z]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: ## Read a booby-trapped shop in Chromium, without and with the proxy
	@scripts/setup package chromium
	@$(BIN)/plainview demo

quick: ## Run the tests that need only the virtual environment, in under a minute
	@scripts/setup tools
	$(BIN)/pytest -q -n $(WORKERS) --dist loadfile -m unit $(ARGS)

test: ## Run the tests; ARGS="tests/browser -x" goes to pytest
	@scripts/setup tools valkey chromium firefox npm agents clients containers jobs
	PATH="$$PWD/$(BIN):$$PATH" pytest -n $(WORKERS) --dist loadfile $(ARGS)

oldest: ## Run a sample of the tests with the oldest dependencies that pyproject.toml allows
	@scripts/setup chromium oldest
	PATH="$$PWD/tests/oldest/.venv/bin:$$PATH" pytest -q -n $(WORKERS) --dist loadfile $$(grep -v '^#' tests/oldest/sample.txt) $(ARGS)

jobs: ## Do real jobs in five applications through Playwright MCP, with and without plainview
	@scripts/setup tools chromium npm jobs gitea
	PATH="$$PWD/$(BIN):$$PATH" pytest -n $(WORKERS) -o 'python_files=test_*.py *_job.py' tests/jobs $(ARGS)

soak: ## Put real proxies under load and faults, on Linux; ARGS="--scale 0.05" is a short run
	@scripts/setup tools valkey soak
	PATH="$$PWD/$(BIN):$$PATH" soak/run soak $(ARGS)

lint: ## Check style, types and import boundaries
	@scripts/setup tools npm
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent check

docs: ## Regenerate the reference for commands, environment variables and the policy
	@scripts/setup package
	$(BIN)/python scripts/generate_docs.py

constraints: ## Pin the newest versions that pyproject.toml allows
	@scripts/setup docs constraints clean: ## Delete what the other targets installed in this folder
	rm -rf .venv node_modules tests/*/node_modules tests/confine/agents/node_modules tests/*/.venv
