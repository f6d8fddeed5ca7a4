"""ResNet-18's stem and first three stages (He et al. 2016), with timm's parameter names.

Importing timm takes longer than aging a photo does, so these few layers are written out.
"""

from itertools import pairwise

from torch import Tensor, nn

WIDTHS = (64, 64, 128, 256)  # of the features at 1/2, 1/4, 1/8 and 1/16 of the side


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        branch = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return (branch + self.downsample(x)).relu_()


class ResNetStages(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, WIDTHS[0], 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(WIDTHS[0])
        self.maxpool: nn.Module = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Block(inputs, width), Block(width, width))
            for inputs, width in pairwise(WIDTHS)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        stem = self.bn1(self.conv1(images)).relu_()
        first = self.layer1(self.maxpool(stem))
        second = self.layer2(first)
        return [stem, first, second, self.layer3(second)]
