"""The settings of the stages that present results."""

import re
from dataclasses import dataclass, field

from fairage.core.settings import Settings
from fairage.fairness.limits import Limits
from tasks.stage import optional_section

HEADLINE_METRICS = ("drift_to_white", "race_drift", "age_mae", "identity", "kid")


@dataclass(frozen=True, kw_only=True)
class RegistrySettings(Settings):
    name: str | None = None  # by default fairage-PRESET
    # Of a champion, on validation. Without one on age, a model that ages no one would win.
    limits: Limits = field(default_factory=lambda: Limits(age_error=6))

    def __post_init__(self) -> None:
        if self.name is not None and not re.fullmatch(r"[\w.-]+", self.name):
            raise ValueError("name must be of letters, digits, _, . and -")
        if self.limits.age_error is None or self.limits.models:
            raise ValueError("limits must have an age_error, and no models")


@dataclass(frozen=True, kw_only=True)
class ReportSettings(Settings):
    show_faces: bool = True
    limits: Limits = field(default_factory=Limits)  # a run that breaks one fails, after its report


def report_settings() -> ReportSettings:
    return optional_section("report", ReportSettings) or ReportSettings()


def registry_settings() -> RegistrySettings:
    return optional_section("registry", RegistrySettings) or RegistrySettings()


def markdown_text(text: str) -> str:
    """For Prefect's and MLflow's pages, where a group's name must not become a link."""
    return re.sub(r"[\\`*_~\[\]<>&|#:]", r"\\\g<0>", text)
