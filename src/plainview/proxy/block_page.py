"""The pages that plainview sends in an origin's place."""

from html import escape

from mitmproxy import http

from plainview.policy import Decision, Request
from plainview.terminal import printable

RISK_HEADER = "Plainview-Risk"
_FOR_THE_AGENT = "The agent's owner set this limit. Tell the user, and do not look for a way around it."
_STYLE = (
    "body{font:16px/1.5 system-ui,sans-serif;max-width:44rem;margin:4rem auto;padding:0 1rem;color:#1c2430}"
    "h1{font-size:1.4rem}h2{font-size:1rem;margin-top:2rem}pre{background:#eef1f5;padding:.8rem;white-space:pre-wrap}"
)


def block_page(request: Request, decision: Decision, risk: int = 0) -> http.Response:
    """It names the origin and not the path, which a hostile page chooses and could fill with orders."""
    what = f"{printable(request.method, 16)} request to {request.origin}"
    body = f"<p>{escape(decision.reason)}</p><p>{_FOR_THE_AGENT}</p>"
    if decision.remedy:
        body += f"<h2>What the owner can do</h2><p>{escape(decision.remedy)}</p>"
    if decision.policy_line:
        body += f"<pre>{escape(decision.policy_line, quote=False)}</pre>"
    title = f"Blocked by plainview ({decision.code}): {decision.reason}"
    response = _page(403, title, f"plainview blocked a {what}", body, request)
    response.headers["Plainview-Blocked"] = decision.code
    response.headers["Plainview-Reason"] = printable(decision.reason, 400).encode("ascii", "replace").decode()
    if risk:
        response.headers[RISK_HEADER] = str(risk)
    if decision.quiet:
        response.headers["Plainview-Quiet"] = "1"
    return response


def failure_page(request: Request, reason: str) -> http.Response:
    """The origin was allowed, but gave no usable answer."""
    heading = f"plainview could not reach {request.origin}"
    return _page(502, heading, heading, f"<p>{escape(reason)}</p>", request)


def _page(status: int, title: str, heading: str, body: str, request: Request) -> http.Response:
    markup = (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
        f"<main><h1>{escape(heading)}</h1>{body}</main></html>"
    )
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        "Cache-Control": "no-store",
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    }
    if asker := request.headers.get("origin"):  # Else a page's script sees a bare network error, and no reason.
        headers["Access-Control-Allow-Origin"] = printable(asker)
        headers["Access-Control-Allow-Credentials"] = "true"
        headers["Access-Control-Expose-Headers"] = "Plainview-Blocked, Plainview-Reason, Plainview-Quiet"
    response = http.Response.make(status, markup, headers)
    if request.method == "HEAD":
        response.raw_content = b""
    return response
