"""The review page. It is the same for everyone: users' text reaches it only as JSON, and is set as text."""

from functools import cache
from importlib import resources

from longreach.report.html.policy import allowing

_SCRIPTS = ("server.js", "list.js", "item.js", "form.js", "decisions.js", "keys.js")


@cache
def review_page() -> tuple[str, str]:
    """The page, and a content security policy that allows its own script and style and nothing else."""
    page, style, *scripts = (
        resources.files(__name__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", *_SCRIPTS)
    )
    script = "\n".join(scripts)
    page = page.replace("<style>", f"<style>{style}").replace("<script>", f"<script>{script}")
    policy = (
        f"default-src 'none'; style-src {allowing(style)}; script-src {allowing(script)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return page, policy
