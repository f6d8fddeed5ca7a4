"""Train the aligner. Faces in the models' crop label themselves: move one, and ask how far."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.data.faces import Faces
from fairage.models.aligner import Aligner, AlignerShape, boxes_from, inverted
from fairage.training.batches import Sampler
from fairage.training.loop import Recipe, train
from fairage.training.schedule import Schedule

LARGEST_MOVE = (0.35, 0.5, 0.3, 0.3)  # as in `boxes_from`; more than a detector's box is off
FACE_WEIGHT = 0.1


def train_aligner(faces: Faces, scenes: Tensor, schedule: Schedule, checkpoint: Path) -> Aligner:
    """`scenes` holds pictures with no face, (n, 3, side, side) in [-1, 1]."""
    torch.manual_seed(schedule.seed)
    recipe = AlignerRecipe(faces.split("train"), scenes)
    train(recipe, schedule, checkpoint, "aligner")
    return recipe.model.eval()


class AlignerRecipe(Recipe):
    replayable = False  # the size of its noise changes from step to step

    def __init__(self, training: Faces, scenes: Tensor) -> None:
        super().__init__()
        self.model = Aligner(AlignerShape())
        self.sampler = Sampler(training, balance_by=("race", "age_band"), full_cell=150)
        self.scenes = scenes.to(self.sampler.pixels.device)

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        faces = self.sampler.draw(batch_size).images
        with torch.autocast(faces.device.type, enabled=False):  # bfloat16 cannot address a pixel
            # Many small moves, since the last of several refinements sets the precision.
            reach = torch.rand(batch_size, 1, device=faces.device).sqrt()
            moved = boxes_from(_uniform(faces, LARGEST_MOVE) * reach)
            views = torch.cat([self.model.views(faces, moved), *self._no_faces(faces)])
        views = views + 0.3 * torch.rand_like(views[:, :, :1, :1]) ** 2 * torch.randn_like(views)
        logits, crops = self.model(views)
        is_face = torch.arange(len(views), device=views.device) < batch_size
        return {
            "box": F.l1_loss(crops[:batch_size], inverted(moved)),
            "face": FACE_WEIGHT * F.binary_cross_entropy_with_logits(logits, is_face.float()),
        }

    def _no_faces(self, faces: Tensor) -> list[Tensor]:
        """Views of scenes, of smooth noise, of parts of faces, and of faces on their heads."""
        some = faces[: max(len(faces) // 8, 1)]
        scenes = self.scenes[torch.randint(len(self.scenes), (len(some),))]
        grain = int(torch.randint(3, 24, ()))
        noise = F.interpolate(torch.randn_like(some[..., :grain, :grain]), 64, mode="bicubic")
        zoomed = _uniform(some, (0.4, 3.2, 0.7, 0.7)) - some.new_tensor([1.3, 0, 0, 0])
        turned = _uniform(some, (0.3, 1.5, 0.3, 0.3)) + some.new_tensor([0, torch.pi, 0, 0])
        anywhere = _uniform(some, (0.5, 3.2, 0.5, 0.5))
        cases = ((scenes, anywhere), (noise, anywhere), (some, zoomed), (some, turned))
        return [self.model.views(images, boxes_from(moves)) for images, moves in cases]


def _uniform(like: Tensor, limits: tuple[float, ...]) -> Tensor:
    shares = 2 * torch.rand(len(like), len(limits), device=like.device) - 1
    return shares * like.new_tensor(limits)
