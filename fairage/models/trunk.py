"""The IR-SE residual trunk of ArcFace and pSp, with the official parameter names."""

from collections.abc import Sequence

from torch import Tensor, nn

from fairage.models.convolutions import Conv3x3


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = max(channels // 16, 1)
        self.fc1 = nn.Conv2d(channels, squeezed, 1, bias=False)
        self.fc2 = nn.Conv2d(squeezed, channels, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.fc2(self.fc1(x.mean((2, 3), keepdim=True)).relu())
        return x * gate.sigmoid()


class ResidualUnit(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.shortcut_layer = nn.Sequential()
        if inputs != outputs:
            self.shortcut_layer.append(nn.Conv2d(inputs, outputs, 1, bias=False))
            self.shortcut_layer.append(nn.BatchNorm2d(outputs))
        self.res_layer = nn.Sequential(
            nn.BatchNorm2d(inputs),
            Conv3x3(inputs, outputs, bias=False),
            nn.PReLU(outputs),
            Conv3x3(outputs, outputs, stride, bias=False),
            nn.BatchNorm2d(outputs),
            SqueezeExcite(outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        shortcut = self.shortcut_layer(x[:, :, :: self.stride, :: self.stride])
        branch = self.res_layer(x)
        return branch + shortcut


def stem(inputs: int, width: int, stride: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, width, 3, stride, padding=1, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(width), nn.PReLU(width))


def body(widths: Sequence[int], depths: Sequence[int]) -> nn.Sequential:
    """One stage per width. Each stage halves the side in its first unit."""
    units, inputs = nn.Sequential(), widths[0]
    for width, depth in zip(widths, depths, strict=True):
        for position in range(depth):
            units.append(ResidualUnit(inputs, width, stride=1 if position else 2))
            inputs = width
    return units
