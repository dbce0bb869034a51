"""A task that browses on paper: the policy's pure functions in the proxy's order, with no network."""

import tomllib

from plainview.content.values import Document
from plainview.policy import Policy, Request, Task, decide
from plainview.policy.leaks import learning
from plainview.policy.leaks.memory import Memory
from plainview.policy.leaks.response_facts import is_worth_surveying, survey_body
from plainview.policy.leaks.secret_search import search

PAGE = {"sec-fetch-dest": "document", "accept": "text/html"}
IMAGE = {"sec-fetch-dest": "image"}
TYPED = PAGE | {"sec-fetch-site": "none"}
FORM = {"content-type": "application/x-www-form-urlencoded"}


def asked_by(page, dest="empty"):
    """The headers of what a page asks another site for."""
    return {"sec-fetch-site": "cross-site", "sec-fetch-dest": dest, "referer": f"{page}/"}


class Browsing:
    def __init__(self, policy, **task):
        self.policy = Policy.model_validate(tomllib.loads(policy))
        self.task = Task(id="test", **task)
        self.memory = Memory()

    def decide(self, url, headers=None, body=b"", method=None):
        request = Request.to(method or ("POST" if body else "GET"), url, headers, body)
        return decide(self.policy, self.task, request, 0, self.memory)

    def outcome(self, *request, **options):
        """The code of a refusal, or else the verdict."""
        decision = self.decide(*request, **options)
        return decision.code if decision.verdict == "block" else decision.verdict

    def visit(self, url, headers=None, body=b"", *, reply="", kind="text/html", status=200, **reply_headers):
        """An exchange that is allowed or approved. `set_cookie="a=b"` gives the reply that header."""
        assert self.outcome(url, headers, body) in ("allow", "hold")
        request = Request.to("POST" if body else "GET", url, headers, body)
        policy, memory = self.policy, self.memory
        self._learn(learning.from_request(policy, self.task, request, memory, search(request, memory), 0))
        fields = [(name.replace("_", "-"), value) for name, value in reply_headers.items()]
        self._learn(learning.from_head(policy, self.task, request, status, fields, memory, 0))
        document, scope = Document(reply.encode(), kind), learning.scope_of(policy, self.task, request, memory, 0)
        if is_worth_surveying(request, document, scope, memory.needles):
            survey = survey_body(request, document, scope)
            self._learn(learning.from_survey(policy, self.task, request, survey, memory, 0))

    def _learn(self, lesson):
        self.memory.learn(self.memory.news(lesson))
        self.task = self.task.but(private=self.task.private or lesson.private)
