preset: demo
source: fairage/shipped/demo_faces.zip
backbone: timm/resnet18.a1_in1k
presets:
  cpu:
    ingest:
      size: 64
      split: {validation: 0.1, test: 0.1, seed: 0}
    pretrain:
      autoencoder:
        generator: {channels: [128, 128, 128, 64, 32], style_dim: 256, mapping_layers: 3, conditional: true}
        encoder: {widths: [32, 64, 128], depths: [1, 2, 2], stem_stride: 2, head: pooled}
        perceptual_weight: 0.5
        adversarial_weight: 0.1
        code_noise: 0.25
        schedule: {steps: 15000, batch_size: 16, learning_rate: 0.0015, seed: 0}
      mapping: {steps: 4000, batch_size: 512, learning_rate: 0.002, seed: 0}
      teacher:
        architecture: resnet
        schedule: {steps: 1500, batch_size: 64, learning_rate: 0.002, seed: 1}
      selector:
        architecture: squeeze_excite
        schedule: {steps: 1800, batch_size: 64, learning_rate: 0.002, seed: 2}
      judge:
        architecture: plain
        schedule: {steps: 3500, batch_size: 64, learning_rate: 0.002, seed: 3}
