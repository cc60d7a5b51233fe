"""Show a docstring's examples as code."""

import re
import textwrap

import griffe


class Examples(griffe.Extension):
    """Griffe reads `>>>` as code only under the heading "Examples", and elsewhere as a quote."""

    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            text = re.sub(r"^Example:$", "Examples:", obj.docstring.value, flags=re.MULTILINE)
            if bare := re.search(r"^>>> ", text, re.MULTILINE):
                example = textwrap.indent(text[bare.start() :], "    ")
                text = f"{text[: bare.start()]}Examples:\n{example}"
            obj.docstring.value = text
