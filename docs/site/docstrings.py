"""Put docstrings into the form that griffe parses."""

import re
import textwrap

import griffe


class GoogleStyle(griffe.Extension):
    """Griffe needs `>>>` under the heading "Examples", and an entry's names on one line."""

    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            text = re.sub(r"^Example:$", "Examples:", obj.docstring.value, flags=re.MULTILINE)
            text = re.sub(r"^( {4}(?:\w+, )+\w+,)\n +", r"\1 ", text, flags=re.MULTILINE)
            if bare := re.search(r"^>>> ", text, re.MULTILINE):
                example = textwrap.indent(text[bare.start() :], "    ")
                text = f"{text[: bare.start()]}Examples:\n{example}"
            obj.docstring.value = text
