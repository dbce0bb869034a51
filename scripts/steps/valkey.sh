# A Valkey or Redis server, for the tests of the shared store. Needs `tools` first.

conda_valkey() {
    have micromamba || return 1
    say "installing valkey-server from conda-forge"
    quietly micromamba create -y -p "$PWD/.venv/valkey" -c conda-forge valkey-server &&
        ln -sf ../valkey/bin/valkey-server .venv/bin/valkey-server
}

have valkey-server || have redis-server || [ -x .venv/bin/valkey-server ] ||
    apt_install valkey-server 2>/dev/null || apt_install redis-server || conda_valkey ||
    fail "install Valkey or Redis (sudo apt install valkey-server, or brew install valkey), which only the tests use"
