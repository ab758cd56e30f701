"""What calib puts into a notebook beside its results: notes and progress bars."""

import sys
from html import escape
from typing import Any

from calib.text.wording import printable

# Without these, JupyterLab sets what stands between two dollar signs as a formula.
NO_MATH = "tex2jax_ignore mathjax_ignore"
_NOTE_STYLE = "margin: 2px 0; padding: 4px 10px; border-left: 3px solid #8C9BAB"


def kernel_shell() -> Any:
    """The IPython shell, if this process is a notebook's kernel. Otherwise None."""
    if "ipykernel" not in sys.modules:
        return None
    shell = sys.modules["IPython"].get_ipython()
    return shell if getattr(shell, "kernel", None) else None


def in_notebook() -> bool:
    return kernel_shell() is not None


def show_note(text: str) -> None:
    """Show a note below the cell, with words between backticks as code. Elsewhere, do nothing."""
    if not in_notebook():
        return
    from IPython.display import display

    parts = map(escape, printable(text).split("`"))
    words = "".join(f"<code>{part}</code>" if n % 2 else part for n, part in enumerate(parts))
    html = f'<p class="{NO_MATH}" style="{_NOTE_STYLE}">{words}</p>'
    display({"text/plain": printable(text), "text/html": html}, raw=True)


class NotebookBar:
    """A progress bar. Unlike a widget, it leaves nothing in the notebook once its text is empty."""

    def __init__(self) -> None:
        self._output: Any = None

    def show(self, text: str, share: float | None) -> None:
        from IPython.display import display

        if text:
            value = "" if share is None else f' value="{share:.3f}"'
            bar = f'<progress{value} style="vertical-align: middle"></progress>'
            html = f'<span class="{NO_MATH}">{bar} {escape(text)}</span>'
            if self._output is None:
                self._output = display({"text/plain": ""}, raw=True, display_id=True)
            self._output.update({"text/html": html}, raw=True)
        elif self._output:
            self._output.update({"text/plain": ""}, raw=True)
