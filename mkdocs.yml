site_name: synthsets
site_description: Synthetic research corpora, generated on demand
strict: true
# The cards lie in the corpora's folders, so one relative link serves the site and the plain files.
docs_dir: .
exclude_docs: |
  /*/
  /*.*
  !/README.md
  !/CHANGELOG.md
  !/CONTRIBUTING.md
  # The theme's own files.
  !/assets/
  !/docs/
  !/cogito_*/
  !/extremal/
  !/mad/
  !/metaothello/
  !/state_tracking/
  !/zoology_*/
  *.py
  *.pyc
  *.json
  py.typed
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: README.md
  - docs/concepts.md
  - Get rows:
      - docs/loading.md
      - docs/gallery.md
      - docs/migrating.md
  - Train:
      - docs/training.md
      - docs/othello.md
  - Evaluate and post-train:
      - docs/evaluating.md
      - docs/harnesses.md
      - docs/prompts.md
      - docs/reports.md
      - docs/post-training.md
  - Share data:
      - docs/building.md
      - docs/publishing.md
  - Corpora:
      - zoology_mqar/README.md
      - zoology_multihop/README.md
      - mad/README.md
      - state_tracking/README.md
      - metaothello/README.md
      - cogito_probe_arith/README.md
      - cogito_probe_bits/README.md
      - cogito_probe_bind/README.md
      - cogito_probe_props/README.md
      - cogito_text_world/README.md
      - extremal/README.md
  - Results:
      - docs/examples.md
      - docs/benchmarks.md
  - Extend:
      - docs/adding-a-corpus.md
      - docs/writing-a-probe.md
      - CONTRIBUTING.md
  - docs/reference.md
  - CHANGELOG.md

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, search.highlight]
markdown_extensions:
  - md_in_html
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - same-dir
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/public_names.py]
            filters: public
            show_if_no_docstring: true
            inherited_members: [shard, shuffle]
            merge_init_into_class: true
            docstring_style: google
            show_root_heading: true
            show_source: false
            show_bases: false
            separate_signature: true
