site_name: gr-arraylearn
site_dir: build/site
use_directory_urls: false  # So that it can be read straight from the disk.
strict: true

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: material
  font: false  # It would fetch one.
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false  # The source is read, and never imported.
            heading_level: 3
            show_bases: false
            show_root_heading: true
            show_source: false
            separate_signature: true

nav:
  - Home: index.md
  - Start:
      - installing.md
      - first-flowgraph.md
      - python.md
      - troubleshooting.md
  - Signals:
      - detecting.md
      - bearings.md
      - extracting.md
      - naming.md
      - surveying.md
  - Samples:
      - live.md
      - radio.md
      - recordings.md
      - compressing.md
      - simulating.md
  - Learning:
      - labelling.md
      - training.md
      - autoencoder.md
  - Reference:
      - command.md
      - blocks.md
      - api.md
      - formats.md
      - SigMF extension: arraylearn.sigmf-ext.md
      - codec.md
  - Background:
      - model.md
      - papers.md
      - results.md
      - speed.md
      - architecture.md
