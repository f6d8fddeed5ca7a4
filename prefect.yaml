# The flows as deployments. `fairage serve` runs them itself, and `prefect deploy --all` gives them
# to work pools. Whatever may have to train is on the pool `gpu`.
name: fairage

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}" # every worker must see the workspace at this path

definitions:
  cpu: &cpu
    concurrency_limit: 1
    work_pool: {name: cpu, job_variables: &quiet {env: {DO_NOT_TRACK: "1"}}}
  gpu: &gpu
    concurrency_limit: 1
    work_pool: {name: gpu, job_variables: *quiet}

deployments:
  - <<: *gpu
    name: pipeline
    entrypoint: flows/pipeline.py:pipeline
    schedules: [{cron: "0 3 * * *", timezone: UTC}]
  - {<<: *cpu, name: profile, entrypoint: "flows/parts.py:profile"}
  - {<<: *gpu, name: balance, entrypoint: "flows/parts.py:balance"}
  - {<<: *gpu, name: train, entrypoint: "flows/parts.py:train"}
  - {<<: *gpu, name: evaluate, entrypoint: "flows/parts.py:evaluate"}
  - {<<: *cpu, name: audit, entrypoint: "flows/audit.py:audit"}
  - {<<: *gpu, name: sweep, entrypoint: "flows/sweep.py:sweep"}
