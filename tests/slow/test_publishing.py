"""A test of the pages workflow's commands, on a one-page book with a local bare repository as the remote."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

REPOSITORY_ROOT = Path(__file__).parents[2]
REPOSITORY_URL = "https://github.com/OWNER/NAME"


def test_pages_workflow_adds_the_colab_button_and_install_url(tmp_path):
    checkout = tmp_path / "checkout"
    remote = tmp_path / "remote"
    shutil.copytree(REPOSITORY_ROOT, checkout, ignore=shutil.ignore_patterns(".*", "_build", "lib", "dist"))
    shutil.copy(REPOSITORY_ROOT / ".gitignore", checkout)
    (checkout / "_toc.yml").write_text("format: jb-book\nroot: book/coursework/1_flow\n")
    jupyter_book_path = Path(sys.executable).with_name("jupyter-book")
    (checkout / "Makefile").write_text(f".PHONY: book\nbook:\n\t{jupyter_book_path} build .\n")
    environment = os.environ | {"GITHUB_SERVER_URL": "https://github.com", "GITHUB_REPOSITORY": "OWNER/NAME"}

    def run_shell(script):
        return subprocess.check_output(["bash", "-ec", script], cwd=checkout, env=environment, text=True)

    run_shell(f"git init --bare {remote}; git init; git remote add origin {remote}; git add --all")
    commit = run_shell("git -c user.name=test -c user.email= commit --quiet -m test; git rev-parse HEAD").strip()
    workflow = yaml.safe_load((REPOSITORY_ROOT / ".github/workflows/pages.yml").read_bytes())
    for step in workflow["jobs"]["publish"]["steps"]:
        run_shell(step.get("run", ":"))

    notebook_path = "_sources/book/coursework/1_flow.ipynb"
    page_html = run_shell(f"git -C {remote} show gh-pages:book/coursework/1_flow.html")
    notebook_json = run_shell(f"git -C {remote} show gh-pages:{notebook_path}")
    assert f"https://colab.research.google.com/github/OWNER/NAME/blob/gh-pages/{notebook_path}" in page_html
    assert f"git+{REPOSITORY_URL}@{commit}" in page_html
    assert f"git+{REPOSITORY_URL}@{commit}" in notebook_json
    published_files = run_shell(f"git -C {remote} ls-tree -r --name-only gh-pages").split()
    assert ".nojekyll" in published_files
    assert [name for name in published_files if "solutions" in name or name == "Makefile"] == []
