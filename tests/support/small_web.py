"""A web of a few sites with public names and a public address, in a network namespace that leads nowhere.

`python small_web.py FOLDER COMMAND...`, started in new network and mount namespaces, serves FOLDER/pages.json while it
runs the command. Whatever the sites and the name server hear goes to FOLDER/heard.jsonl.
"""

import json
import socket
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

from support.site import Site
from support.tls import make_certificate

# It exists only on the namespace's own loopback interface.
ADDRESS = "11.22.33.44"


def inside(folder, pages):
    """The start of a command that runs the rest in such a web. `pages` has a body, or a body and headers, by URL."""
    (folder / "pages.json").write_text(json.dumps(pages))
    path = f"PYTHONPATH={Path(__file__).parents[1]}"
    return ["unshare", "--net", "--mount", "env", path, sys.executable, "-m", "support.small_web", str(folder)]


def heard(folder):
    return [json.loads(line) for line in (folder / "heard.jsonl").read_text().splitlines()]


def _main(folder, command):
    pages = json.loads((folder / "pages.json").read_text())
    hosts = sorted({urlsplit(url).hostname for url in pages})
    (folder / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} {' '.join(hosts)}\n")
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:1 attempts:1\n")
    steps = [["ip", "link", "set", "lo", "up"], ["ip", "addr", "add", f"{ADDRESS}/32", "dev", "lo"]]
    for step in steps + [["mount", "--bind", folder / name, f"/etc/{name}"] for name in ("hosts", "resolv.conf")]:
        subprocess.run(step, check=True)
    log = (folder / "heard.jsonl").open("a", buffering=1)

    def reply(handler):
        url = f"https://{handler.headers['Host']}{handler.path}"
        said = {"method": handler.command, "url": url, "headers": str(handler.headers), "body": handler.body.decode()}
        log.write(json.dumps(said) + "\n")
        page = pages.get(url.partition("?")[0], "Nothing here")
        body, headers = page if isinstance(page, list) else (page, {})
        handler.send_response(302 if "Location" in headers else 200)
        fields = {"Content-Type": "text/html", "Access-Control-Allow-Origin": "*", "Content-Length": len(body)}
        for name, value in (fields | headers).items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body.encode())

    def answer_no_lookup():
        while True:
            query, client = names.recvfrom(4096)
            log.write(json.dumps({"method": "DNS", "url": query[12:].decode("latin-1")}) + "\n")
            names.sendto(query[:2] + b"\x81\x83" + query[4:], client)

    names = socket.socket(type=socket.SOCK_DGRAM)
    names.bind(("127.0.0.1", 53))
    threading.Thread(target=answer_no_lookup, daemon=True).start()
    with Site(ADDRESS, make_certificate(folder, hosts)[1], port=443) as site:
        site.otherwise = reply
        return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1]), sys.argv[2:]))
