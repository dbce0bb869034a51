"""What plainview sends in an origin's place: a page, JSON or plain text, as the client asks."""

import json
import re
from dataclasses import dataclass
from html import escape

from mitmproxy import http

from plainview.content.wording import BLOCKED_TITLE, NOT_SENT, SENT
from plainview.policy import Decision, Request, Task
from plainview.policy.explain.remedy import remedy_of
from plainview.terminal import printable

RISK_HEADER = "Plainview-Risk"
_STYLE = (
    "body{font:16px/1.5 system-ui,sans-serif;max-width:44rem;margin:4rem auto;padding:0 1rem;color:#1c2430}"
    "h1{font-size:1.4rem}h2{font-size:1rem;margin-top:2rem}code{background:#eef1f5;padding:.1rem .3rem}"
)


@dataclass(frozen=True, slots=True)
class _Notice:
    title: str
    heading: str
    paragraphs: tuple[str, ...]
    remedy: str = ""

    def as_text(self) -> str:
        remedy = self.remedy and f"What the owner can do: {self.remedy}"
        return "\n".join(filter(None, [f"{self.heading}.", *self.paragraphs, remedy]))

    def as_html(self) -> str:
        body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in self.paragraphs)
        if self.remedy:
            remedy = re.sub("`([^`]+)`", r"<code>\1</code>", escape(self.remedy, quote=False))
            body += f"<h2>What the owner can do</h2><p>{remedy}</p>"
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(self.title)}</title>'
            f"<style>{_STYLE}</style><main><h1>{escape(self.heading)}</h1>{body}</main></html>"
        )


def block_page(
    request: Request, decision: Decision, risk: int = 0, task: Task | None = None, *, was_sent: bool = False
) -> http.Response:
    """It names the origin and not the path, which a hostile page chooses and could fill with orders."""
    notice = _Notice(
        f"{BLOCKED_TITLE}{decision.code}): {decision.reason}",
        f"plainview blocked a {printable(request.method, 16)} request to {request.origin}",
        (f"{decision.reason} {SENT if was_sent else NOT_SENT}", decision.for_the_agent),
        remedy_of(decision, task),
    )
    facts = {name: getattr(decision, name) for name in ("code", "reason", "policy_line")} | {"remedy": notice.remedy}
    response = _response(403, request, notice, facts | {"sent": was_sent, "advice": decision.for_the_agent})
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
    return _response(502, request, _Notice(heading, heading, (reason,)), {"reason": reason})


def _response(status: int, request: Request, notice: _Notice, facts: dict[str, object]) -> http.Response:
    accept = request.headers.get("accept", "").lower()
    if request.destination == "document" or "text/html" in accept:
        media_type, body = "text/html", notice.as_html()
    elif "json" in accept or "json" in request.headers.get("content-type", "").lower():
        media_type, body = "application/json", json.dumps({"message": notice.as_text(), **facts})
    else:
        media_type, body = "text/plain", f"{notice.as_text()}\n"
    headers = {
        "Content-Type": f"{media_type}; charset=utf-8",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    }
    if asker := request.headers.get("origin"):  # Else a page's script sees a bare network error, and no reason.
        headers["Access-Control-Allow-Origin"] = printable(asker)
        headers["Access-Control-Allow-Credentials"] = "true"
        headers["Access-Control-Expose-Headers"] = "Plainview-Blocked, Plainview-Reason, Plainview-Quiet"
    response = http.Response.make(status, body, headers)
    if request.method == "HEAD":
        response.raw_content = b""
    return response
