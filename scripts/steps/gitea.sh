# Gitea, which pip can't install. Needs `jobs` first.

if ! have gitea && [ ! -x tests/jobs/.venv/gitea/bin/gitea ]; then
    have micromamba || fail "put Gitea on PATH, or install micromamba, which can fetch it from conda-forge"
    say "installing Gitea from conda-forge"
    quietly micromamba create -y -p "$PWD/tests/jobs/.venv/gitea" -c conda-forge --no-deps gitea=1.25.5 ||
        fail "micromamba failed, as shown above"
fi
