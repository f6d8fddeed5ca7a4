"""Stage: train one arm's age encoder."""

from fairage.data.faces import Faces
from fairage.models.backbone import frozen_backbone
from fairage.models.classifier import Classifier
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.weights import load_model, save_model
from fairage.train.recipe import ArmSettings, FrozenParts, TrainSettings, train_arm
from tasks import paths
from tasks.resume import checkpoint_for
from tasks.stage import in_preset, run, setting


def main(name: str) -> None:
    arm = setting(f"arms.{name}", ArmSettings)
    settings = setting(in_preset("train"), TrainSettings)
    backbone = setting("backbone", str)
    store = paths.store(arm.data)
    files = {part: paths.frozen(part) for part in ("synthesis", "encoder", "teacher", "selector")}
    parts = FrozenParts(
        load_model(files["synthesis"], Generator),
        load_model(files["encoder"], Encoder),
        load_model(files["teacher"], Classifier),
        load_model(files["selector"], Classifier),
        frozen_backbone(backbone),
    )
    with checkpoint_for(name, (settings, arm, backbone), [store, *files.values()]) as checkpoint:
        sam, curves = train_arm(Faces.load(store), parts, settings, arm, checkpoint)
        save_model(
            paths.age_encoder(name), sam.encoder, carry_detail=arm.carry_detail, curves=curves
        )


if __name__ == "__main__":
    run(main)
