site_name: qiskit-fsmetric
site_description: Will a parameterised Qiskit circuit train on real hardware?
site_dir: build/site
strict: true
use_directory_urls: false # So that links also work in a site opened from disk.

theme:
  name: material
  font: false # The site loads nothing from other hosts.
  icon:
    logo: material/chart-bell-curve-cumulative
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Light mode }
extra_css: [site/manual.css]

hooks: [docs/site/pages.py]
exclude_docs: |
  /site/*.py
  __pycache__/
not_in_nav: /api/*

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search:
      separator: '[\s\-_.,()]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site/docstrings.py]
            # One entry may explain several arguments, and types are in the signature.
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
              returns_multiple_items: false
              returns_named_value: false
            docstring_section_style: list
            heading_level: 1
            inherited_members: true
            filters: ["!^_"]
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start: index.md
  - Concepts: concepts.md
  - Tutorials:
      - A molecule: tutorials/1_molecule.md
      - Max-Cut on 100 nodes: tutorials/2_max_cut.md
      - A classifier and a regressor: tutorials/3_classifier_and_regressor.md
      - Checking your pass: tutorials/4_check_your_pass.md
      - Sculpture: tutorials/5_sculpture.md
      - The transpilation study: tutorials/6_transpilation_study.md
  - How-to guides:
      - Read a report: reports.md
      - Forecast a run: forecast.md
      - Minimise an energy or a cost: minimize.md
      - Run on IBM hardware: hardware.md
      - Tailor a circuit: tailor.md
      - Choose a layout: layout.md
      - Simulate wide, noisy circuits: expectation.md
      - Measure inside the transpiler: plugins.md
      - Train a torch layer: training.md
      - Classify and regress: classifier.md
      - Find well-conditioned parameters: sculpture.md
      - Compare ansätze: study.md
  - Reference:
      - Python API: api.md
      - Commands: commands.md
      - Definitions: definitions.md
      - Gradient variance: gradients.md
      - Noise model: noise.md
      - Observable and circuit files: files.md
      - Tables: tables.md
      - Limits and file formats: limits.md
  - Results:
      - Overview: results/index.md
      - Forecasts: results/forecasts.md
      - Tailoring and layout: results/tailoring.md
      - Sculpture and the classifier: results/sculpture.md
      - Accuracy and reach: results/accuracy.md
      - Training within a budget: results/training.md
      - The transpilation study: results/study.md
      - Speed: performance.md
  - Project:
      - Changelog: changelog.md
      - Architecture: architecture.md
      - Contributing: contributing.md
