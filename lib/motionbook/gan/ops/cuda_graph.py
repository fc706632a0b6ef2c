"""CUDA graph capture of a training step, whose hundreds of small kernels take longer to launch than to run."""

from collections.abc import Callable

import torch
from torch import nn

from motionbook.gan.losses import AnyStepInputs, Losses


class CudaGraphRunner:
    """A captured forward and backward pass, which one kernel launch replays on new inputs.

    Args:
        compute_gradients: Sets the `grad` of the parameters of `model`, and returns the losses.
        model: The networks. Capturing leaves their buffers unchanged.
        example_inputs: Inputs with the shapes and the device of all later ones.
    """

    def __init__(
        self, compute_gradients: Callable[[AnyStepInputs], Losses], model: nn.Module, example_inputs: AnyStepInputs
    ) -> None:
        self._static_inputs = type(example_inputs)(*(tensor.clone() for tensor in example_inputs))
        self._graph = torch.cuda.CUDAGraph()
        device = example_inputs.flow.device
        saved_buffers = [buffer.clone() for buffer in model.buffers()]
        with torch.cuda.device(device), torch.random.fork_rng([device]):
            capture_stream = torch.cuda.Stream()
            capture_stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(capture_stream), torch.backends.cudnn.flags(enabled=True, benchmark=True):
                compute_gradients(self._static_inputs)  # a warm-up pass, in which cuDNN selects its algorithms
                with torch.cuda.graph(self._graph, stream=capture_stream):
                    self._static_losses = compute_gradients(self._static_inputs)
            torch.cuda.current_stream().wait_stream(capture_stream)
        for buffer, saved_buffer in zip(model.buffers(), saved_buffers, strict=True):
            buffer.copy_(saved_buffer)  # the warm-up pass updated the batch norm statistics
        self._static_gradients = {parameter: parameter.grad for parameter in model.parameters()}

    def replay(self, inputs: AnyStepInputs) -> Losses:
        """Run the graph on `inputs`, set the `grad` of each parameter, and return the losses."""
        for static_input, new_input in zip(self._static_inputs, inputs, strict=True):
            static_input.copy_(new_input)
        self._graph.replay()
        for parameter, gradient in self._static_gradients.items():
            parameter.grad = gradient
        return {name: loss.clone() for name, loss in self._static_losses.items()}
