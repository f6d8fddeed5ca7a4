"""The method that won the balancing study: draw widely, and let a teacher say what came out.

Keeping only the faces that a teacher confirms keeps only the easy ones. Filed under the
teacher's own verdict, the borderline ones stay, and they are what a classifier learns from.
"""

import pandas as pd

from fairage.balance.draw import draw_faces, no_copies, read_labels, with_labels
from fairage.balance.fill import Draw
from fairage.balance.painter import Painter
from fairage.data.copies import thumbnails
from fairage.data.faces import Faces

SPREAD = 1.2  # of the generator's usual distance from the average face of the labels
MOST_DRAWS_A_FACE = 12
LEAST_AGREEMENT = 0.1


def relabelling(painter: Painter, real: Faces, like: pd.DataFrame) -> Draw:
    """No face is a near copy of a `real` one. What a cell leaves open is as in `like`."""
    known = thumbnails(real.pixels)

    def draw(wanted: pd.DataFrame) -> Faces:
        drawn = draw_faces(painter.generator, with_labels(wanted, like), SPREAD)
        labels = read_labels(drawn.pixels, painter.teacher)
        usable = no_copies(drawn.pixels, known)
        return Faces(labels.assign(seed=wanted["seed"], usable=usable), drawn.pixels)

    return draw
