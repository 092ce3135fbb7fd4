"""Reads the header of an image in a request."""

import base64
import io
from dataclasses import dataclass

from PIL import Image

# No pixel is decoded, so there is no reason for Pillow to refuse a large image.
Image.MAX_IMAGE_PIXELS = None
FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


@dataclass(frozen=True)
class Header:
    media_type: str
    longest_side: int


def read_header(encoded: str) -> Header | None:
    """None unless it is the Base64 of an image in a format that the providers read."""
    try:
        with Image.open(io.BytesIO(base64.b64decode(encoded, altchars=b"-_")), formats=FORMATS) as image:
            return Header("image/jpeg" if image.format == "MPO" else f"image/{image.format}".lower(), max(image.size))
    except (OSError, ValueError):
        return None
