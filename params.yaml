# To use your own faces, set `preset` to `finetune` or `cpu`, and `source` to a folder, an archive
# or an s3:// prefix.
preset: demo
source: fairage/shipped/demo_faces.zip
more_sources: {} # further datasets or label tables, as name: path

# Stereotype audits of image generators, such as mine: {source: counts.csv}. See docs/audit.md.
audits: {}

# Several processes, hosts or a Dask cluster, such as {processes: 2}. See docs/clusters.md.
cluster: {}

# The ImageNet ResNet-18: a Hugging Face repository, or a folder with its model.safetensors.
backbone: timm/resnet18.a1_in1k

# Every arm gets the same frozen parts and training budget, and is compared with `baseline`.
arms:
  baseline: &baseline {data: real, race_weight: 0, carry_detail: false, overshoot: 0.06}
  fair: &fair
    data: balanced
    race_weight: 0.22
    carry_detail: true
    learn_blend: true
    guided: true
    form: rivals
    least_lead: 3.5
    preserve: &fair_preserve {gender: 0.05}
    equal_races: true
    keep_age_share: 0.1
    colour_gradient: 0.3
    overshoot: 0.08
    # A firm race loss makes aging less the easy way out, so the aging terms are raised with it.
    weights: &fair_weights
      {aging: 45, aging_absolute: 5, aging_classes: 0.1, pixel: 0.25, pixel_crop: 1, tone: 10,
       perceptual: 0.15, perceptual_crop: 0.9, w_norm: 0.001, brow: 20, realism: 0.08}

