"""`Trainer(callbacks=[gpufacts.transformers.Callback()])` logs what each step costs."""

import traceback
from typing import Any

import torch
from transformers.trainer_callback import CallbackHandler, TrainerCallback

from gpufacts._model_work import token_ids_in
from gpufacts._training import StepMeter

__all__ = ["Callback"]


class _Inputs:
    """A hook that notes the sizes of what the model is trained on, since the Trainer shows callbacks no batch."""

    def __init__(self) -> None:
        self.sizes: list[tuple[int, int]] = []

    def __call__(self, model: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        # It keeps no running count, for each value of which torch.compile would compile anew.
        ids = token_ids_in(arguments or options)
        if model.training and torch.is_grad_enabled() and ids is not None:
            self.sizes.append((ids.numel(), ids.shape[-1]))


class Callback(TrainerCallback):  # type: ignore[misc]
    """Logs energy, power, activity, throttling, tokens a second and MFU of this rank's GPU, under `gpu/`.

    `flops_per_token` overrides the estimate from the model. `precision` and `gpu` override the Trainer's settings.
    """

    def __init__(
        self, *, flops_per_token: float | None = None, precision: str | None = None, gpu: int | str | None = None
    ) -> None:
        self._meter = StepMeter(gpu, flops_per_token, precision)
        self._inputs = _Inputs()
        self._hook: Any = None

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        self._move_before_the_loggers()
        self._remove_hook()
        self._hook = model.register_forward_pre_hook(self._inputs, with_kwargs=True)
        self._meter.start(model, args.device, "bf16" if args.bf16 else "fp16" if args.fp16 else None)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._meter.begin_step()

    def on_substep_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._add_batch()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._add_batch()
        self._meter.end_step()

    def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._meter.pause()

    def on_predict(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._meter.pause()

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._meter.pause()

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        is_last = "train_runtime" in logs
        if "loss" in logs or is_last:
            metrics = self._meter.final_metrics() if is_last else self._meter.recent_metrics()
            logs.update(metrics)
            state.log_history[-1].update(metrics)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._remove_hook()
        self._meter.stop()

    def _add_batch(self) -> None:
        if not self._inputs.sizes:
            self._meter.add_batch(None)
        for tokens, context in self._inputs.sizes:
            self._meter.add_batch(tokens, context)
        self._inputs.sizes.clear()

    def _remove_hook(self) -> None:
        if self._hook:
            self._hook.remove()
        self._hook = None

    def _move_before_the_loggers(self) -> None:
        """The Trainer calls its loggers before the user's callbacks, and hands those no way to reach its list."""
        for frame, _line in traceback.walk_stack(None):
            handler = frame.f_locals.get("self")
            if isinstance(handler, CallbackHandler):
                handler.callbacks = [self, *(other for other in handler.callbacks if other is not self)]
                return
