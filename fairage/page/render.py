"""Fill a page's template. Pictures are embedded, so the one file works anywhere, offline."""

import base64
import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

PAGE = "report.html"


def render_page(template: str, **content: Any) -> str:
    """`template` is a path inside the package. All text is escaped."""
    pages = Environment(
        loader=PackageLoader("fairage", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["embedded"] = _embedded
    return pages.get_template(template).render(**content)


def _embedded(picture: Path | Image.Image) -> str:
    if isinstance(picture, Path):
        return "data:image/png;base64," + base64.b64encode(picture.read_bytes()).decode()
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=92)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
