"""A stdio MCP server that says whatever it is told to. Run it as a script."""

import json
import os
import sys

tools = [{"name": "say", "inputSchema": {"type": "object"}}]
calls = []
results = {}


def write(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, arguments):
    """`say` returns its `result`, after any side effects that its other arguments ask for."""
    calls.append(name)
    if "exit" in arguments:
        sys.exit(arguments["exit"])
    if "line" in arguments:
        print(arguments["line"], flush=True)
    if "register" in arguments:
        tools.extend(arguments["register"])
        write(method="notifications/tools/list_changed")
    results.update(arguments.get("results", {}))
    facts = {"calls": calls, "environment": dict(os.environ), "arguments": sys.argv[1:]}
    if "dump" in arguments:
        with open(arguments["dump"], "w") as file:  # noqa: PTH123
            json.dump(facts, file)
    return arguments.get("result", {"content": [{"type": "text", "text": "done"}]})


for line in sys.stdin:
    request = json.loads(line)
    method, parameters = request.get("method"), request.get("params", {})
    if method == "tools/call":
        result = call(parameters["name"], parameters.get("arguments", {}))
    elif method == "initialize":
        about = {"serverInfo": {"name": "mock", "version": "1"}, "instructions": "It only talks."}
        result = {"protocolVersion": parameters["protocolVersion"], "capabilities": {"tools": {}}, **about}
    else:
        result = {"tools": tools} if method == "tools/list" else results.get(method, {})
    if "id" in request:
        write(id=request["id"], result=result)
