# What the tests of confinement and of docker/ use. None of it needs a Docker engine. Needs `tools` first.

conda_clients() {
    have micromamba || return 1
    say "installing docker-compose and kubectl from conda-forge"
    quietly micromamba create -y -p "$PWD/.venv/containers" -c conda-forge docker-compose kubernetes-client &&
        ln -sf ../containers/bin/docker-compose ../containers/bin/kubectl .venv/bin/
}

have_clients() { { have docker-compose || docker compose version >/dev/null 2>&1; } && have kubectl; }

if [ "$(uname)" = Linux ]; then
    need_program bwrap bubblewrap "install bubblewrap (sudo apt install bubblewrap)"
    need_program ip iproute2 "install iproute2 (sudo apt install iproute2)"
fi
[ -x .venv/bin/kubectl ] || have_clients || conda_clients ||
    say "the tests that validate docker/ will be skipped; install Docker Compose and kubectl to run them"
