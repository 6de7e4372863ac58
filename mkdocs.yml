site_name: pll-jax
site_description: Partial-label learning in JAX
use_directory_urls: false  # So that the pages also open from disk.
hooks: [docs/hooks.py]
not_in_nav: /methods/
exclude_docs: |
  *.py
  *.pyc
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: material
  font: false  # Nothing is fetched from elsewhere.
  features: [navigation.sections, navigation.footer, content.code.copy]
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/hooks.py:Examples]
            members: false
            members_order: alphabetical
            filters: ["!^_"]
            line_length: 100
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            docstring_section_style: list

nav:
  - Home: README.md
  - getting-started.md
  - Tutorials:
      - For practitioners: tutorials/practitioner.md
      - For researchers: tutorials/researcher.md
  - Concepts:
      - Concepts and glossary: concepts.md
      - methods.md
  - Your own data:
      - guide.md
      - review.md
      - confidence.md
      - evidence.md
      - content.md
      - estimators.md
      - serving.md
      - refitting.md
  - Research:
      - jax.md
      - adding-a-method.md
      - studies.md
  - Measurements:
      - results.md
      - performance.md
      - experiments/methods.md
      - experiments/README.md
  - Reference:
      - api.md
      - reference/command.md
      - reference/methods.md
      - reference/fitting.md
      - reference/training.md
      - reference/data.md
      - Losses: reference/losses.md
      - Graphs: reference/graph.md
      - Augmentation: augment.md
  - Formats:
      - reading.md
      - data.md
      - model-files.md
      - results-format.md
  - The project:
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
