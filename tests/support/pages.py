"""Reading the report as text, and what must stay text in it."""

import html
import re

HOSTILE = "\"'></pre></title></svg></style><img src=planted.png onerror=document.title=1><script>x()</script>"
SECRET = "sk-" + "Ab1" * 12


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def section(page, name):
    return words(re.search(f'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1])


def opened(page, number):
    """One decision's evidence."""
    start = page.index(">", page.index(f'id="decision-{number}"')) + 1
    return words(re.split('<details class="(?:decision|text)">', page[start:])[0])


def written(project):
    return project.report().read_text(encoding="utf-8")
