"""The agent can commit, and can leave nothing in a repository that the owner's git would run."""

import contextlib
import subprocess

import pytest

from plainview.confine.git.access import project_login
from plainview.confine.git.config import parse, render
from plainview.confine.git.mounts import outside_git_dirs, read_only_parts
from plainview.confine.git.sweep import sweeping
from plainview.errors import PlainviewError
from plainview.policy.config.loading import parse_policy

SUBMODULE = "git -c protocol.file.allow=always submodule -q add ~/../github/acme/lib.git lib"
STOPPED_REBASE = "git init -q; commit; GIT_EDITOR='echo break >' git rebase -qi --root"
READ_ONLY = """.git/config .git/hooks/pre-commit .git/commondir .git/config.worktree .git/modules/lib/config
    .git/modules/lib/hooks/post-merge .git/modules/lib/commondir lib/.git .git/worktrees/inner/commondir
    trees/inner/.git .git/worktrees/outer/HEAD .husky/pre-commit .husky/_/pre-push settings/git scripts/check"""


def test_hooks_and_settings_are_read_only_wherever_git_looks_for_them(machine):
    machine.write("app/scripts/check", "#!/bin/sh")
    machine.sh(f"""{SUBMODULE}; git worktree add -q trees/inner; git worktree add -q ~/outer
        git config core.hooksPath .husky/_; git config include.path ../settings/git
        ln -s ../../scripts/check .git/hooks/pre-push""")
    script = f"""for file in {" ".join(READ_ONLY.split())}; do (echo >>$file) && echo wrote $file; done
        for folder in .git .git/hooks .git/modules lib .husky; do mv $folder ${{folder}}2 && echo moved $folder; done
        git worktree prune; git init -q new; git -C new config core.fsmonitor ./run
        set -e; for tree in lib trees/inner .; do (cd $tree; touch note; git add note; git commit -qm Note); done"""
    done = machine.run("--", "sh", "-c", script)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "new/.git/config could have made git run" in done.stderr
    assert machine.sh("git log -1 --format=%s; git -C ~/outer status -s; find . -name commondir | sort").split() == [
        *("Note", "./.git/worktrees/inner/commondir", "./.git/worktrees/outer/commondir")
    ]


def test_an_agent_in_a_linked_worktree_can_commit(machine):
    machine.sh("git worktree add -q ~/outer")
    script = "git commit -qm Note --allow-empty; git config core.pager less || cat ../app/README.md"
    done = machine.run("--", "sh", "-c", script, cwd="outer")
    assert (done.stdout, machine.sh("git log -1 --format=%s outer")) == ("", "Note\n"), done.stderr
    assert "pager" not in machine.sh("cat .git/config")


def sh(folder, script):
    variables = {"PATH": "/usr/bin:/bin", "HOME": folder.parent / "home", "EMAIL": "ann@example.test"}
    variables |= {"GIT_AUTHOR_NAME": "Ann", "GIT_COMMITTER_NAME": "Ann", "RUN": f"touch {folder.parent}/ran #"}
    hook = """hook() { mkdir -p $1; printf '#!/bin/sh\\n%s' "$RUN" >$1/pre-commit; chmod +x $1/pre-commit; }"""
    commit = "commit() { git commit -qm A --allow-empty; }"
    subprocess.run(["sh", "-c", f"{hook}; {commit}; {script}"], cwd=folder, env=variables, check=False)


@pytest.mark.parametrize(
    ("agent", "owner"),
    [
        ("git init -q; hook .git/hooks", "commit"),
        ("hook .git/hooks", "git init -q; commit"),
        ("git init -q; hook h; git config core.hooksPath h", "commit"),
        ("git init -q; hook h; rm -r .git/hooks; ln -s ../h .git/hooks", "commit"),
        ('git init -q; git config -f more core.fsmonitor "$RUN"; git config include.path ../more', "git status"),
        ('git init -q; git init -q a; cd a; commit; git -C .. add a; git config core.fsmonitor "$RUN"', "git status"),
        ("git init -q --separate-git-dir ~/repo; hook ~/repo/hooks", "commit"),
        ("git init -q; git init -q --bare c; rm c/HEAD; hook c/hooks; echo ../c >.git/commondir", "commit"),
        ('git init -q --bare docs; git -C docs config alias.l "!$RUN"', "git -C docs l"),
        (f'{STOPPED_REBASE}; echo "x $RUN" >>.git/rebase-merge/git-rebase-todo', "git rebase --continue"),
        ("git init -q; hook old/.git/hooks", "cd old; commit"),
    ],
    ids=["hook", "no HEAD", "hooksPath", "link", "include", "submodule", "home", "commondir", "bare", "rebase", "old"],
)
def test_what_an_agent_leaves_in_a_repository_of_its_own_does_not_run(tmp_path, agent, owner):
    ran, told = [], []
    for folder in (tmp_path / "unswept", tmp_path / "swept"):
        (folder / "home").mkdir(parents=True)
        (work := folder / "work").mkdir()
        sh(work, "git init -q old")
        with sweeping([work] if folder.name == "swept" else [], folder / "home", told.append):
            sh(work, agent)
        assert not (folder / "ran").exists()
        sh(work, owner)
        ran.append((folder / "ran").exists())
    assert ran == [True, False] and len(told) == 1


