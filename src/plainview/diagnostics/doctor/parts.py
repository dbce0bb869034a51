"""The checks that need no running proxy."""

import datetime
import io
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from plainview.broker.keyring import load_keys
from plainview.browser.locate import OVERRIDE, find_chromium
from plainview.detect import load_detector
from plainview.detect.values import DetectorSettings
from plainview.diagnostics.doctor.check import Check
from plainview.errors import PlainviewError
from plainview.policy import Policy, load_policy
from plainview.policy.explain.warnings import warnings_for
from plainview.system.state_dir import CA_FILE, prepare_state_dir

_SAMPLE = "Plain words in a picture"
_SOON = datetime.timedelta(days=30)


def check_policy(file: Path | None, allow: Sequence[str]) -> tuple[Check, Policy | None]:
    try:
        policy = load_policy(file, allow)
        load_keys(policy.credentials)
        load_detector(policy.content_settings().detector)
    except PlainviewError as error:
        return Check("policy", "failed", str(error), "Correct that; docs/reference/policy.md lists every key."), None
    if not (file or allow):
        return Check("policy", "ok", "none given: read-only, and no origin until --allow or --policy names one"), policy
    if warnings := list(warnings_for(policy)):
        return Check("policy", "warning", "; ".join(warnings), "Change the policy if you did not mean that."), policy
    return Check("policy", "ok", f"{file or 'from --allow'}: {policy.mode} mode"), policy


def check_ca(state_dir: Path) -> Check:
    """Makes the CA if there is none, as the proxy would."""
    from plainview.proxy.ca.own import prepare_ca

    try:
        state_dir = prepare_state_dir(state_dir)
    except PlainviewError as error:
        return Check("CA", "failed", str(error), "Give --state-dir a folder that you own.")
    renew = f"Delete {state_dir / 'ca'} to have a new CA made, and give clients the new {CA_FILE}."
    try:
        key_file = next(prepare_ca(state_dir).glob("*-ca.pem"))
        certificate = x509.load_pem_x509_certificate((state_dir / CA_FILE).read_bytes())
        key = load_pem_private_key(key_file.read_bytes(), None)
    except (OSError, ValueError):
        return Check("CA", "failed", f"the CA in {state_dir} can't be read", renew)
    now, until = datetime.datetime.now(datetime.UTC), certificate.not_valid_after_utc
    if key.public_key() != certificate.public_key():
        return Check("CA", "failed", "its key does not match its certificate", renew)
    if not certificate.not_valid_before_utc <= now <= until:
        return Check("CA", "failed", "it is not valid today", f"Check the clock. If that is right: {renew}")
    detail = f"{state_dir / CA_FILE}, valid until {until:%Y-%m-%d}"
    return Check("CA", "warning", detail, renew) if until - now < _SOON else Check("CA", "ok", detail)


def check_browser() -> Check:
    remedy = f"Install Chromium or Chrome, or set {OVERRIDE} to one that runs."
    try:
        program = find_chromium()
        run = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace", timeout=60)
    except (PlainviewError, OSError, subprocess.TimeoutExpired) as error:
        return Check("browser", "failed", str(error), remedy)
    if run.returncode:
        return Check("browser", "failed", f"{program} does not run: {run.stderr.strip()[-300:]}", remedy)
    return Check("browser", "ok", f"{run.stdout.strip()}, at {program}")


def check_ocr(policy: Policy | None) -> Check:
    """Reads a picture for real, since an engine can be installed and still not load."""
    from PIL import Image, ImageDraw, ImageFont

    from plainview.content.formats.image.reading import read_image

    picture = Image.new("RGB", (480, 120), "white")
    ImageDraw.Draw(picture).text((20, 40), _SAMPLE, "black", ImageFont.load_default(32))
    picture.save(png := io.BytesIO(), "PNG")
    try:
        text = read_image(png.getvalue(), DetectorSettings(enabled=False)).text
        fault = "" if "picture" in text.lower() else "the engine misread a sample"
    except Exception as error:
        fault = str(error)
    if not fault:
        return Check("OCR", "ok", "it read a sample image")
    remedy = "Run `pip install '.[ocr]'` in plainview's folder. Until then, screenshots are withheld."
    return Check("OCR", "failed" if policy and policy.content.images else "warning", fault, remedy)


def check_environment() -> Check:
    if name := next((name for name in ("NO_PROXY", "no_proxy") if os.environ.get(name)), None):
        detail = f"{name} is set, so HTTP clients skip the proxy for the hosts in it; the browser does not"
        return Check("environment", "warning", detail, "Unset it for the agent, as `plainview config python` does.")
    return Check("environment", "ok", "nothing tells clients to skip the proxy")
