import pytest
import torch

from bench_baselines.linear import FastLinear


@pytest.mark.parametrize("shape", [(256,), (7, 256), (3, 5, 256), (0, 256)])
@pytest.mark.parametrize("bias", [True, False])
def test_outputs_and_gradients_are_torchs(shape, bias):
    torch.manual_seed(0)
    layer = torch.nn.Linear(256, 300, bias)
    inputs = torch.randn(*shape, 2, requires_grad=True)

    def outputs_and_gradients():
        outputs = layer(inputs[..., 0]).relu_()
        return outputs, torch.autograd.grad(outputs.square().sum(), [inputs, *layer.parameters()])

    with FastLinear():
        ours = outputs_and_gradients()
    torch.testing.assert_close(ours, outputs_and_gradients(), atol=1e-4, rtol=1e-4)
