"""Stage: train one arm's age encoder."""

from fairage.train.settings import ArmSettings
from tasks import paths
from tasks.arm import TrainSection, train_and_save
from tasks.stage import in_preset, run, setting
from tasks.torchrun import on_ranks


def main(name: str) -> None:
    arm = setting(f"arms.{name}", ArmSettings)
    section = setting(in_preset("train"), TrainSection)
    on_ranks(lambda: train_and_save(arm, section, paths.age_encoder(name)))


if __name__ == "__main__":
    run(main)
