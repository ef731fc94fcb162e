site_name: kernelweave
site_description: Certified multiple kernel learning
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            # Names load lazily and shared parameters are filled in on import.
            force_inspection: true
            filters: ["!^_", "!_request$", "!^get_metadata_routing$"]
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_signature: false
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
nav:
  - Home: index.md
  - Start:
      - getting-started.md
      - choosing.md
      - command-line.md
      - migrating.md
  - Data:
      - views-and-kernels.md
      - file-formats.md
      - incomplete-data.md
      - wavelets.md
      - denoising.md
  - Models:
      - model-selection.md
      - fisher.md
      - weighting.md
      - solvers.md
      - scale.md
      - model-file.md
  - Results:
      - evaluation.md
      - reading-the-weights.md
  - Evidence:
      - mathematics.md
      - performance.md
      - reproducing-simplemkl.md
      - reproducing-mkfda.md
  - Reference:
      - api.md
      - extending.md
      - architecture.md
      - contributing.md
