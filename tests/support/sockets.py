"""A client that can stop at any byte, on loopback."""

import socket
from http.client import HTTPResponse


def post(path, body=b"", *headers, length=None):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {length or len(body)}", *headers]
    return "\r\n".join([*lines, "", ""]).encode() + body


def connect(port, data=b""):
    """With a small receive buffer, so that a reply that is not read stays with the server."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    client.settimeout(60)
    client.connect(("127.0.0.1", port))
    client.sendall(data)
    return client


def reply_on(client):
    """Its status and headers are read, and its body is left to `read`."""
    reply = HTTPResponse(client)
    reply.begin()
    return reply
