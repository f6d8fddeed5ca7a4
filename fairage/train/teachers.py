"""Teachers: frozen networks whose opinion of an output gives the age encoder its gradient."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from fairage.core.device import constant
from fairage.core.labels import GENDERS, RACES
from fairage.models.classifier import Classifier
from fairage.models.deepface_networks import LABEL_OF_OUTPUT, DeepFaceNetwork
from fairage.models.guide import own_crop
from fairage.models.loss_networks import Dex

AGE = "age"


class Opinion(NamedTuple):
    """One network's, on one attribute."""

    attribute: str
    logits: Tensor
    classes: tuple[str, ...] = ()  # those of AGE are the years


class Teacher(Protocol):
    def __call__(self, images: Tensor) -> list[Opinion]: ...


def built_in_teacher(classifier: Classifier, frame: str) -> Teacher:
    def opinions(images: Tensor) -> list[Opinion]:
        return [
            opinion
            for verdict in classifier.each(own_crop(images, frame, classifier.shape.size))
            for opinion in (
                Opinion(AGE, verdict.age_logits),
                Opinion("race", verdict.race_logits, classifier.shape.races),
                Opinion("gender", verdict.gender_logits, GENDERS),
            )
        ]

    return opinions


def dex_teacher(dex: Dex) -> Teacher:
    return lambda images: [Opinion(AGE, dex(images))]


def deepface_teacher(network: DeepFaceNetwork) -> Teacher:
    """Its classes are put in fairage's order, and those that mean one label are added up."""
    attribute, labels = network.attribute, LABEL_OF_OUTPUT.get(network.attribute, ())
    own_order: Mapping[str, tuple[str, ...]] = {"race": RACES, "gender": GENDERS}
    classes = own_order.get(attribute, labels)
    outputs = [tuple(i for i, label in enumerate(labels) if label == name) for name in classes]

    def opinions(images: Tensor) -> list[Opinion]:
        logits = network(images)
        if attribute == AGE:
            return [Opinion(AGE, logits)]
        parts = (logits[:, constant(columns, logits.device)] for columns in outputs)
        merged = torch.stack([part.logsumexp(dim=1) for part in parts], dim=1)
        return [Opinion(attribute, merged, classes)]

    return opinions


def teaching(teacher: Teacher, attributes: set[str]) -> Teacher:
    """`teacher`, heard only on these attributes."""
    return lambda images: [o for o in teacher(images) if o.attribute in attributes]
