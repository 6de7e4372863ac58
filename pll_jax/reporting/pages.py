"""HTML from the Jinja templates. They escape every value, and no page fetches anything."""

import base64

import jinja2

from pll_jax.io.messages import counted, listed
from pll_jax.reporting.wording import one_line


def _percent(share: float) -> str:
    """In whole percent, but never rounded to all or nothing."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


templates = jinja2.Environment(
    loader=jinja2.PackageLoader("pll_jax.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: one_line(value) if type(value) is str else value,
    trim_blocks=True,
)
templates.filters |= {"percent": _percent, "number": "{:,}".format, "counted": counted}
templates.filters |= {"listed": listed, "base64": lambda data: base64.b64encode(data).decode()}
