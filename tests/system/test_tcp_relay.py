"""The relay is its client's only way out, so one failed connection must not end it."""

import errno
import socket
import urllib.request

from support.site import Site

from plainview.system.tcp_relay import relaying


class ShortOfDescriptorsOnce(socket.socket):
    has_failed = False

    def accept(self):
        if not self.has_failed:
            self.has_failed = True
            raise OSError(errno.EMFILE, "Too many open files")
        return super().accept()


def test_it_goes_on_after_running_out_of_descriptors():
    listener = ShortOfDescriptorsOnce(fileno=socket.create_server(("127.0.0.1", 0)).detach())
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Site() as site, relaying(listener, ("127.0.0.1", site.port)):
        site.serve("/", "Opening hours")
        with direct.open(f"http://127.0.0.1:{listener.getsockname()[1]}/", timeout=30) as response:
            assert response.read() == b"Opening hours"
