import pytest
import torch
import torch.nn.functional as F

from fairage.models import convolutions
from fairage.models.convolutions import Conv3x3, conv3x3, doubling_conv3x3

SHAPES = [(1, 8, 8), (2, 7, 7), (3, 5, 10), (2, 1, 1)]  # whole tiles, and parts of them


@pytest.fixture(autouse=True)
def at_any_size_on_any_cpu(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    for least in ("LEAST_WIDTH", "LEAST_PRODUCTS_A_TAP", "LEAST_DOUBLED_VALUES"):
        monkeypatch.setattr(convolutions, least, 0)
    torch.manual_seed(0)


def assert_same_with_gradients(fast, plain, *tensors):
    """`plain` runs in float64."""
    rough = [x.clone().requires_grad_() for x in tensors]
    exact = [x.double().requires_grad_() for x in tensors]
    got, expected = fast(*rough), plain(*exact)
    assert type(got.grad_fn) is not type(expected.grad_fn)  # it did take the other way
    slope = torch.randn(got.shape)
    gradients = torch.autograd.grad(got, rough, slope), torch.autograd.grad(expected, exact, slope)
    for mine, true in [(got, expected), *zip(*gradients, strict=True)]:
        torch.testing.assert_close(mine.double(), true, rtol=0, atol=2e-5 * true.abs().max().item())


@pytest.mark.parametrize(("count", "height", "width"), SHAPES)
def test_tiles_give_the_direct_convolution(count, height, width):
    x, weight = torch.randn(count, 512, height, width), torch.randn(24, 512, 3, 3)
    assert_same_with_gradients(
        conv3x3, lambda *given: F.conv2d(*given, padding=1), x, weight, torch.randn(24)
    )


@pytest.mark.parametrize(("count", "height", "width"), SHAPES)
def test_four_phases_give_the_transposed_convolution(count, height, width):
    x, weight = torch.randn(count, 6, height, width), torch.randn(4, 6, 3, 3)
    assert_same_with_gradients(
        doubling_conv3x3, lambda x, w: F.conv_transpose2d(x, w.transpose(0, 1), stride=2), x, weight
    )


def test_a_stride_and_a_cpu_with_bfloat16_are_left_to_pytorch(monkeypatch):
    x, strided, plain = torch.randn(2, 4, 8, 8), Conv3x3(4, 4, stride=2), Conv3x3(4, 4)
    assert torch.equal(strided(x), F.conv2d(x, strided.weight, strided.bias, 2, 1))
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    assert torch.equal(plain(x), F.conv2d(x, plain.weight, plain.bias, padding=1))
