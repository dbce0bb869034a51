"""`plainview doctor` passes a sound machine, and says how to mend a broken one."""

import json
import os
import subprocess
import sys

from plainview.diagnostics.doctor.parts import check_ca


def doctor(state_dir, *options, **variables):
    command = [sys.executable, "-m", "plainview", "doctor", "--json", f"--state-dir={state_dir}", *options]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, timeout=170)
    assert run.stdout, run.stderr
    return run.returncode, {check["name"]: check for check in json.loads(run.stdout)}


def test_a_sound_machine_passes_and_keeps_its_log_clean(tmp_path):
    status, checks = doctor(tmp_path)
    assert status == 0, checks
    assert {checks[name]["status"] for name in ("policy", "CA", "OCR", "browser", "canary")} == {"ok"}
    assert checks["sandbox"]["status"] == ("warning" if os.geteuid() == 0 else "ok")
    assert not (tmp_path / "audit.jsonl").exists()


def test_each_failure_comes_with_its_remedy(tmp_path):
    (policy := tmp_path / "policy.toml").write_text('alow = ["https://example.test"]')
    (tmp_path / "rapidocr.py").write_text("raise ImportError('the engine is broken')")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    status, checks = doctor(tmp_path / "state", f"--policy={policy}", PLAINVIEW_CHROMIUM="false", PYTHONPATH=path)
    assert status == 1
    statuses = [checks[name]["status"] for name in ("policy", "browser", "OCR", "canary")]
    assert statuses == ["failed", "failed", "warning", "skipped"]
    assert "nearest known one is allow" in checks["policy"]["detail"]
    assert "PLAINVIEW_CHROMIUM" in checks["browser"]["remedy"]
    assert "pip install" in checks["OCR"]["remedy"]


def test_a_damaged_ca_is_found(tmp_path):
    assert check_ca(tmp_path).status == "ok"
    next(tmp_path.glob("ca/*-ca.pem")).write_text("")
    check = check_ca(tmp_path)
    assert check.status == "failed"
    assert f"Delete {tmp_path / 'ca'}" in check.remedy
