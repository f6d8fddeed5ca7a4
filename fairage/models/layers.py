"""StyleGAN2's layers (Karras et al. 2020), with the official parameter names and shapes.

Weights are stored unscaled and scaled when used: the equalised learning rate.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.models.convolutions import conv3x3, doubling_conv3x3

SLOPE = 0.2
GAIN = math.sqrt(2)


class EqualLinear(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, *, bias: float = 0.0, lr_multiplier: float = 1.0
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / lr_multiplier)
        self.bias = nn.Parameter(torch.full((outputs,), bias))
        self.lr_multiplier = lr_multiplier
        self.scale = lr_multiplier / math.sqrt(inputs)

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight * self.scale, self.bias * self.lr_multiplier)


class MappingLayer(EqualLinear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, lr_multiplier=0.01)

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(super().forward(x), SLOPE) * GAIN


class Blur(nn.Module):
    """The (1, 3, 3, 1) low-pass filter that follows every doubling of the side."""

    kernel: Tensor

    def __init__(self) -> None:
        super().__init__()
        taps = torch.tensor([1.0, 3.0, 3.0, 1.0])
        self.register_buffer("kernel", torch.outer(taps, taps) / 16)

    def per_channel(self, x: Tensor) -> Tensor:
        return self.kernel.to(x.dtype).repeat(x.shape[1], 1, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.per_channel(x), padding=1, groups=x.shape[1])

    def whole(self, filters: Tensor) -> Tensor:
        """Blur (..., 3, 3) filters into (..., 6, 6) ones, whose output needs no blurring."""
        taps = self.kernel[0] * 4
        spread = torch.stack([F.pad(taps, (shift, 2 - shift)) for shift in range(3)])  # (3, 6)
        blurred = filters.flatten(2) @ torch.kron(spread, spread)
        return blurred.unflatten(2, (6, 6)).contiguous(memory_format=torch.channels_last)


class Upsample(Blur):
    def forward(self, x: Tensor) -> Tensor:
        return F.conv_transpose2d(x, self.per_channel(x), stride=2, padding=1, groups=x.shape[1])


class ModulatedConv(nn.Module):
    """Equations 1-3 of the paper, applied to the activations so a batch shares one weight."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, style_dim: int, *, upsample: bool = False
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(1, outputs, inputs, kernel, kernel))
        self.blur = Blur() if upsample else None
        self.modulation = EqualLinear(style_dim, inputs, bias=1.0)
        self.scale = 1 / math.sqrt(inputs * kernel**2)

    def scaled(self, code: Tensor) -> tuple[Tensor, Tensor]:
        """The weight (out, in, k, k) and the style (batch, in)."""
        return self.weight[0] * self.scale, self.modulation(code)

    def forward(self, x: Tensor, code: Tensor) -> tuple[Tensor, Tensor]:
        """The output, and the factors (batch, out, 1, 1) that would demodulate it."""
        weight, style = self.scaled(code)
        energy = F.linear(style.square(), weight.square().sum((2, 3)))  # (batch, out)
        x = x.to(style.dtype) * style[:, :, None, None]
        if self.blur is None:
            x = conv3x3(x, weight)
        elif x.is_cuda:  # a GPU would rather do four times the products than one more pass
            blurred = self.blur.whole(weight.transpose(0, 1))
            x = F.conv_transpose2d(x, blurred, stride=2, padding=2)
        else:
            x = self.blur(doubling_conv3x3(x, weight))
        return x, torch.rsqrt(energy + 1e-8)[:, :, None, None]


class StyledConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, style_dim: int, *, upsample: bool) -> None:
        super().__init__()
        self.conv = ModulatedConv(inputs, outputs, 3, style_dim, upsample=upsample)
        self.noise = nn.ParameterDict({"weight": torch.zeros(1)})
        self.activate = nn.ParameterDict({"bias": torch.zeros(outputs)})

    def forward(self, x: Tensor, code: Tensor, noise: Tensor) -> Tensor:
        x, factors = self.conv(x, code)
        # The gain goes into the small terms, since each pass over x costs as much as the product.
        terms = factors, self.activate["bias"][:, None, None], self.noise["weight"] * noise
        factors, bias, noise = ((GAIN * term).to(x.dtype) for term in terms)
        return F.leaky_relu_(torch.addcmul(bias, x, factors).add_(noise), SLOPE)


class ToRGB(nn.Module):
    def __init__(self, inputs: int, style_dim: int, *, skip: bool) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(1, 3, 1, 1))
        self.upsample = Upsample() if skip else None
        self.conv = ModulatedConv(inputs, 3, 1, style_dim)

    def forward(self, x: Tensor, code: Tensor, coarser: Tensor | None = None) -> Tensor:
        weight, style = self.conv.scaled(code)  # modulated, but not demodulated
        mixes = weight.flatten(1).T * style[:, :, None]  # (batch, in, 3)
        rgb = (x.permute(0, 2, 3, 1).flatten(1, 2) @ mixes).unflatten(1, x.shape[2:])
        rgb = rgb.permute(0, 3, 1, 2).float() + self.bias
        if self.upsample is None:
            return rgb
        with torch.autocast(x.device.type, enabled=False):  # the image is summed in float32
            return rgb + self.upsample(coarser)
