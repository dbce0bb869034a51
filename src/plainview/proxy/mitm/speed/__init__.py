"""The changes to mitmproxy that only save time."""

# Set to "off", it leaves them out.
SPEED_VARIABLE = "PLAINVIEW_MITM_SPEED"
