"""One optimisation step of any stage, and the exponential moving average (EMA) of the generators' weights."""

import copy
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from motionbook.gan.devices import AUTOCAST_DTYPES
from motionbook.gan.distributed import SINGLE_PROCESS, DistributedContext
from motionbook.gan.losses import AnyStepInputs, Losses
from motionbook.gan.networks import ModelBase
from motionbook.gan.ops import optimise_layers
from motionbook.gan.ops.cuda_graph import CudaGraphRunner
from motionbook.gan.recipes import Recipe
from motionbook.gan.registry import STAGES

EMA_WINDOW_FRACTION = 0.1  # the EMA's time constant, as a fraction of the completed steps


class ExponentialMovingAverage:
    """An EMA of generator weights, which damps the oscillations of adversarial training.

    The optimiser trains `online_model`, which has copies of the averaged networks and shares all others with `model`.

    Args:
        model: The model whose networks hold the EMA weights.
        network_names: The children of `model` to average.
    """

    def __init__(self, model: ModelBase, network_names: Sequence[str]) -> None:
        self.network_names = network_names
        shared_networks = {
            id(network): network for name, network in model.named_children() if name not in network_names
        }
        self.online_model = copy.deepcopy(model, memo=shared_networks)
        self._ema_tensors = self._list_averaged_tensors(model)
        self._online_tensors = self._list_averaged_tensors(self.online_model)

    def update(self, step: int) -> None:
        """Move the EMA weights towards the online weights, after the step with index `step`."""
        torch._foreach_lerp_(self._ema_tensors, self._online_tensors, 1 / (1 + EMA_WINDOW_FRACTION * step))

    def _list_averaged_tensors(self, model: ModelBase) -> list[Tensor]:
        """Return the parameters and floating-point buffers of the averaged networks of `model`."""
        return [
            tensor
            for name in self.network_names
            for tensor in model.get_submodule(name).state_dict().values()
            if tensor.is_floating_point()
        ]


class TrainingStep:
    """A callable that updates each network of a stage with the gradient of that network's loss.

    Args:
        model: The networks, on their device. Their layers are optimised in place. With `recipe.use_ema`, its
            generators hold the EMA weights, and `self.model` has the online ones.
        stage: A key of `STAGES`.
        recipe: The hyperparameters.
        precision: "fp32", "bf16" or "fp16".
        flow_scale: Pixels per frame at a normalised flow of 1, for the warping loss.
        context: The process group over which gradients are averaged.
    """

    def __init__(
        self,
        model: ModelBase,
        stage: str,
        recipe: Recipe,
        precision: str = "fp32",
        flow_scale: float = 1.0,
        context: DistributedContext = SINGLE_PROCESS,
    ) -> None:
        self.stage = stage
        self.spec = STAGES[stage]
        self.recipe = recipe
        self.autocast_dtype = AUTOCAST_DTYPES[precision]
        self.flow_scale = flow_scale
        self.context = context
        self.device = next(model.parameters()).device
        self.use_cuda_graph = self.device.type == "cuda"

        optimise_layers(model)
        generator_names = [name for name in self.spec.network_names if not name.endswith("discriminator")]
        self.ema = ExponentialMovingAverage(model, generator_names) if recipe.use_ema else None
        self.model = self.ema.online_model if self.ema else model
        self.parameters = {name: list(self.model.get_submodule(name).parameters()) for name in self.spec.network_names}
        parameter_groups = [{"params": parameters} for parameters in self.parameters.values()]
        self.optimiser = self.spec.make_optimiser(parameter_groups, recipe)
        # Loss scaling keeps small gradients from underflowing in fp16.
        self.scaler = torch.amp.GradScaler(self.device.type, init_scale=256, enabled=precision == "fp16")
        self._cuda_graphs: dict[Recipe, CudaGraphRunner] = {}  # one with the R1 penalty, and one without

    def compute_gradients(
        self,
        inputs: AnyStepInputs,
        recipe: Recipe | None = None,
    ) -> Losses:
        """Set each parameter's `grad`, from one forward pass that all losses share.

        Args:
            inputs: Real clips and latent vectors.
            recipe: The loss weights of this step. The default is `self.recipe`.

        Returns:
            Each network's loss, detached.
        """
        recipe = recipe or self.recipe
        self.optimiser.zero_grad()
        dtype = self.autocast_dtype
        with torch.autocast(self.device.type, dtype, enabled=dtype is not None):
            losses = self.spec.compute_losses(self.model, inputs, recipe, self.flow_scale)
        for name, loss in losses.items():
            parameters = self.parameters[name]  # `inputs=` replaces `detach`
            self.scaler.scale(loss).backward(inputs=parameters, retain_graph=True)
        return {name: loss.detach() for name, loss in losses.items()}

    def __call__(self, inputs: AnyStepInputs, step: int) -> Losses:
        """Update all networks simultaneously on `inputs`, and return their losses. `step` is counted from 0."""
        recipe = self.recipe.apply_lazy_r1(step)
        if self.use_cuda_graph:
            losses = self._replay_cuda_graph(inputs, recipe)
        else:
            losses = self.compute_gradients(inputs, recipe)
        if self.context.world_size > 1:
            self.context.all_reduce_mean([*losses.values(), *self._list_synchronised_tensors()])
        for name, parameter_group in zip(self.parameters, self.optimiser.param_groups, strict=True):
            parameter_group["lr"] = recipe.get_learning_rate(self.stage, name, step)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        if self.spec.constrain_weights:
            self.spec.constrain_weights(self.model, step)
        if self.ema:
            self.ema.update(step)
        return losses

    def _replay_cuda_graph(self, inputs: AnyStepInputs, recipe: Recipe) -> Losses:
        """Run `compute_gradients` as a CUDA graph, which is captured on the first call with each `recipe`."""
        if recipe not in self._cuda_graphs:
            compute_gradients = partial(self.compute_gradients, recipe=recipe)
            self._cuda_graphs[recipe] = CudaGraphRunner(compute_gradients, self.model, inputs)
        return self._cuda_graphs[recipe].replay(inputs)

    def _list_synchronised_tensors(self) -> list[Tensor]:
        """Return the batch norm statistics and the gradients, which must be equal on all ranks."""
        networks = [self.model.get_submodule(name) for name in self.parameters]
        tensors = [buffer for network in networks for buffer in network.buffers() if buffer.is_floating_point()]
        for network in networks:
            for parameter in network.parameters():
                assert parameter.grad is not None
                tensors.append(parameter.grad)
        return tensors
