"""Calling an arm. Each kind in `evh.project.arms.KINDS` has a file of its name here."""

from importlib import import_module

from evh.running.adapters.adapter import Adapter, ArmSetup

__all__ = ["Adapter", "ArmSetup", "open_adapter"]


def open_adapter(setup: ArmSetup) -> Adapter:
    """Use it in a `with`. Only the kind that is asked for is imported."""
    adapter: type[Adapter] = import_module(f"{__name__}.{setup.arm.kind}").ADAPTER
    return adapter(setup)
