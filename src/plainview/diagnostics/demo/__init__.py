"""`plainview demo`: a booby-trapped shop on loopback, visited by real Chromium without and with the proxy."""
