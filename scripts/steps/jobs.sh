# The applications that tests/jobs/ works in, in a venv of their own.

step venv

pins=tests/jobs/applications.pins
if ! is_current tests/jobs/.venv/.stamp "$pins"; then
    say "installing the packages of $pins"
    .venv/bin/python -m venv --clear --without-pip tests/jobs/.venv
    quietly .venv/bin/python -m pip --python tests/jobs/.venv/bin/python install --no-deps --no-compile --requirement "$pins" ||
        fail "pip failed, as shown above; it needs to reach a package index"
    mark_current tests/jobs/.venv/.stamp "$pins"
fi
