"""A WebSocket endpoint for a Site."""

from wsproto import ConnectionType, WSConnection
from wsproto.events import AcceptConnection, Message, Ping, Pong


def websocket_endpoint(site, path, greetings=()):
    """Sends `greetings` to each client. Returns the ws: URL and the list that gathers what clients send."""
    heard = []

    def talk(handler):
        server = WSConnection(ConnectionType.SERVER)
        server.initiate_upgrade_connection([(k.encode(), v.encode()) for k, v in handler.headers.items()], path)
        next(server.events())
        for event in (AcceptConnection(), *map(Message, greetings)):
            handler.wfile.write(server.send(event))
        while data := handler.rfile.read1(65536):
            server.receive_data(data)
            for event in server.events():
                if isinstance(event, Message):
                    heard.append(event.data)
                elif isinstance(event, Ping):
                    heard.extend(filter(None, [event.payload]))
                    handler.wfile.write(server.send(Pong(b"the origin's own words")))
        handler.close_connection = True

    return site.handle(path, talk).replace("http", "ws", 1), heard
