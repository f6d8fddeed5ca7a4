"""The commands, as Python functions. Bad input raises FairageError."""

from fairage.audit.run import audit
from fairage.audit.settings import AuditSettings
from fairage.audit.summary import Audit
from fairage.balance.run import Balanced, balance
from fairage.balance.settings import BalanceSettings
from fairage.core.errors import FairageError
from fairage.data.settings import IngestSettings
from fairage.fairness.limits import Limits
from fairage.outside.evaluate import Evaluation, evaluate
from fairage.outside.probe import Probe, probe
from fairage.outside.settings import PairsSettings, ProbeSettings
from fairage.photos.ager import Ager, Portrait
from fairage.photos.batch import AgedPhoto, age
from fairage.photos.reading import demo_face
from fairage.photos.settings import AgeSettings
from fairage.photos.writing import save_animation, save_picture
from fairage.profile.measure import Profile
from fairage.profile.run import profile
from fairage.profile.settings import ProfileSettings
from fairage.workspace.doctor import Finding, doctor
from fairage.workspace.init import Workspace, init

__all__ = [
    "AgeSettings",
    "AgedPhoto",
    "Ager",
    "Audit",
    "AuditSettings",
    "BalanceSettings",
    "Balanced",
    "Evaluation",
    "FairageError",
    "Finding",
    "IngestSettings",
    "Limits",
    "PairsSettings",
    "Portrait",
    "Probe",
    "ProbeSettings",
    "Profile",
    "ProfileSettings",
    "Workspace",
    "age",
    "audit",
    "balance",
    "demo_face",
    "doctor",
    "evaluate",
    "init",
    "probe",
    "profile",
    "save_animation",
    "save_picture",
]
