"""The built-in plugins, registered through the same hooks as any other package's. Each is one file."""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from wildflare.plugin import Detector, Plugin, Repairer, Retriever, Wrapper, hookimpl


@hookimpl
def wildflare_detectors() -> list[type[Detector]]:
    return _plugins_in("detectors")


@hookimpl
def wildflare_retrievers() -> list[type[Retriever]]:
    return _plugins_in("retrievers")


@hookimpl
def wildflare_wrappers() -> list[type[Wrapper]]:
    return _plugins_in("wrappers")


@hookimpl
def wildflare_repairers() -> list[type[Repairer]]:
    return _plugins_in("repairers")


def plugin_named(name: str) -> type[Plugin] | None:
    """One plugin, found by its file's name. Importing them all would slow every start."""
    file = name.replace("-", "_")
    for folder in ("detectors", "retrievers", "wrappers", "repairers"):
        if file in _files_in(folder):
            return next(iter(_plugins_of(folder, file)), None)
    return None


def _plugins_in(folder: str) -> list[Any]:
    return [plugin for file in _files_in(folder) for plugin in _plugins_of(folder, file)]


def _files_in(folder: str) -> list[str]:
    package = import_module(f"{__name__}.{folder}")
    return [file.name for file in iter_modules(package.__path__) if not file.name.startswith("_")]


def _plugins_of(folder: str, file: str) -> list[type[Plugin]]:
    module = import_module(f"{__name__}.{folder}.{file}")
    return [
        member
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Plugin) and member.__module__ == module.__name__
    ]
