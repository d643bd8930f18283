"""LaTeX as the subset of MathML that browsers draw by themselves."""

import re
from html import escape, unescape
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

_TAG = re.compile(r"\\tag\{([^{}]*)\}")
_ALIGNED = re.compile(r"(\\(?:begin|end))\{(?:aligned|align|equation\*?)\}")


def mathml(latex: str, *, block: bool) -> str:
    """HTML for one formula. One that cannot be parsed is shown as its source, so the report survives."""
    source = _ALIGNED.sub(r"\1{align*}", _TAG.sub("", latex)).strip()
    source = re.sub(r"\\arg\b", r"\\operatorname{arg}", source)  # unknown to latex2mathml
    try:
        math = convert_to_element(source, display="block" if block else "inline")
    except Exception:  # latex2mathml's errors share no base class
        return f'<code class="unrendered">{escape(latex)}</code>'
    del math.attrib["xmlns"]
    for element in math.iter():
        _adapt(element)
    html = tostring(math, encoding="unicode", short_empty_elements=False)
    if not block:  # browsers do not break a formula across lines
        return f'<span class="scroll inline">{html}</span>' if len(source) > 24 else html
    number = f"<span>({escape(tag[1])})</span>" if (tag := _TAG.search(latex)) else ""
    return f'<span class="formula"><span class="scroll">{html}</span>{number}</span>'


def _adapt(element: Element) -> None:
    # latex2mathml writes entities into the text, which would be escaped a second time.
    element.text = unescape(element.text or "")
    if element.tag == "mo" and element.text in ("|", "‖", "/") and "fence" not in element.attrib:
        element.attrib.update(lspace="0", rspace="0", stretchy="false")  # TeX sets these tight
    if element.tag in ("msub", "msup", "msubsup", "munder", "munderover"):  # and operators in scripts
        for script in element[1:]:
            for operator in script.iter("mo"):
                operator.attrib.update(lspace="0", rspace="0")
