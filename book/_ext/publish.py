"""A Sphinx extension that writes the repository's URL, if set, into the notebooks.

The URL is `repository.url` in `_config.yml`. The site must be that repository's
`gh-pages` branch, so that Colab can open the notebooks in `_sources/`.
"""

import json
import subprocess
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config


def format_install_line(url: str) -> str:
    """Return the install cell's assignment of `url`, escaped as in an .ipynb file."""
    return json.dumps(f'INSTALL_URL = "{url}"')[1:-1]


def configure_repository(app: Sphinx, config: Config) -> None:
    """Set `config.install_line`, and add Colab buttons if the repository has a URL."""
    theme_options = config.html_theme_options
    repository_url = theme_options.get("repository_url")
    if not repository_url:
        config.install_line = format_install_line("")
        return
    theme_options.update(
        repository_branch="gh-pages",
        path_to_docs="_sources",
        launch_buttons={"colab_url": "https://colab.research.google.com"},
    )
    # Pin the commit, so that a saved notebook installs the version it was written for.
    git_command = ["git", "rev-parse", "HEAD"]
    commit = subprocess.check_output(git_command, cwd=app.srcdir, text=True).strip()
    config.install_line = format_install_line(f"git+{repository_url}@{commit}")


def update_page_source(app: Sphinx, page_name: str, source: list[str]) -> None:
    """Write the install URL into `source[0]`, a page that Sphinx is about to parse."""
    source[0] = source[0].replace(format_install_line(""), app.config.install_line)


def update_downloadable_notebooks(app: Sphinx, error: Exception | None) -> None:
    """Write the install URL into each notebook in the site's `_sources` directory."""
    for path in Path(app.outdir, "_sources").rglob("*.ipynb"):
        text = path.read_text(encoding="utf-8")
        text = text.replace(format_install_line(""), app.config.install_line)
        path.write_text(text, encoding="utf-8")


def setup(app: Sphinx) -> None:
    """Register the event handlers with `app`."""
    app.connect("config-inited", configure_repository)
    app.connect("source-read", update_page_source)
    app.connect("build-finished", update_downloadable_notebooks)
