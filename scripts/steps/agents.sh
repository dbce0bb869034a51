# The coding agents that the tests of confinement run. They take 800 MB, so the step `npm` leaves them out.

step npm
[ "$(uname)" != Linux ] || npm_install tests/confine/agents/package.json
