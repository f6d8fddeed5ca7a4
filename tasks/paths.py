"""Where the stages meet, relative to the workspace. dvc.yaml names the same paths."""

from pathlib import Path

# A flow run with settings of its own has a workspace of its own, whose `tasks` links to this one's.
HOME = Path(__file__).resolve().parent.parent
ARTIFACTS = Path("artifacts")
REPORTS = Path("reports")
CHECKPOINTS = Path(".checkpoints")

CHECKED = ARTIFACTS / "checked.json"
SECTIONS = ARTIFACTS / "sections"
TAUGHT = SECTIONS / "taught.json"
WATCHED = ARTIFACTS / "sources"
FACE_CACHE = ARTIFACTS / ".fairage-faces"
WITHIN_LIMITS = ARTIFACTS / "within_limits.json"
MANIFEST = ARTIFACTS / "data/manifest.parquet"
REJECTED = ARTIFACTS / "data/rejected.csv"
PROFILE = ARTIFACTS / "profile"
BALANCE = ARTIFACTS / "balance/cells.parquet"
JUDGED_SOURCES = ARTIFACTS / "judged_sources.parquet"
KID_REFERENCE = ARTIFACTS / "kid_reference.parquet"
RESULTS = ARTIFACTS / "fairness"
FAIRNESS = RESULTS / "groups.parquet"
STUDY_RUNS = ARTIFACTS / "study/runs"
STUDY = ARTIFACTS / "study/results"
CONTEST_RUNS = ARTIFACTS / "balance_study/runs"
CONTEST = ARTIFACTS / "balance_study/results"
RECORDED = ARTIFACTS / "recorded.json"  # the last MLflow run; no output, as ids must not be cached
REPORT = REPORTS / "report.html"
METRICS = REPORTS / "metrics.json"


def store(name: str) -> Path:
    """`real` is what ingest read; `balanced` adds the synthetic faces."""
    return ARTIFACTS / f"data/{name}.parquet"


def frozen(part: str) -> Path:
    return ARTIFACTS / f"frozen/{part}.safetensors"


def age_encoder(arm: str) -> Path:
    return ARTIFACTS / f"train/{arm}.safetensors"


def aged(arm: str) -> Path:
    return ARTIFACTS / f"lifespan/{arm}/aged.parquet"


def strips(arm: str) -> Path:
    return ARTIFACTS / f"lifespan/{arm}/strips.png"


def evaluation(arm: str) -> Path:
    return ARTIFACTS / f"evaluate/{arm}/faces.parquet"


def study_run(arm: str, seed: int, suffix: str) -> Path:
    return STUDY_RUNS / f"{arm}-{seed}.{suffix}"


def audit(name: str) -> Path:
    return Path("audits") / name
