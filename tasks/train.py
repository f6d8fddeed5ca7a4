"""Stage: train one arm's age encoder."""

from fairage.train.settings import ArmSettings
from tasks import paths
from tasks.arm import TrainSection, train_and_save
from tasks.stage import in_preset, run, setting


def main(name: str) -> None:
    arm = setting(f"arms.{name}", ArmSettings)
    train_and_save(arm, setting(in_preset("train"), TrainSection), paths.age_encoder(name))


if __name__ == "__main__":
    run(main)
