"""The agent has a home of its own, and sees of the owner's only what it needs and what is shared."""

import json

from support.coding import ROOT

HOME = ROOT / "home"
SECRETS = (".ssh/id", ".cargo/credentials.toml", ".local/share/keyrings/login", ".claude/history.jsonl", "other/.env")


def test_toolchains_run_settings_arrive_and_secrets_stay(machine):
    for name in SECRETS:
        machine.write(name, "heron")
    machine.write(".cargo/bin/cargo", "#!/bin/sh\ncat ~/.rustup/version")
    machine.write("dotfiles/rustup/version", "cargo ran\n")
    machine.write("tools/venv/bin/lint", f"#!/bin/sh\ncat {HOME}/tools/venv/lib/module")
    machine.write("tools/venv/lib/module", "lint ran\n")
    machine.write(".local/share/claude/versions/2", '#!/bin/sh\nexec sh -c "$1"')
    machine.write(".claude/settings.json", "settings arrived\n")
    machine.write(".claude.json", json.dumps({"theme": "dark", "projects": {"/other": "heron"}}))
    machine.write("notes/todo", "notes are shared\n")
    # The last three links are ones that an earlier agent could have left.
    machine.sh("""mkdir ~/.local/bin bin; ln -s dotfiles/rustup ~/.rustup; ln -s ~/tools/venv/bin/lint ~/.local/bin
        ln -s ../share/claude/versions/2 ~/.local/bin/claude
        chmod +x ~/.ssh/id; ln -s ~/.ssh/id bin/id; ln -s ~/.ssh tools; ln -s ~/other .venv""")
    path = [HOME / name for name in (".cargo/bin", ".local/bin", "app/bin", "app/tools", ".")]
    options = {"path": path, "variables": {"VIRTUAL_ENV": HOME / "app/.venv"}}
    script = f"""cargo; lint; cat ~/.claude/settings.json ~/notes/todo ~/.claude.json
        cd {HOME}; cat {" ".join(SECRETS)}
        for file in ~/.claude/settings.json ~/notes/todo .cargo/bin/cargo .profile ~/session
        do echo wren >$file; done"""
    first = machine.run("--share", HOME / "notes", "--", "claude", script, **options)
    shown = ["cargo ran", "lint ran", "settings arrived", "notes are shared", '{"theme": "dark", "projects": {}}']
    assert first.stdout.splitlines() == shown, first.stderr
    assert machine.sh("cd; grep -rl wren . --exclude-dir=homes || true") == ""

    second = machine.run("--", "claude", "cat ~/session ~/.claude/settings.json; mkdir ~/notes", **options)
    assert (second.returncode, second.stdout) == (0, "wren\nwren\n"), second.stderr
