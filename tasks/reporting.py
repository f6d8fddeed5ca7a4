"""The settings of the stages that present results."""

from dataclasses import dataclass, field

from fairage.core.settings import Settings
from fairage.fairness.limits import Limits
from tasks.stage import optional_section


@dataclass(frozen=True, kw_only=True)
class ReportSettings(Settings):
    show_faces: bool = True
    limits: Limits = field(default_factory=Limits)  # a run that breaks one fails, after its report


def report_settings() -> ReportSettings:
    return optional_section("report", ReportSettings) or ReportSettings()
