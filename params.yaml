# To use your own faces, set these two lines to `cpu` and to a folder, an archive or an s3:// prefix.
preset: demo
source: fairage/shipped/demo_faces.zip
more_sources: {} # further datasets or label tables, as name: path

# The ImageNet ResNet-18: a Hugging Face repository, or a folder with its model.safetensors.
backbone: timm/resnet18.a1_in1k

# Every arm gets the same frozen parts and training budget, and is compared with `baseline`.
arms:
  baseline: {data: real, race_weight: 0, carry_detail: false}
  fair: {data: balanced, race_weight: 0.1, carry_detail: true}

# A section per stage. docs/settings.md describes each key.
presets:
  demo:
    ingest:
      size: 64
      split: {validation: 0.1, test: 0.3, seed: 0} # nothing frozen is trained, so test can be large
    pretrain:
      autoencoder:
        synthesis_file:
          file: fairage/shipped/generator.safetensors
          sha256: 67e8e9af93088b206508109fb0e6ea0ce8a9d9d2cd9669e57d70cc637c5329b3
        encoder_file:
          file: fairage/shipped/encoder.safetensors
          sha256: 8baef024d674d147eb318e728fee7320483b62fd38c6bf3d225bbb9f56c1fe58
      mapping:
        file: fairage/shipped/generator.safetensors
        sha256: 67e8e9af93088b206508109fb0e6ea0ce8a9d9d2cd9669e57d70cc637c5329b3
      teacher:
        file: fairage/shipped/teacher.safetensors
        sha256: d3f3e79961ee2ab752139118aa38c7e8a3eb65b5438cf5424df7cd3d5a287b50
      selector:
        file: fairage/shipped/selector.safetensors
        sha256: b9d18f30a856c7c2b5ae7548c08f4a2ab68dd90ee494d3fe9f2993e78d5f21cb
      judge:
        file: fairage/shipped/judge.safetensors
        sha256: fe8bfbf4838f7d64a7fbf99dd5c4a9681030a6bab4d0d6b6d32e6c56e5e4a0a3
    balance: {faces_per_cell: 10, truncation: 0.7, seed: 0}
    train:
      weights: {pixel: 0.25, pixel_crop: 1, perceptual: 0.05, perceptual_crop: 0.3, identity: 0.1,
                w_norm: 0.001, aging: 20, cycle: 1}
      oldest_target: 90
      validation_faces: 32
      schedule: {steps: 160, batch_size: 8, learning_rate: 0.0015, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 25}
    evaluate: {deepface: false, identity_people_per_group: 0}

  cpu:
    ingest:
      size: 64
      split: {validation: 0.1, test: 0.1, seed: 0}
      find_people: true # or two photos of one person can fall on two sides of the split
    profile:
      target: {} # uniform; or such as {gender: {male: 0.49, female: 0.51}}
      limits: {} # such as {imbalance_ratio: {race: 5}}; a run that breaks one stops
    pretrain:
      autoencoder:
        generator: {channels: [128, 128, 128, 64, 32], style_dim: 256, mapping_layers: 3, conditional: true}
        encoder: {widths: [32, 64, 128], depths: [1, 2, 2], stem_stride: 2, head: pooled}
        perceptual_weight: 0.5
        adversarial_weight: 0.1
        code_noise: 0.25
        schedule: {steps: 15000, batch_size: 16, learning_rate: 0.0015, seed: 0}
      mapping: {steps: 2500, batch_size: 512, learning_rate: 0.002, seed: 0}
      teacher:
        architecture: resnet
        schedule: {steps: 1500, batch_size: 64, learning_rate: 0.002, seed: 1}
      selector:
        architecture: squeeze_excite
        schedule: {steps: 1800, batch_size: 64, learning_rate: 0.002, seed: 2}
      judge:
        architecture: plain
        schedule: {steps: 3500, batch_size: 64, learning_rate: 0.002, seed: 3}
    balance: {faces_per_cell: 200, truncation: 0.7, seed: 0}
    train:
      # SAM's weights, but for four. The perceptual ones are halved, as this distance is not
      # LPIPS. At SAM's aging weight, 5, the fair arm aged too little; w_norm is eased with it.
      weights: {pixel: 0.25, pixel_crop: 1, perceptual: 0.05, perceptual_crop: 0.3, identity: 0.1,
                w_norm: 0.001, aging: 20, cycle: 1}
      oldest_target: 90 # the teacher has seen too few older faces to ask for them
      validation_faces: 256
      schedule: {steps: 1000, batch_size: 16, learning_rate: 0.001, seed: 0}
    lifespan: {ages: [5, 25, 45, 65, 80], people_per_group: 120}
    evaluate: {deepface: true, identity_people_per_group: 15}
