# tests/oldest/.venv, which has the oldest release of each dependency that pyproject.toml allows.

step venv
oldest=tests/oldest/.venv
if ! is_current $oldest/stamp pyproject.toml; then
    say "installing the oldest dependencies into $oldest"
    quietly .venv/bin/python -m venv --clear $oldest
    quietly $oldest/bin/pip install --constraint constraints.txt uv pytest pytest-timeout pytest-xdist hypothesis reportlab ||
        fail "pip failed, as shown above; it needs to reach a package index"
    # The tests need the SDK's client, whose release goes with that of mcp-types.
    quietly $oldest/bin/uv pip install --python $oldest --resolution lowest-direct --only-binary :all: \
        --requirement pyproject.toml 'mcp>=2' || fail "the oldest dependencies can't be installed together, as shown above"
    quietly $oldest/bin/pip install --no-deps --editable . || fail "pip failed, as shown above"
    mark_current $oldest/stamp pyproject.toml
fi
