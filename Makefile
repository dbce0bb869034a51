BIN := .venv/bin
WORKERS ?= 2
# The tests start hundreds of processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test soak lint constraints clean

help: ## List these targets
	@awk -F':.*## ' '/^[a-z]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: ## Read a booby-trapped shop in Chromium, without and with the proxy
	@scripts/setup package chromium
	@$(BIN)/plainview demo

test: ## Run the tests; ARGS="tests/browser -x" goes to pytest
	@scripts/setup tools valkey chromium npm clients containers
	PATH="$$PWD/$(BIN):$$PATH" pytest -n $(WORKERS) --dist loadfile $(ARGS)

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

constraints: ## Pin the newest versions that pyproject.toml allows
	@scripts/setup constraints

clean: ## Delete what the other targets installed in this folder
	rm -rf .venv node_modules tests/*/node_modules tests/*/.venv
