"""What `check`, `bench`, `tune` and `conformance` give."""

import html
import json
from typing import Any


class Report:
    """Text in a terminal, and HTML in a notebook. `json` is as the command's `--json` gives it."""

    def __init__(self, text: str, document: str, page: str, passed: bool) -> None:
        self.text = text
        self.json: dict[str, Any] = json.loads(document)
        self.html = page or f"<pre>{html.escape(text)}</pre>"
        self.passed = passed
        self._is_page = bool(page)

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        if not self._is_page:
            return self.html
        # In a frame, the page's styles leave the notebook alone.
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
