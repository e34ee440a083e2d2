# SPDX-License-Identifier: GPL-3.0-or-later
"""Just enough of the protocol buffer encoding for a CSI node service. Fields go by their numbers."""

import io

VARINT, DELIMITED = 0, 2


def encode(*fields):
    """Encode (number, value) pairs. A value is an integer, a string or an encoded message."""
    message = b""
    for number, value in fields:
        if isinstance(value, int):
            message += _varint(number << 3 | VARINT) + _varint(value)
        else:
            payload = value.encode() if isinstance(value, str) else value
            message += _varint(number << 3 | DELIMITED) + _varint(len(payload)) + payload
    return message


class Message:
    def __init__(self, data):
        self._fields = []
        stream = io.BytesIO(data)
        while stream.tell() < len(data):
            number, kind = divmod(_read_varint(stream), 8)
            if kind not in (VARINT, DELIMITED):
                raise ValueError(f"Field {number} has the unexpected wire type {kind}")
            value = _read_varint(stream)
            self._fields.append((number, stream.read(value) if kind == DELIMITED else value))

    def text(self, number):
        return dict(self._fields).get(number, b"").decode()

    def mapping(self, number):
        entries = [Message(value) for field, value in self._fields if field == number]
        return {entry.text(1): entry.text(2) for entry in entries}


def _varint(value):
    rest, low = divmod(value, 128)
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])


def _read_varint(stream):
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte - 128 + 128 * _read_varint(stream)
