"""What the HTML reports share. Their templates escape all text."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from unspoof import __version__
from unspoof.errors import UnspoofError
from unspoof.io.files import PathLike
from unspoof.io.text import visible


def check_page_name(page: PathLike | None) -> None:
    if page is not None and Path(page).suffix.lower() not in (".html", ".htm"):
        raise UnspoofError(f"the report is a web page, so {page} must end in .html")


def render_page(template: str, **values: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("unspoof.reports"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": lambda b: b64encode(b).decode(), "visible": visible}
    return environment.get_template(template).render(version=__version__, **values)
