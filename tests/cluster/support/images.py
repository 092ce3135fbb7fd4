"""PNG files to send, and the ones that reached the model."""

import base64
import json
import re
import struct
import zlib


def png(width=16, height=16):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, rows = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), (b"\0" + b"\x80\0\0" * width) * height
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def png_size(image):
    return struct.unpack(">II", image[16:24])


def sent_images(request):
    return [base64.b64decode(data) for data in re.findall(r"iVBORw0KGgo[\w+/=]+", json.dumps(request["body"]))]
