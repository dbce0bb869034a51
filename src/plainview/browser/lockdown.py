"""The switches, preferences and environment that leave Chromium one way out: the proxy."""

import base64
import hashlib
import os
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

# The size at which the static pass evaluates media queries.
WIDTH, HEIGHT = 1280, 800

# Chromium refuses port 1 before it asks the proxy, which silences the services that have no off switch.
NOWHERE = "http://127.0.0.1:1/"

RESTRICTIONS = (
    "--disable-extensions",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-sync",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-quic",
    # The full browser reads the first of these, and the headless shell the second.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
QUIET = (
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-search-engine-choice-screen",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-field-trial-config",
    "--disable-breakpad",
    "--allow-browser-signin=false",
    f"--component-updater=url-source={NOWHERE}",
    f"--gaia-url={NOWHERE}",
    f"--gcm-checkin-url={NOWHERE}",
)
# What automation clients count on: background tabs keep running, and going back loads a page.
DRIVABLE = (
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-back-forward-cache",
    "--disable-dev-shm-usage",
)
DISABLED_FEATURES = (
    "AutofillServerCommunication",
    "HttpsUpgrades",  # It would ask for an https:// origin when only the http:// one is allowed.
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "Translate",
    # Each would keep a renderer running for the address bar.
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
)

# Contexts that a CDP client makes inherit these from the profile.
PREFERENCES = {
    # Any scheme but the web's reads local files, changes settings or starts another program.
    "policy": {
        "url_blocklist": ["*", "file://*", "chrome://*"],
        # top-chrome is the window's own furniture. Blocked, it would show up to clients as stray tabs.
        "url_allowlist": ["http://*", "https://*", "about:*", "blob:*", "data:*", "chrome://top-chrome"],
    },
    "download_restrictions": 3,  # All downloads.
    "credentials_enable_service": False,
    # The leak check would send Google a hash of each user name that signs in.
    "profile": {"password_manager_leak_detection": False},
    "autofill": {"profile_enabled": False, "credit_card_enabled": False},
    "safebrowsing": {"enabled": False},
    "search": {"suggest_enabled": False},
    "alternate_error_pages": {"enabled": False},
    "net": {"network_prediction_options": 2},  # Never preload.
    "browser": {"enable_spellchecking": False},
    "spellcheck": {"dictionaries": [], "dictionary": ""},
}

INHERITED_VARIABLES = (
    *("PATH", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_ALL", "LD_LIBRARY_PATH", "CHROME_DEVEL_SANDBOX"),
    *("FONTCONFIG_FILE", "FONTCONFIG_PATH", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE"),
)


def switches(proxy_port: int, ca: Path) -> list[str]:
    proxy = f"127.0.0.1:{proxy_port}"
    return [
        f"--proxy-server=http://{proxy}",
        "--proxy-bypass-list=<-loopback>",
        # No other name or address resolves, so a context given another proxy, or none, has no network.
        f"--host-resolver-rules=MAP {proxy} {proxy}, MAP * ~NOTFOUND",
        f"--ignore-certificate-errors-spki-list={_public_key_hash(ca)}",
        f"--disable-features={','.join(DISABLED_FEATURES)}",
        f"--window-size={WIDTH},{HEIGHT}",
        *RESTRICTIONS,
        *QUIET,
        *DRIVABLE,
    ]


def environment(home: Path) -> dict[str, str]:
    """An empty home and no session bus: the user's certificates, keyring and secrets are out of reach."""
    return {
        **{name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ},
        "HOME": str(home),
        "XAUTHORITY": os.environ.get("XAUTHORITY") or str(Path.home() / ".Xauthority"),
        "DBUS_SESSION_BUS_ADDRESS": "disabled:",
    }


def _public_key_hash(ca: Path) -> str:
    key = x509.load_pem_x509_certificate(ca.read_bytes()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    return base64.b64encode(digest).decode()
