"""Seeded random files in the formats of the outside models. They prove plumbing, never quality."""

from dataclasses import replace

import torch

from fairage.models.encoder import Encoder, EncoderShape, TrunkShape
from fairage.models.generator import Generator, GeneratorShape
from fairage.models.loss_networks import ArcFace, Dex, Lpips

DEEPFACE_CLASSES = {
    "race_model_single_batch": 6,
    "gender_model_weights": 2,
    "age_model_weights": 101,
}
TRUNK = TrunkShape(widths=(8, 16, 24), depths=(1, 2, 1), stem_stride=1, head="pyramid")
GENERATOR = GeneratorShape(channels=(8,) * 6, style_dim=16, mapping_layers=2, conditional=False)
ENCODER = EncoderShape(trunk=TRUNK, size=64, rows=GENERATOR.rows, style_dim=16)


def write_deepface(folder, names=DEEPFACE_CLASSES):
    from deepface.models.demography.pytorch.Emotion import EmotionModel
    from deepface.models.demography.pytorch.TorchDemography import VggFaceClassifier

    torch.manual_seed(0)
    network, emotion = VggFaceClassifier(2), EmotionModel()
    for layer in (*network.modules(), *emotion.modules()):
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight)
    torch.save(emotion.state_dict(), folder / "facial_expression_model_weights.pth")
    for name in names:
        network.predictions = torch.nn.Conv2d(4096, DEEPFACE_CLASSES[name], 1)
        torch.save(network.state_dict(), folder / f"{name}.pth")


def write_official(folder):
    """Small networks, under the names and in the layouts of the official files."""
    torch.manual_seed(0)
    generator = Generator(GENERATOR).state_dict()
    average = generator.pop("latent_avg") + 0.1
    inversion = Encoder(ENCODER).state_dict()
    aging = Encoder(replace(ENCODER, reads_age=True)).state_dict()

    def checkpoint(**parts):
        state = {f"{part}.{key}": t for part, own in parts.items() for key, t in own.items()}
        return {"state_dict": state, "latent_avg": average, "opts": {"device": "cuda"}}

    dex = {k.replace("fc8_", "fc8-"): t for k, t in Dex((4,) * 5, 8).state_dict().items()}
    files = {
        "stylegan2-ffhq-config-f.pt": {"g_ema": generator, "latent_avg": average[0]},
        "psp_ffhq_encode.pt": checkpoint(encoder=inversion, decoder=generator),
        "sam_ffhq_aging.pt": checkpoint(
            encoder=aging, pretrained_encoder=inversion, decoder=generator
        ),
        "model_ir_se50.pth": ArcFace(TRUNK.widths, TRUNK.depths, 16).state_dict(),
        "dex_age_classifier.pth": {"state_dict": dex},
        "alexnet-owt-7be5be79.pth": Lpips((4,) * 5).features.state_dict(prefix="features."),
        "alex.pth": {f"lin{n}.model.1.weight": torch.rand(1, 4, 1, 1) for n in range(5)},
    }
    folder.mkdir(exist_ok=True)
    for name, content in files.items():  # the real ones predate PyTorch's zip format
        torch.save(content, folder / name, _use_new_zipfile_serialization=False)
