"""Adam on one flat float32 copy of the weights, whatever precision the model computes in."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from teachsel.settings.schema import Training


class MasterWeights:
    def __init__(self, model: nn.Module, settings: Training, dtype: torch.dtype) -> None:
        self.parameters = dict(model.named_parameters())
        self.master = nn.utils.parameters_to_vector(self.parameters.values()).detach().float()
        self.gradient = torch.zeros_like(self.master)
        self.mean, self.variance = torch.zeros_like(self.master), torch.zeros_like(self.master)
        self.settings = settings
        # The model's parameters become views of `working`, which is `master` itself in float32.
        self.working = self.master.to(dtype)
        for name, view in self._named(self.working).items():
            self.parameters[name].data = view
        self._gradient_views = list(self._named(self.gradient).values())

    def _named(self, flat: Tensor) -> dict[str, Tensor]:
        parts = flat.split([parameter.numel() for parameter in self.parameters.values()])
        pairs = zip(self.parameters.items(), parts, strict=True)
        return {name: part.view(parameter.shape) for (name, parameter), part in pairs}

    def weights(self) -> dict[str, Tensor]:
        return {name: x.to("cpu", copy=True) for name, x in self._named(self.master).items()}

    def set_weights(self, weights: dict[str, Tensor]) -> None:
        for name, view in self._named(self.master).items():
            view.copy_(weights[name])
        self.working.copy_(self.master)

    def clear_gradient(self) -> None:
        self.gradient.zero_()

    def add_gradient(self, loss: Tensor) -> None:
        parameters = list(self.parameters.values())
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        torch._foreach_add_(self._gradient_views, gradients)

    def update(self, step: int, rate: float, tokens: int) -> None:
        """Take one step along the summed gradient of `tokens` tokens."""
        divisor = torch.full((), float(tokens), device=self.master.device)
        if self.settings.clip_norm:
            divisor = torch.maximum(divisor, self.gradient.norm() / self.settings.clip_norm)
        adamw(
            [self.master], [self.gradient], [self.mean], [self.variance], [],
            [torch.full_like(divisor, step - 1)],
            fused=True, grad_scale=divisor, lr=rate, beta1=0.9, beta2=0.98, eps=1e-9,
            weight_decay=self.settings.weight_decay, amsgrad=False, maximize=False,
        )  # fmt: skip
        self.working.copy_(self.master)

    def state(self) -> dict[str, Tensor]:
        return {"master": self.master, "mean": self.mean, "variance": self.variance}

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])
        self.working.copy_(self.master)
