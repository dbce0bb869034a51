# The Python clients that the tests drive. Their pins clash with ours and with each other's, so each has a venv.

step venv
step npm

# Selenium needs the driver of the browser's very version. Without one, its test is skipped.
if ! have chromedriver && version=$(dpkg-query -W -f '${Version}' chromium 2>/dev/null); then
    apt_install "chromium-driver=$version" || true
fi

# `plainview login` opens a window.
have Xvfb || apt_install xvfb || true

for pins in tests/clients/*.pins; do
    client=tests/clients/.venv/$(basename "$pins" .pins)
    is_current "$client/.stamp" "$pins" && continue
    say "installing the packages of $pins"
    .venv/bin/python -m venv --clear --without-pip "$client"
    quietly .venv/bin/python -m pip --python "$client/bin/python" install --no-deps --no-compile --requirement "$pins" ||
        fail "pip failed, as shown above; it needs to reach a package index"
    # Without this, mcp-server-fetch's extractor would run an unpinned `npm install` on its first page.
    for extractor in "$client"/lib/*/site-packages/readabilipy/javascript; do
        [ ! -d "$extractor" ] || ln -s "$PWD/tests/clients/node_modules" "$extractor/node_modules"
    done
    mark_current "$client/.stamp" "$pins"
done