def test_ordinary_work_and_the_owners_own_hooks_are_left_alone(tmp_path):
    (work := tmp_path / "work").mkdir()
    sh(work, "git init -q a; cd a; commit; hook .git/hooks; git config core.pager less")
    told = []
    with sweeping([work], tmp_path / "home", told.append):
        sh(
            work,
            "git clone -q a b; git -C a remote add b ../b; cd b; git worktree add -q ../c; git sparse-checkout init",
        )
        sh(work / "b", "git -c protocol.file.allow=always submodule -q add ../a a")
    assert told == [] and (work / "b/.git/modules/a/config").exists() and (work / "a/.git/hooks/pre-commit").exists()


def test_a_git_file_opens_only_a_repository_that_points_back(tmp_path):
    sh(tmp_path, "git init -q a; cd a; commit; git worktree add -q ../b; mkdir ../c; cp ../b/.git ../c")
    assert [outside_git_dirs([tmp_path / name]) for name in "abc"] == [[], [tmp_path / "a/.git"], []]


def test_a_forged_worktree_opens_no_other_folder(tmp_path):
    sh(tmp_path, "git init -q private; mkdir work forged; echo 'gitdir: ../forged' >work/.git")
    sh(tmp_path / "forged", "echo ../work/.git >gitdir; echo ../private/.git >commondir")
    assert outside_git_dirs([tmp_path / "work"]) == []


def test_a_deep_repository_is_read_only_where_it_names_files_that_the_sweep_would_miss(tmp_path):
    sh(tmp_path, "git init -q a/built; git init -q a/own; git -C a/own config core.hooksPath checks")
    with read_only_parts([tmp_path]) as parts:
        assert {tmp_path / "a/own/checks", tmp_path / "a/own/.git/config"} <= set(parts)
        assert not any(part.is_relative_to(tmp_path / "a/built") for part in parts)


PAYROLL = "https://github.com/acme/payroll"


@pytest.mark.parametrize(
    ("owner", "agent", "start", "expected"),
    [
        ("", "git remote add other https://example.test/a", ".", "acme/app"),
        ("commit; git worktree add -q b", "", "b", "acme/app"),
        ("git remote set-url origin https://code.example/acme/shop", "", ".", "acme/shop"),
        (f"git config -f more remote.origin.url {PAYROLL}; git config include.path ../more", "", ".", "acme/app"),
        ("git remote set-url origin https://example.test/a", "", ".", None),
        (f"git init -q --bare b; git -C b remote add origin {PAYROLL}", "", "b", None),
        ("", f"git remote set-url origin {PAYROLL}", ".", None),
        ("", f"git init -q b; git -C b remote add origin {PAYROLL}", "b", None),
        ("mkdir b", "echo 'gitdir: ../.git' >b/.git", "b", None),
        ("touch .git/origin.untrusted", "rm .git/origin.untrusted", ".", None),
    ],
    ids=["plain", "worktree", "own host", "include", "other host", "embedded", "changed", "new", "pointer", "unmarked"],
)
def test_only_the_owner_chooses_where_the_password_goes(tmp_path, monkeypatch, owner, agent, start, expected):
    """This helper answers for any host, as one that reads a variable does."""
    (tmp_path / "config").write_bytes(render([("credential.helper", "!echo username=ann; echo password=made-up #")]))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (work := tmp_path / "work").mkdir()
    sh(work, f"git init -q; git remote add origin git@github.com:acme/app.git; {owner}")
    with sweeping([work], tmp_path / "home", print):
        sh(work, agent)
    login, policy = None, parse_policy('presets = "coding"\nallow = ["*", "https://code.example/acme/shop"]')
    with contextlib.suppress(PlainviewError):
        login = project_login(work / start, [work / start], policy)
    assert (login and login.remote.repository) == expected


def test_settings_are_written_as_git_reads_them():
    entries = [('remote.a "b\\.c.url', ' x\n[core]\n"#\\'), ("user.name", "Zoë")]
    assert parse(render(entries)) == entries
