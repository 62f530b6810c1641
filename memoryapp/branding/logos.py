"""Turns an uploaded picture into a logo. Only its pixels are kept, so nothing else in the file is ever served."""

from io import BytesIO

from PIL import Image, ImageOps

from accounts.errors import Invalid

FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
MOST_BYTES = 500_000
MOST_PIXELS_A_SIDE = 4096
KEPT_SIZE = (512, 128)


def as_logo(upload: bytes) -> bytes:
    if len(upload) > MOST_BYTES:
        raise Invalid(f"A logo holds at most {MOST_BYTES // 1000} kB. Save it smaller.", field="logo")
    too_large = Invalid(f"A logo is at most {MOST_PIXELS_A_SIDE:,} pixels wide and high.", field="logo")
    try:
        with Image.open(BytesIO(upload), formats=FORMATS) as picture:
            if max(picture.size) > MOST_PIXELS_A_SIDE:
                raise too_large
            logo = ImageOps.exif_transpose(picture).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise Invalid("This is not a whole PNG, JPEG, WebP or GIF picture.", field="logo") from None
    logo.thumbnail(KEPT_SIZE)
    logo.info.clear()
    logo.save(kept := BytesIO(), "PNG")
    return kept.getvalue()
