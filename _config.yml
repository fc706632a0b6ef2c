title: Learning from Motion
author: the Learning from Motion authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "_build", "**.ipynb_checkpoints"]

repository:
  url: ""  # the book's address on GitHub, which gives the Colab buttons and the install line. The pages workflow sets it

execute:
  execute_notebooks: force  # the cache would not notice a change to the library, or to the preset
  timeout: -1  # a training cell takes as long as its preset says
  stderr_output: remove-warn

sphinx:
  extra_extensions: [sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.napoleon]  # offline formulas; the API page
  local_extensions: {sphinx_fixes: book/_ext, publish: book/_ext}
  config:
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
    myst_heading_anchors: 3  # for links to a section of a page
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]
    default_role: literal  # as the docstrings use backticks
    autodoc_default_options: {members: true, member-order: bysource}
    napoleon_use_ivar: true
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    toc_object_entries_show_parents: hide
    html_context: {default_mode: auto}  # the theme logs an error without it
    html_static_path: [book/_static]
    html_css_files: [book.css]
