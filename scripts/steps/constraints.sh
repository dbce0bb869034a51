# Rewrites constraints.txt from a new, unconstrained install.

step venv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
say "resolving the newest versions"
.venv/bin/python -m venv "$scratch"
quietly "$scratch/bin/pip" install --editable '.[test,lint]' || fail "pip failed, as shown above"
{
    echo "# The versions that make installs. \`make constraints\` rewrites this file."
    "$scratch/bin/pip" list --format freeze --exclude-editable --exclude pip
} >"$scratch/pins"
mv "$scratch/pins" constraints.txt
