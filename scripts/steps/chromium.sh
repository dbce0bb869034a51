# A Chromium that plainview can find: the system's, else Playwright's download. Needs `package` or `tools` first.

have_chromium() { .venv/bin/python -c 'import plainview.browser as b; b.find_chromium()' 2>/dev/null; }

download_chromium() {
    say "downloading Chromium with Playwright"
    if [ "$(id -u)" = 0 ] && have apt-get; then set -- --with-deps; else set --; fi
    quietly .venv/bin/python -m playwright install --no-shell "$@" chromium
}

if ! have_chromium; then
    [ -z "${PLAINVIEW_CHROMIUM:-}" ] || fail "PLAINVIEW_CHROMIUM is $PLAINVIEW_CHROMIUM, which is not a program"
    # On Ubuntu apt gives a snap, which won't do.
    { apt_install chromium fonts-liberation && have_chromium; } || download_chromium ||
        fail "install Chromium or Google Chrome (sudo apt install chromium), or set PLAINVIEW_CHROMIUM to its path"
fi