# A section per stage. docs/settings.md describes each key. Mappings are repeated as {<<: *name},
# level by level: `dvc exp run -S` silently drops a change to one that two keys share.
presets:
  demo:
    ingest:
      size: 64
      split: {validation: 0.1, test: 0.3, seed: 0} # nothing frozen is trained, so test can be large
    pretrain:
      autoencoder:
        synthesis_file: &generator
          file: fairage/shipped/generator.safetensors
          sha256: 67e8e9af93088b206508109fb0e6ea0ce8a9d9d2cd9669e57d70cc637c5329b3
        encoder_file: &encoder
          file: fairage/shipped/encoder.safetensors
          sha256: 8baef024d674d147eb318e728fee7320483b62fd38c6bf3d225bbb9f56c1fe58
      mapping: {<<: *generator}
      teacher: &teacher
        file: fairage/shipped/teacher.safetensors
        sha256: fb6221a19c31affd5260ffa58191fefd68a26c794329d27cc221f7e27209c357
      selector: &selector
        file: fairage/shipped/selector.safetensors
        sha256: fe29d83e5f88c74ecf43b1b07944a2b01c7ee8d081758f4e07ae563180423655
      judge: &judge
        file: fairage/shipped/judge.safetensors
        sha256: 99acd9d3935a5301342ec247c88b11ca0d46be659d5e97fa11909625b440c35a
    balance: {faces_per_cell: 10, truncation: 0.7, seed: 0}
    train:
      # SAM's weights, but for three. The perceptual ones are halved, as this distance is not
      # LPIPS. At SAM's aging weight, 5, any race loss took the age error above 6 years.
      weights: &weights {pixel: 0.25, pixel_crop: 1, perceptual: 0.05, perceptual_crop: 0.3,
                         identity: 0.1, w_norm: 0.005, aging: 12, cycle: 1}
      cycle_share: 0.25
      oldest_target: 90
      validation_faces: 32
      schedule: {steps: 80, batch_size: 12, learning_rate: 0.005, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 25}
    evaluate: {deepface: false, identity_people_per_group: 0}
    balance_study: # a small version of the preset of that name
      split:
        test: 25
        validation: 5
        skewed: {white: {male: 120, female: 140}, black: {male: 11, female: 7},
                 asian: {male: 30, female: 20}, indian: {male: 27, female: 3}}
      faces_per_cell: 100
      methods: [skewed, balanced_augmented, real_top_up, relabelled_augmented]
      shipped_models: true
      seeds: [0, 1]
      schedule: {steps: 80, batch_size: 32, learning_rate: 0.002, seed: 0}

  # Your faces, however few, and your own names for their groups.
  finetune:
    ingest: {size: 64, split: {validation: 0.15, test: 0.25, seed: 0}, own_races: true, find_people: true}
    pretrain:
      autoencoder: {synthesis_file: {<<: *generator}, encoder_file: {<<: *encoder}}
      mapping: {steps: 1500, batch_size: 512, learning_rate: 0.002, seed: 0}
      teacher: {start_from: {<<: *teacher}, schedule: {steps: 300, batch_size: 32, learning_rate: 0.0005, seed: 1}}
      selector: {start_from: {<<: *selector}, schedule: {steps: 300, batch_size: 32, learning_rate: 0.0005, seed: 2}}
      judge: {start_from: {<<: *judge}, schedule: {steps: 300, batch_size: 32, learning_rate: 0.0005, seed: 3}}
    balance: {faces_per_cell: 20, truncation: 0.7, seed: 0}
    train:
      weights: {<<: *weights}
      cycle_share: 0.25
      oldest_target: 90
      validation_faces: 40
      schedule: {steps: 400, batch_size: 16, learning_rate: 0.0015, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 50}
    evaluate: {deepface: true, identity_people_per_group: 15}

  cpu:
    ingest:
      size: 64
      split: {validation: 0.1, test: 0.1, seed: 0}
      find_people: true # or two photos of one person can fall on two sides of the split
    profile:
      target: {} # uniform; or such as {gender: {male: 0.49, female: 0.51}}
      limits: {} # such as {imbalance_ratio: {race: 5}}; a run that breaks one stops
    pretrain:
      autoencoder: &small_autoencoder
        generator: &small_generator {channels: [128, 128, 128, 64, 32], style_dim: 256, mapping_layers: 3, conditional: true}
        encoder: &small_encoder {widths: [32, 64, 128], depths: [1, 2, 2], stem_stride: 2, head: pooled}
        perceptual_weight: 0.5
        adversarial_weight: 0.1
        code_noise: 0.25
        schedule: {steps: 10000, batch_size: 16, learning_rate: 0.0015, seed: 0}
      mapping: {steps: 2500, batch_size: 512, learning_rate: 0.002, seed: 0}
      teacher:
        architecture: resnet
        schedule: {steps: 2500, batch_size: 64, learning_rate: 0.002, seed: 1}
        second: # two unlike networks are much harder to fool than one
          architecture: squeeze_excite
          schedule: {steps: 2500, batch_size: 64, learning_rate: 0.002, seed: 1}
      selector:
        architecture: plain
        schedule: {steps: 4500, batch_size: 64, learning_rate: 0.002, seed: 2}
      judge:
        architecture: convnext
        schedule: {steps: 2500, batch_size: 64, learning_rate: 0.001, seed: 3}
        second:
          architecture: plain
          schedule: {steps: 6000, batch_size: 64, learning_rate: 0.002, seed: 4}
    balance: {faces_per_cell: 200, truncation: 0.7, seed: 0}
    train:
      weights: {<<: *weights}
      cycle_share: 0.25
      oldest_target: 90 # the teacher has seen too few older faces to ask for them
      validation_faces: 256
      schedule: {steps: 400, batch_size: 16, learning_rate: 0.0015, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 120}
    evaluate: {deepface: true, identity_people_per_group: 15}

  # As `cpu`, but at 128 pixels, wider and longer. It needs a GPU.
  gpu:
    ingest: {size: 128, split: {validation: 0.1, test: 0.1, seed: 0}, find_people: true}
    pretrain:
      autoencoder:
        generator: {channels: [256, 256, 256, 128, 64, 32], style_dim: 256, mapping_layers: 3, conditional: true}
        encoder: {widths: [32, 64, 128, 256], depths: [1, 2, 2, 1], stem_stride: 2, head: pooled}
        perceptual_weight: 0.5
        adversarial_weight: 0.15
        code_noise: 0.25
        imagined_share: 0.5
        schedule: {steps: 15000, batch_size: 32, learning_rate: 0.0015, seed: 0}
      mapping: {steps: 2500, batch_size: 512, learning_rate: 0.002, seed: 0}
      teacher:
        architecture: resnet
        schedule: {steps: 3000, batch_size: 64, learning_rate: 0.002, seed: 1}
        second:
          architecture: squeeze_excite
          schedule: {steps: 3000, batch_size: 64, learning_rate: 0.002, seed: 1}
      selector:
        architecture: plain
        schedule: {steps: 6000, batch_size: 64, learning_rate: 0.002, seed: 2}
      judge:
        architecture: convnext
        schedule: {steps: 3000, batch_size: 64, learning_rate: 0.001, seed: 3}
        second:
          architecture: plain
          schedule: {steps: 6000, batch_size: 64, learning_rate: 0.002, seed: 4}
    balance: {faces_per_cell: 200, truncation: 0.7, seed: 0}
    train:
      weights: {<<: *weights}
      cycle_share: 0.25
      oldest_target: 90
      validation_faces: 256
      schedule: {steps: 1200, batch_size: 16, learning_rate: 0.0015, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 120}
    evaluate: {deepface: true, identity_people_per_group: 15}

  # The two models of `fairage age`, on UTKFace with FairFace under more_sources.
  shipped:
    ingest: {size: 64, split: {validation: 0.1, test: 0.1, seed: 0}, find_people: true}
    pretrain:
      autoencoder: {synthesis_file: {<<: *generator}, encoder_file: {<<: *encoder}}
      mapping: {<<: *generator}
      teacher: {<<: *teacher}
      selector: {<<: *selector}
      judge: {<<: *judge}
    balance: {faces_per_cell: 200, truncation: 0.7, seed: 0}
    train:
      weights: {<<: *weights}
      cycle_share: 0.25
      oldest_target: 100
      validation_faces: 256
      schedule: {steps: 1200, batch_size: 16, learning_rate: 0.0015, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 120}
    evaluate: {deepface: false, identity_people_per_group: 15}

  # The official checkpoints, on a GPU. docs/settings.md says where to get the files.
  official:
    ingest: {size: 256, frame: ffhq, split: {validation: 0.05, test: 0.05, seed: 0}, find_people: true}
    pretrain:
      autoencoder:
        official_generator: {file: pretrained/stylegan2-ffhq-config-f.pt}
        official_encoder: {file: pretrained/psp_ffhq_encode.pt}
      mapping: null
      teacher: {<<: *teacher}
      selector: {<<: *selector}
      judge: {<<: *judge}
    balance: {faces_per_cell: 0, truncation: 0.7, seed: 0} # this generator takes no labels
    train:
      files:
        arcface: {file: pretrained/model_ir_se50.pth}
        dex: {file: pretrained/dex_age_classifier.pth}
        alexnet: {file: pretrained/alexnet-owt-7be5be79.pth}
        lpips: {file: pretrained/alex.pth}
        start_from: null # {file: pretrained/sam_ffhq_aging.pt} fine-tunes it
      teachers: {age: [dex], race: [deepface]}
      weights: {pixel: 0.25, pixel_crop: 1, perceptual: 0.1, perceptual_crop: 0.6, identity: 0.1,
                w_norm: 0.005, aging: 5, cycle: 1}
      optimiser: ranger
      oldest_target: 100
      validation_faces: 256
      schedule: {steps: 60000, batch_size: 6, learning_rate: 0.0001, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 120}
    evaluate: {deepface: false, identity_people_per_group: 120} # here DeepFace is a teacher

  # What the race loss does, on UTKFace with the shipped frozen parts: uv run dvc repro study
  study:
    ingest: {size: 64, split: {validation: 0.1, test: 0.1, seed: 0}, find_people: true}
    pretrain:
      autoencoder: {synthesis_file: {<<: *generator}, encoder_file: {<<: *encoder}}
      mapping: {<<: *generator}
      teacher: {<<: *teacher}
      selector: {<<: *selector}
      judge: {<<: *judge}
    balance: {faces_per_cell: 200, truncation: 0.7, seed: 0}
    train:
      weights: {<<: *weights}
      cycle_share: 0.25
      oldest_target: 90
      validation_faces: 40
      schedule: {steps: 400, batch_size: 16, learning_rate: 0.0015, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 120}
    evaluate: {deepface: false, identity_people_per_group: 15} # DeepFace would take days on a CPU
    study:
      seeds: [0, 1, 2]
      arms:
        baseline: {<<: *baseline}
        race_loss: &race_loss {<<: *baseline, form: rivals, least_lead: 2.5, race_weight: 0.012}
        balanced: {<<: *baseline, data: balanced, equal_races: true}
        both: {<<: *race_loss, data: balanced, equal_races: true}
        fair: {<<: *fair, preserve: {<<: *fair_preserve}, weights: {<<: *fair_weights}}
        fair_no_race_loss:
          {<<: *fair, preserve: {<<: *fair_preserve}, weights: {<<: *fair_weights}, race_weight: 0}
        fine_tuned: {<<: *race_loss}
        race_and_gender: {<<: *race_loss, preserve: {gender: 0.02}}
      fine_tune: {fine_tuned: baseline}
      sweep:
        published: [0.1, 1, 15]
        rivals: [0.15]

  # Whether synthetic faces make a classifier fairer, on UTKFace: uv run dvc repro balance_study
  balance_study:
    ingest: {size: 64, split: {validation: 0.1, test: 0.1, seed: 0}, find_people: true}
    pretrain:
      autoencoder: {synthesis_file: {<<: *generator}, encoder_file: {<<: *encoder}}
      mapping: {<<: *generator}
      teacher: {<<: *teacher}
      selector: {<<: *selector}
      judge: {<<: *judge}
    balance: {faces_per_cell: 200, truncation: 0.7, seed: 0}
    train:
      weights: {<<: *weights}
      cycle_share: 0.25
      oldest_target: 100
      validation_faces: 256
      schedule: {steps: 1200, batch_size: 16, learning_rate: 0.0015, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 120}
    evaluate: {deepface: false, identity_people_per_group: 15}
    balance_study:
      target: gender # or race, or age_band
      split:
        test: 300
        validation: 100
        skewed: {white: {male: 1243, female: 1439}, black: {male: 112, female: 68},
                 asian: {male: 397, female: 216}, indian: {male: 271, female: 31},
                 other: {male: 225, female: 185}}
      faces_per_cell: 1260
      seeds: [0, 1, 2, 3, 4]
      schedule: {steps: 700, batch_size: 64, learning_rate: 0.002, seed: 0}
      models:
        skewed:
          autoencoder: &study_autoencoder
            <<: *small_autoencoder
            generator: {<<: *small_generator}
            encoder: {<<: *small_encoder}
            adversarial_weight: 0.15
            imagined_share: 0.25
            schedule: {steps: 5500, batch_size: 16, learning_rate: 0.0015, seed: 0}
          mapping: {steps: 2000, batch_size: 512, learning_rate: 0.002, seed: 0}
          teacher:
            architecture: resnet
            schedule: {steps: 1000, batch_size: 64, learning_rate: 0.001, seed: 1}
          gan: {steps: 600, batch_size: 16, learning_rate: 0.001, seed: 0}
          vae: {steps: 2000, batch_size: 32, learning_rate: 0.002, seed: 0}
        whole:
          autoencoder:
            <<: *study_autoencoder
            generator: {<<: *small_generator}
            encoder: {<<: *small_encoder}
            schedule: {steps: 7000, batch_size: 16, learning_rate: 0.0015, seed: 0}
          mapping: {steps: 2000, batch_size: 512, learning_rate: 0.002, seed: 0}
          teacher:
            architecture: resnet
            schedule: {steps: 2500, batch_size: 64, learning_rate: 0.001, seed: 1}
          gan: {steps: 600, batch_size: 16, learning_rate: 0.001, seed: 0}
          vae: {steps: 2000, batch_size: 32, learning_rate: 0.002, seed: 0}
