"""Lets a subclass of Module define either `__call__` or, as in PyTorch, `forward`."""

from typing import Any

from micrograd._shared import modes


class CallOrForward:
    training: modes.TrainingFlag

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{type(self).__name__} cannot be called. Define __call__(self, x) in it.")

    def __init_subclass__(cls, **options: Any) -> None:
        """Let a subclass of a built-in layer override `forward`, and call `super().forward`."""
        super().__init_subclass__(**options)
        own = vars(cls)
        if cls.__call__.__module__.startswith("micrograd."):
            if "__call__" in own:
                cls.forward = cls.__call__  # type: ignore[method-assign]
            elif "forward" in own:
                cls.__call__ = CallOrForward.__call__  # type: ignore[method-assign]
        if isinstance(own.get("training"), bool):  # a plain attribute would hide the flag
            cls.training = modes.TrainingFlag(own["training"])
