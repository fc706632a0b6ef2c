"""A Sphinx extension with workarounds for Jupyter Book's default configuration."""

from functools import partialmethod
from typing import Any

from nbclient import NotebookClient
from sphinx.application import Sphinx
from traitlets.config import Config


def remove_thebe_scripts(app: Sphinx, page_name: str, template: str, context: dict[str, Any], doctree: object) -> None:
    """Remove Thebe from `context`: it is unused, and raises an error on every page."""
    context["script_files"] = [
        script for script in context["script_files"] if "thebe" not in f"{script.filename} {script.attributes}".lower()
    ]


def skip_metadata_routing(app: Sphinx, object_type: str, name: str, *_: object) -> bool | None:
    """Skip scikit-learn's `set_*_request` methods, whose links do not resolve here."""
    return name.endswith("_request") or None


def setup(app: Sphinx) -> None:
    """Register the event handlers with `app`, and patch the notebook client."""
    app.connect("autodoc-skip-member", skip_metadata_routing)
    app.connect("html-page-context", remove_thebe_scripts, priority=900)
    # A kernel warns if its sockets are not encrypted, and myst-nb has no setting for it.
    kernel_config = Config(KernelManager={"transport_encryption": "auto"})
    # A static page shows prerendered HTML instead of widgets, so it needs no widget state.
    NotebookClient.__init__ = partialmethod(NotebookClient.__init__, config=kernel_config, store_widget_state=False)
