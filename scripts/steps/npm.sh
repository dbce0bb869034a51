# node_modules beside each package.json: the root's for the linters, and those under tests/ for fixtures.

need_program npm npm "install Node.js 20 or later, which only the tests and linters use"

for manifest in package.json tests/*/package.json; do
    [ ! -f "$manifest" ] || npm_install "$manifest"
done
