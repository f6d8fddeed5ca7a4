# The only DAG. Each stage lists the code that it imports; a test keeps the lists true.
vars:
  - more_sources: {} # params.yaml may add to these
  - audits: {}

stages:
  check:
    cmd: python -m tasks.check
    params: [preset, backbone, arms, 'presets.${preset}']
    deps: [
      fairage/template,
      # code
      tasks/arm.py, tasks/check.py, tasks/cluster.py, tasks/paths.py, tasks/pinned.py,
      tasks/reporting.py, tasks/resume.py, tasks/stage.py, fairage/balance, fairage/contest,
      fairage/core, fairage/data, fairage/evaluate, fairage/fairness, fairage/lifespan/aging.py,
      fairage/models, fairage/pretrain, fairage/profile, fairage/study/settings.py, fairage/train,
      fairage/training, fairage/workspace/template.py,
    ]
    outs:
      - artifacts/checked.json
      - artifacts/sections/balance_study.json
      - artifacts/sections/profile.json
      - artifacts/sections/report.json
      - artifacts/sections/study.json
      - artifacts/sections/taught.json
      - artifacts/sources/_none.json

  watch:
    foreach: ${more_sources}
    do:
      cmd: python -m tasks.watch ${key}
      deps: [
        '${item}',
        # code
        tasks/paths.py, tasks/stage.py, tasks/watch.py, fairage/core, fairage/workspace/template.py,
      ]
      outs:
        - artifacts/sources/${key}.json

  ingest:
    cmd: python -m tasks.ingest ${more_sources}
    params: [preset, source, 'presets.${preset}.ingest']
    deps: [
      artifacts/checked.json, '${source}', artifacts/sources, fairage/shipped/aligner.safetensors,
      fairage/shipped/teacher.safetensors,
      # code
      tasks/cluster.py, tasks/ingest.py, tasks/paths.py, tasks/stage.py, fairage/core, fairage/data,
      fairage/models, fairage/workspace/template.py,
    ]
    outs:
      - artifacts/data/real.parquet
      - artifacts/data/rejected.csv
      - artifacts/data/rejected.parquet
      # Kept between runs: it is how old images hold their split when new ones arrive.
      - artifacts/data/manifest.parquet: {persist: true}

  profile:
    cmd: python -m tasks.profile
    deps: [
      artifacts/data/manifest.parquet, artifacts/data/real.parquet, artifacts/data/rejected.parquet,
      artifacts/sections/profile.json, fairage/shipped/aligner.safetensors,
      fairage/shipped/teacher.safetensors, fairage/shipped/teacher_confusion.json,
      # code
      tasks/paths.py, tasks/profile.py, tasks/stage.py, fairage/core, fairage/data, fairage/models,
      fairage/page, fairage/profile, fairage/workspace/template.py,
    ]
    outs:
      - artifacts/profile
      - artifacts/within_limits.json

  pretrain_autoencoder:
    cmd: python -m tasks.pretrain_autoencoder
    params: [preset, backbone, 'presets.${preset}.pretrain.autoencoder']
    deps: [
      artifacts/data/real.parquet, artifacts/within_limits.json,
      # code
      tasks/cluster.py, tasks/make_autoencoder.py, tasks/paths.py, tasks/pinned.py,
      tasks/pretrain_autoencoder.py, tasks/resume.py, tasks/stage.py, tasks/torchrun.py,
      fairage/core, fairage/data/faces.py, fairage/models, fairage/pretrain/adversary.py,
      fairage/pretrain/autoencoder.py, fairage/training, fairage/workspace/template.py,
    ]
    outs:
      - artifacts/frozen/synthesis.safetensors
      - artifacts/frozen/encoder.safetensors

  pretrain_mapping:
    cmd: python -m tasks.pretrain_mapping
    params: [preset, 'presets.${preset}.pretrain.mapping']
    deps: [
      artifacts/data/real.parquet, artifacts/frozen/synthesis.safetensors,
      artifacts/frozen/encoder.safetensors, artifacts/frozen/teacher.safetensors,
      # code
      tasks/make_mapping.py, tasks/paths.py, tasks/pinned.py, tasks/pretrain_mapping.py,
      tasks/resume.py, tasks/stage.py, fairage/core, fairage/data/faces.py, fairage/models,
      fairage/pretrain/mapping.py, fairage/training, fairage/workspace/template.py,
    ]
    outs:
      - artifacts/frozen/generator.safetensors

  pretrain_classifier:
    foreach: [teacher, selector, judge]
    do:
      cmd: python -m tasks.pretrain_classifier ${item}
      params: [preset, backbone, 'presets.${preset}.pretrain.${item}']
      deps: [
        artifacts/data/real.parquet, artifacts/within_limits.json,
        # code
        tasks/cluster.py, tasks/make_classifier.py, tasks/paths.py, tasks/pinned.py,
        tasks/pretrain_classifier.py, tasks/resume.py, tasks/stage.py, tasks/torchrun.py,
        fairage/core, fairage/data, fairage/models, fairage/pretrain/classifier.py,
        fairage/training, fairage/workspace/template.py,
      ]
      outs:
        - artifacts/frozen/${item}.safetensors

  balance:
    cmd: python -m tasks.balance
    params: [preset, 'presets.${preset}.balance']
    deps: [
      artifacts/data/real.parquet, artifacts/frozen/generator.safetensors,
      artifacts/frozen/teacher.safetensors,
      # code
      tasks/balance.py, tasks/paths.py, tasks/stage.py, fairage/balance, fairage/core,
      fairage/data/copies.py, fairage/data/faces.py, fairage/models, fairage/profile/counts.py,
      fairage/training/augment.py, fairage/training/batches.py, fairage/workspace/template.py,
    ]
    outs:
      - artifacts/data/balanced.parquet
      - artifacts/balance

  train:
    foreach: ${arms}
    do:
      cmd: python -m tasks.train ${key}
      params: [preset, backbone, 'presets.${preset}.train', 'arms.${key}']
      deps: [
        'artifacts/data/${item.data}.parquet', artifacts/frozen/synthesis.safetensors,
        artifacts/frozen/encoder.safetensors, artifacts/frozen/teacher.safetensors,
        artifacts/frozen/selector.safetensors,
        # code
        tasks/arm.py, tasks/cluster.py, tasks/paths.py, tasks/pinned.py, tasks/resume.py,
        tasks/stage.py, tasks/torchrun.py, tasks/train.py, fairage/core, fairage/data/faces.py,
        fairage/models, fairage/train, fairage/training, fairage/workspace/template.py,
      ]
      outs:
        - artifacts/train/${key}.safetensors

  lifespan:
    foreach: ${arms}
    do:
      cmd: python -m tasks.lifespan ${key}
      params: [preset, 'presets.${preset}.lifespan']
      deps: [
        artifacts/data/real.parquet, artifacts/frozen/synthesis.safetensors,
        artifacts/frozen/encoder.safetensors, artifacts/frozen/teacher.safetensors,
        'artifacts/train/${key}.safetensors',
        # code
        tasks/lifespan.py, tasks/paths.py, tasks/stage.py, fairage/core, fairage/data/faces.py,
        fairage/lifespan/aging.py, fairage/lifespan/strips.py, fairage/models,
        fairage/workspace/template.py,
      ]
      outs:
        - artifacts/lifespan/${key}

  judge_sources:
    cmd: python -m tasks.judge_sources
    params: [preset, 'presets.${preset}.evaluate.deepface']
    deps: [
      artifacts/data/real.parquet, artifacts/frozen/synthesis.safetensors,
      artifacts/frozen/encoder.safetensors, artifacts/frozen/teacher.safetensors,
      artifacts/frozen/selector.safetensors, artifacts/frozen/judge.safetensors,
      # code
      tasks/cluster.py, tasks/judge_sources.py, tasks/judging.py, tasks/paths.py, tasks/stage.py,
      fairage/core, fairage/data, fairage/evaluate, fairage/fairness/metrics.py, fairage/models,
      fairage/profile/skin_tone.py, fairage/workspace/template.py,
    ]
    outs:
      - artifacts/judged_sources.parquet
      - artifacts/kid_reference.parquet

  evaluate:
    foreach: ${arms}
    do:
      cmd: python -m tasks.evaluate ${key}
      params: [preset, 'presets.${preset}.evaluate']
      deps: [
        artifacts/data/real.parquet, artifacts/frozen/judge.safetensors,
        artifacts/judged_sources.parquet, artifacts/kid_reference.parquet,
        'artifacts/lifespan/${key}',
        # code
        tasks/cluster.py, tasks/evaluate.py, tasks/judging.py, tasks/paths.py, tasks/stage.py,
        fairage/core, fairage/data, fairage/evaluate, fairage/fairness/metrics.py, fairage/models,
        fairage/profile/skin_tone.py, fairage/workspace/template.py,
      ]
      outs:
        - artifacts/evaluate/${key}

  # These two do nothing unless the preset has a `study` section.
  study_runs:
    cmd: python -m tasks.study_runs
    params: [preset, backbone, 'presets.${preset}.train', 'presets.${preset}.lifespan', 'presets.${preset}.evaluate']
    deps: [
      artifacts/sections/study.json, artifacts/data/real.parquet, artifacts/data/balanced.parquet,
      artifacts/frozen, artifacts/judged_sources.parquet, artifacts/kid_reference.parquet,
      # code
      tasks/arm.py, tasks/cluster.py, tasks/evaluate.py, tasks/judging.py, tasks/lifespan.py,
      tasks/paths.py, tasks/pinned.py, tasks/pool.py, tasks/resume.py, tasks/stage.py,
      tasks/study_pool.py, tasks/study_runs.py, fairage/core, fairage/data, fairage/evaluate,
      fairage/fairness/metrics.py, fairage/lifespan/aging.py, fairage/lifespan/strips.py,
      fairage/models, fairage/profile/skin_tone.py, fairage/study/settings.py, fairage/train,
      fairage/training, fairage/workspace/template.py,
    ]
    outs:
      # Kept between runs, so that a study goes on from the arm and seed at which it stopped.
      - artifacts/study/runs: {persist: true}

  study:
    cmd: python -m tasks.study
    deps: [
      artifacts/sections/study.json, artifacts/study/runs, artifacts/data/real.parquet,
      artifacts/frozen, artifacts/judged_sources.parquet,
      # code
      tasks/cluster.py, tasks/judging.py, tasks/paths.py, tasks/provenance.py, tasks/stage.py,
      tasks/study.py, tasks/study_results.py, tasks/tracking.py, fairage/balance/draw.py,
      fairage/core, fairage/data, fairage/evaluate, fairage/fairness, fairage/models,
      fairage/profile/counts.py, fairage/profile/skin_tone.py, fairage/study, fairage/train,
      fairage/training, fairage/workspace/template.py,
    ]
    outs:
      - artifacts/study/results

  balance_study:
    cmd: python -m tasks.balance_study
    params: [backbone]
    deps: [
      artifacts/sections/balance_study.json, artifacts/data/real.parquet,
      artifacts/within_limits.json, artifacts/frozen/judge.safetensors,
      fairage/shipped/generator.safetensors, fairage/shipped/encoder.safetensors,
      fairage/shipped/teacher.safetensors,
      # code
      tasks/balance_study.py, tasks/cluster.py, tasks/contest_results.py, tasks/contest_runs.py,
      tasks/judging.py, tasks/paths.py, tasks/pool.py, tasks/provenance.py, tasks/resume.py,
      tasks/stage.py, tasks/tracking.py, fairage/balance, fairage/contest, fairage/core,
      fairage/data, fairage/evaluate, fairage/fairness, fairage/models, fairage/page,
      fairage/pretrain, fairage/profile, fairage/training, fairage/workspace/template.py,
    ]
    outs:
      - artifacts/balance_study/results
      # Kept between runs, so that the study goes on from the arm at which it stopped.
      - artifacts/balance_study/runs: {persist: true}

  fairness:
    cmd: python -m tasks.fairness
    params: [arms]
    deps: [
      artifacts/judged_sources.parquet, artifacts/evaluate, artifacts/sections/taught.json,
      # code
      tasks/fairness.py, tasks/paths.py, tasks/stage.py, fairage/core, fairage/data/faces.py,
      fairage/data/vocabulary.py, fairage/fairness, fairage/profile/counts.py,
      fairage/workspace/template.py,
    ]
    outs:
      - artifacts/fairness
      - reports/metrics.json

  report:
    cmd: python -m tasks.report
    params: [preset, source, backbone, arms, 'presets.${preset}']
    deps: [
      artifacts/data/real.parquet, artifacts/data/rejected.csv, artifacts/profile,
      artifacts/balance_study/results, artifacts/balance,
      artifacts/train, artifacts/lifespan, artifacts/evaluate, artifacts/fairness,
      # code
      tasks/paths.py, tasks/provenance.py, tasks/report.py, tasks/reporting.py, tasks/stage.py,
      fairage/contest, fairage/core, fairage/data/faces.py, fairage/data/vocabulary.py,
      fairage/evaluate/kid.py, fairage/fairness, fairage/lifespan/strips.py, fairage/page,
      fairage/profile, fairage/report, fairage/workspace/template.py,
    ]
    outs:
      - reports/report.html
      - reports/plots
      - reports/losses.csv

  record:
    cmd: python -m tasks.record
    params: [preset, source, backbone, arms, 'presets.${preset}']
    deps: [
      artifacts/data/manifest.parquet, artifacts/frozen, artifacts/train, artifacts/lifespan,
      artifacts/fairness, reports, artifacts/data/real.parquet, tasks/served.py,
      # code
      tasks/champion.py, tasks/paths.py, tasks/provenance.py, tasks/record.py, tasks/registry.py,
      tasks/reporting.py, tasks/stage.py, tasks/tracking.py, fairage/core, fairage/data,
      fairage/evaluate, fairage/fairness, fairage/lifespan/aging.py, fairage/models,
      fairage/profile/counts.py, fairage/profile/skin_tone.py, fairage/workspace/template.py,
    ]

  audit:
    foreach: ${audits}
    do:
      cmd: python -m tasks.audit ${key}
      params: ['audits.${key}']
      deps: [
        '${item.source}', fairage/shipped/judge.safetensors,
        # code
        tasks/audit.py, tasks/paths.py, tasks/stage.py, fairage/audit, fairage/core, fairage/data,
        fairage/evaluate/deepface_judge.py, fairage/evaluate/judges.py,
        fairage/fairness/shipped_error.py, fairage/models, fairage/page,
        fairage/workspace/template.py,
      ]
      # Its optional tables cannot be named under deps, and a rerun judges only new images.
      always_changed: true
      outs:
        # Never deleted or restored, as the user corrects labels.csv in it.
        - audits/${key}: {persist: true, cache: false}

metrics:
  - reports/metrics.json

plots:
  - Training loss:
      x: step
      y:
        reports/losses.csv: [baseline, fair]
  - reports/plots
  - artifacts/profile/counts.png
  - artifacts/profile/race_by_age.png
