"""Messages between the host and its servers: a JSON header, then raw bytes. This is the blocking side."""

import json
import os
import socket
import struct
from collections.abc import Iterator, Sequence
from typing import Any

Header = dict[str, Any]

SIZES = struct.Struct("!II")
_MAX_DESCRIPTORS = 4


def encode(header: Header, body: bytes = b"") -> bytes:
    text = json.dumps(header).encode()
    return SIZES.pack(len(text), len(body)) + text + body


def send(peer: socket.socket, header: Header, body: bytes = b"") -> None:
    peer.sendall(encode(header, body))


def receive(peer: socket.socket) -> tuple[Header, bytes]:
    """The next message. Raises `ConnectionError` once the peer has gone."""
    header_size, body_size = SIZES.unpack(_read(peer, SIZES.size))
    return json.loads(_read(peer, header_size)), _read(peer, body_size)


def _read(peer: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (chunk := peer.recv(size - len(data), socket.MSG_WAITALL)):
            raise ConnectionError("the peer has gone")
        data += chunk
    return data


def send_descriptors(peer: socket.socket, descriptors: Sequence[int]) -> None:
    socket.send_fds(peer, [b"."], descriptors)


def receive_descriptors(peer: socket.socket) -> list[int]:
    """The next batch of descriptors; empty once the peer has gone."""
    _, descriptors, _, _ = socket.recv_fds(peer, 1, _MAX_DESCRIPTORS)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return descriptors


def connections(control: socket.socket) -> Iterator[tuple[socket.socket, list[int]]]:
    """Each connection that the host opens to a server, with the descriptors that came along."""
    while descriptors := receive_descriptors(control):
        with socket.socket(fileno=descriptors[0]) as connection:
            yield connection, descriptors[1:]
        for descriptor in descriptors[1:]:
            os.close(descriptor)
