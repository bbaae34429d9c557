"""Finds plugin classes by name: built in, installed, or handed over by the caller."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from inspect import isabstract
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pluggy

from wildflare.errors import PluginError, did_you_mean
from wildflare.plugin import hooks
from wildflare.plugin.kinds import Detector, Plugin, Repairer, Retriever, Wrapper
from wildflare.plugin.options import PluginOptions

GROUP = "wildflare"
# The key that names a plugin in a rule, with that kind's base class and hook.
KINDS: dict[str, tuple[type[Plugin], str]] = {
    "detect": (Detector, "wildflare_detectors"),
    "retrieve": (Retriever, "wildflare_retrievers"),
    "repair": (Repairer, "wildflare_repairers"),
    "wrap": (Wrapper, "wildflare_wrappers"),
}


class Entry(NamedTuple):
    """A plugin class, under the name that policies call it."""

    kind: str
    name: str
    cls: type[Plugin]
    built_in: bool

    @property
    def summary(self) -> str:
        """The first paragraph of its docstring."""
        return " ".join((self.cls.__doc__ or "").partition("\n\n")[0].split())


class Registry:
    """The plugins that one policy can name. A built-in one or a package is imported only when it is named."""

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        """Each of `plugins` is a plugin class, a module or object with hooks, or a Python file."""
        self._entries: dict[str, Entry] = {}
        self._packages: set[str] = set()
        self._built_ins = import_module("wildflare_plugins")
        self._has_all_built_ins = False
        for source in (
            plugins if isinstance(plugins, Iterable) and not isinstance(plugins, str) else [plugins]
        ):
            self._add_built_ins()  # so that none of their names can be taken
            with _loading(str(getattr(source, "__name__", source))):
                self._add(_import_file(Path(source)) if isinstance(source, str | PathLike) else source)

    def __iter__(self) -> Iterator[Entry]:
        self._add_built_ins()
        return iter(self._entries.values())

    def named(self, name: str, kind: str | None = None) -> Entry:
        """The plugin with this name, which must be of `kind` if that is given."""
        package, slash, _ = name.partition("/")
        if slash:
            self._add_package(package)
        elif name not in self._entries and (alone := self._built_ins.plugin_named(name)):
            self._add(alone, built_in=True)
        if name not in self._entries:
            self._add_built_ins()
        entry = self._entries.get(name)
        if entry is None:
            fix = did_you_mean(name, (entry.name for entry in self if kind in (None, entry.kind)))
            raise PluginError(f"unknown plugin '{name}'; {fix}")
        if kind not in (None, entry.kind):
            raise PluginError(f"'{name}' does not {kind}; write '{entry.kind}: {name}'")
        return entry

    def add_installed(self) -> list[PluginError]:
        """Import every installed plugin package. One that fails is left out, and its error is returned."""
        from importlib.metadata import entry_points

        errors = []
        for package in sorted(entry_points(group=GROUP).names):
            try:
                self._add_package(package)
            except PluginError as error:
                errors.append(error)
        return errors

    def _add_built_ins(self) -> None:
        if not self._has_all_built_ins:
            # The order must not depend on which were named first.
            named, self._entries = self._entries, {}
            self._add(self._built_ins, built_in=True)
            self._entries |= named
            self._has_all_built_ins = True

    def _add_package(self, package: str) -> None:
        from importlib.metadata import entry_points

        if package in self._packages:
            return
        installed = entry_points(group=GROUP)
        if package not in installed.names:
            otherwise = f", or {did_you_mean(package, installed.names)}" if installed else ""
            raise PluginError(f"no installed package provides '{package}'; install it{otherwise}")
        with _loading(package):
            if len(rivals := installed.select(name=package)) > 1:
                owners = sorted(point.dist.name if point.dist else point.value for point in rivals)
                raise PluginError(f"{' and '.join(owners)} both have this entry point; uninstall one")
            self._add(installed[package].load(), prefix=f"{package}/")
        self._packages.add(package)

    def _add(self, source: object, prefix: str = "", built_in: bool = False) -> None:
        offered = list(_offered_by(source))
        if not offered:
            raise PluginError(
                "it registers no plugin; add a hook such as `@hookimpl def wildflare_detectors()`"
            )
        for kind, cls in offered:
            _check_class(kind, cls)
            if not built_in:
                cls.Options.model_json_schema()  # Fails for an option that no policy could write.
            entry = Entry(kind, prefix + cls.name, cls, built_in)
            if self._entries.setdefault(entry.name, entry).cls is not cls:
                raise PluginError(f"another plugin is already called '{entry.name}'; rename {cls.__name__}")


@contextmanager
def _loading(source: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = (
            error if isinstance(error, PluginError) else f"{type(error).__name__}: {error}".splitlines()[0]
        )
        raise PluginError(f"cannot load plugin {source}: {cause}") from error


def _import_file(path: Path) -> object:
    spec = spec_from_file_location(f"wildflare_file_{path.stem}", path)
    if not (spec and spec.loader and path.is_file()):
        raise PluginError("there is no such Python file")
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _offered_by(source: object) -> Iterator[tuple[str, type[Plugin]]]:
    if isinstance(source, type) and issubclass(source, Plugin):
        yield from ((kind, source) for kind, (base, _) in KINDS.items() if issubclass(source, base))
        return
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(hooks)
    manager.register(source)
    manager.check_pending()  # A misspelt hook would otherwise go unnoticed.
    for kind, (_, hook) in KINDS.items():
        for classes in getattr(manager.hook, hook)():
            yield from ((kind, cls) for cls in classes)


def _check_class(kind: str, cls: type[Plugin]) -> None:
    base, hook = KINDS[kind]
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise PluginError(f"{hook} must list subclasses of {base.__name__}, not {cls!r}")
    if isabstract(cls):
        raise PluginError(f"{cls.__name__} needs a `{kind}` method")
    if not getattr(cls, "name", "") or "/" in cls.name:
        raise PluginError(f"{cls.__name__} needs a `name`, with no slash in it")
    if not issubclass(cls.Options, PluginOptions):
        raise PluginError(f"{cls.__name__}.Options must extend wildflare.plugin.PluginOptions")
