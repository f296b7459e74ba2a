site_name: incentive-abm
site_description: Whom to pay, and how much, in a social network
use_directory_urls: false

# Neither the build nor the pages use the network: this theme carries its own fonts and scripts.
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [style.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: { warnings: false }
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            show_root_heading: true
            show_root_full_path: false
            show_source: false

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - index.md
  - Tutorials:
      - For analysts: campaigns.md
      - For researchers: writing-a-policy.md
      - For teachers: teaching.md
  - How to:
      - terms.md
      - scenarios.md
      - network-files.md
      - policies.md
      - bayes.md
      - gac.md
      - cmab-im.md
      - experiments.md
      - models.md
      - app.md
  - Reference:
      - reference/model.md
      - reference/scenarios.md
      - reference/network-files.md
      - reference/contract.md
      - reference/sweeps.md
      - reference/fit.md
      - reference/baselines.md
      - reference/bayes.md
      - reference/gac.md
      - reference/cmab-im.md
      - reference/app.md
      - performance.md
      - architecture.md
      - reference/api.md
