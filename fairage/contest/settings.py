"""The settings of the balancing study."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from fairage.balance.painter import PainterSettings
from fairage.contest.network import Target
from fairage.contest.split import ContestSplit
from fairage.core.settings import Settings
from fairage.training.schedule import Schedule

RealMethod = Literal[
    "skewed",
    "duplication",
    "db_vae",
    "balanced_augmented",
    "group_dro",
    "steered",
    "levelled",
    "real_top_up",
    "whole_split",
]
SyntheticMethod = Literal[
    "vae",
    "gan",
    "stylegan",
    "relabelled",
    "relabelled_augmented",
    "relabelled_steered",
    "relabelled_levelled",
]
Seen = Literal["skewed", "whole"]  # the faces that generators and teachers are trained on
SHIPPED_MODELS = "shipped"


@dataclass(frozen=True, kw_only=True)
class ModelSettings(PainterSettings):
    gan: Schedule
    vae: Schedule


@dataclass(frozen=True)
class Arm:
    method: str
    models: str = ""  # of a synthetic method: a `Seen`, or SHIPPED_MODELS

    @property
    def name(self) -> str:
        return f"{self.method}@{self.models}" if self.models else self.method


@dataclass(frozen=True, kw_only=True)
class ContestSettings(Settings):
    split: ContestSplit
    faces_per_cell: int  # that real or synthetic faces top a cell up to
    seeds: tuple[int, ...]
    schedule: Schedule  # of every classifier; its own seed is that of the synthetic faces
    target: Target = "gender"
    methods: tuple[RealMethod | SyntheticMethod, ...] = (
        *get_args(RealMethod),
        *get_args(SyntheticMethod),
    )
    models: dict[Seen, ModelSettings] = field(default_factory=dict)
    shipped_models: bool = False  # whether these draw too; no one whom they saw is then tested

    def __post_init__(self) -> None:
        self.require_positive("faces_per_cell")
        self.require_seeds(self.seeds)
        if "skewed" not in self.methods:
            raise ValueError("methods must include skewed, with which the others are compared")

    def arms(self) -> list[Arm]:
        """The shipped models hold no VAE and no GAN."""
        arms = [Arm(method) for method in get_args(RealMethod) if method in self.methods]
        for models in (*self.models, *[SHIPPED_MODELS] * self.shipped_models):
            absent = ("vae", "gan") if models == SHIPPED_MODELS else ()
            methods = (
                m for m in get_args(SyntheticMethod) if m in self.methods and m not in absent
            )
            arms += [Arm(method, models) for method in methods]
        return arms
