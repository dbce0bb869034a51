# node_modules beside each package.json: the root's for the linters, and those under tests/ for fixtures.

need_program npm npm "install Node.js 20 or later, which only the tests and linters use"

for manifest in package.json tests/*/package.json; do
    [ -f "$manifest" ] || continue
    folder=$(dirname "$manifest")
    is_current "$folder/node_modules/.stamp" "$manifest" && continue
    say "installing the packages of $manifest"
    (cd "$folder" && quietly npm install --no-package-lock --ignore-scripts --no-audit --no-fund) ||
        fail "npm failed, as shown above; it needs Node.js 20 or later and a registry"
    mark_current "$folder/node_modules/.stamp" "$manifest"
done
