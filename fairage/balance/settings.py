"""The settings of `fairage balance`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fairage.balance.painter import PainterSettings
from fairage.core.settings import Settings
from fairage.models.backbone import HUB_REPOSITORY
from fairage.models.encoder import TrunkShape
from fairage.models.generator import GeneratorShape
from fairage.pretrain.autoencoder import AutoencoderSettings
from fairage.pretrain.classifier import ClassifierSettings
from fairage.profile.settings import Attribute, ProfileSettings
from fairage.training.schedule import Schedule


@dataclass(frozen=True, kw_only=True)
class BalanceSettings(Settings):
    by: tuple[Attribute | Literal["cluster"], ...] = ()  # race and gender, or clusters, if empty
    target: dict[Attribute, dict[str, float]] = field(default_factory=dict)  # as in a profile
    clusters: int | None = None
    models: Path | None = None  # a folder with a generator, its encoder and a teacher
    train: bool = False  # whether to train those on the data; otherwise they are the shipped ones
    steps: int = 7000  # of the generator's training; the teacher and the mapping take a third
    backbone: str = HUB_REPOSITORY
    seed: int = 0

    def __post_init__(self) -> None:
        ProfileSettings(target=self.target)
        self.require_positive("steps")
        self.require_not_negative("seed")
        if self.train and self.models:
            raise ValueError("either train models or name them, not both")
        if "cluster" in self.by and (len(self.by) > 1 or self.target):
            raise ValueError("cluster goes with no other attribute, and with no target")

    @property
    def training(self) -> PainterSettings:
        def schedule(share: float, batch_size: int, rate: float) -> Schedule:
            steps = max(round(share * self.steps), 1)
            return Schedule(steps=steps, batch_size=batch_size, learning_rate=rate, seed=self.seed)

        autoencoder = AutoencoderSettings(
            generator=GeneratorShape(
                channels=(128, 128, 128, 64, 32), style_dim=256, mapping_layers=3, conditional=True
            ),
            encoder=TrunkShape(
                widths=(32, 64, 128), depths=(1, 2, 2), stem_stride=2, head="pooled"
            ),
            perceptual_weight=0.5,
            adversarial_weight=0.15,
            code_noise=0.25,
            imagined_share=0.25,
            schedule=schedule(1, 16, 0.0015),
        )
        teacher = ClassifierSettings(architecture="resnet", schedule=schedule(1 / 3, 64, 0.001))
        return PainterSettings(
            autoencoder=autoencoder, mapping=schedule(1 / 3, 512, 0.002), teacher=teacher
        )
