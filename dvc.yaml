stages:
  ingest:
    cmd: python -m tasks.ingest
    params: [preset, source, 'presets.${preset}.ingest']
    deps:
      - ${source}
      # code
      - tasks/ingest.py
      - tasks/paths.py
      - tasks/stage.py
      - fairage/core/errors.py
      - fairage/core/labels.py
      - fairage/core/settings.py
      - fairage/core/storage.py
      - fairage/data/copies.py
      - fairage/data/decode.py
      - fairage/data/faces.py
      - fairage/data/ingest.py
      - fairage/data/names.py
      - fairage/data/sources.py
      - fairage/data/splits.py
    outs:
      - artifacts/data/real.parquet
      - artifacts/data/rejected.csv
      # Kept between runs: it is how old images hold their split when new ones arrive.
      - artifacts/data/manifest.parquet: {persist: true}

  pretrain_autoencoder:
    cmd: python -m tasks.pretrain_autoencoder
    params: [preset, backbone, 'presets.${preset}.pretrain.autoencoder']
    deps:
      - artifacts/data/real.parquet
      # code
      - tasks/paths.py
      - tasks/pinned.py
      - tasks/pretrain_autoencoder.py
      - tasks/resume.py
      - tasks/stage.py
      - fairage/core/device.py
      - fairage/core/errors.py
      - fairage/core/labels.py
      - fairage/core/settings.py
      - fairage/core/storage.py
      - fairage/core/tensors.py
      - fairage/data/faces.py
      - fairage/models/backbone.py
      - fairage/models/discriminator.py
      - fairage/models/encoder.py
      - fairage/models/generator.py
      - fairage/models/layers.py
      - fairage/models/trunk.py
      - fairage/models/weights.py
      - fairage/pretrain/autoencoder.py
      - fairage/training/batches.py
      - fairage/training/checkpoint.py
      - fairage/training/loop.py
      - fairage/training/optimiser.py
    outs:
      - artifacts/frozen/synthesis.safetensors
      - artifacts/frozen/encoder.safetensors

  pretrain_mapping:
    cmd: python -m tasks.pretrain_mapping
    params: [preset, 'presets.${preset}.pretrain.mapping']
    deps:
      - artifacts/data/real.parquet
      - artifacts/frozen/synthesis.safetensors
      - artifacts/frozen/encoder.safetensors
      # code
      - tasks/paths.py
      - tasks/pinned.py
      - tasks/pretrain_mapping.py
      - tasks/resume.py
      - tasks/stage.py
      - fairage/core/device.py
      - fairage/core/errors.py
      - fairage/core/labels.py
      - fairage/core/settings.py
      - fairage/core/storage.py
      - fairage/core/tensors.py
      - fairage/data/faces.py
      - fairage/models/encoder.py
      - fairage/models/generator.py
      - fairage/models/layers.py
      - fairage/models/trunk.py
      - fairage/models/weights.py
      - fairage/pretrain/mapping.py
      - fairage/training/batches.py
      - fairage/training/checkpoint.py
      - fairage/training/loop.py
      - fairage/training/optimiser.py
    outs:
      - artifacts/frozen/generator.safetensors

  pretrain_classifier:
    foreach: [teacher, selector, judge]
    do:
      cmd: python -m tasks.pretrain_classifier ${item}
      params: [preset, backbone, 'presets.${preset}.pretrain.${item}']
      deps:
        - artifacts/data/real.parquet
        # code
        - tasks/paths.py
        - tasks/pinned.py
        - tasks/pretrain_classifier.py
        - tasks/resume.py
        - tasks/stage.py
        - fairage/core/device.py
        - fairage/core/errors.py
        - fairage/core/labels.py
        - fairage/core/settings.py
        - fairage/core/storage.py
        - fairage/core/tensors.py
        - fairage/data/faces.py
        - fairage/models/backbone.py
        - fairage/models/classifier.py
        - fairage/models/trunk.py
        - fairage/models/weights.py
        - fairage/pretrain/classifier.py
        - fairage/training/batches.py
        - fairage/training/checkpoint.py
        - fairage/training/loop.py
        - fairage/training/optimiser.py
      outs:
        - artifacts/frozen/${item}.safetensors
