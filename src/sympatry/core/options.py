"""Options declared once: the same type, default and help serve the public function and its command.

The modules named `options.py` import no numerical library, so that `--help` is quick.
"""

import functools
import inspect
import os
import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, ParamSpec, Protocol, TypeVar, cast, get_args, get_origin

from sympatry.core.errors import require_choice, require_count, suggest

Parameters = ParamSpec("Parameters")
Given = TypeVar("Given", bound="Options", contravariant=True)
Declared = TypeVar("Declared", bound="Options")
Returned = TypeVar("Returned", covariant=True)

SOURCES = "_paths_read"  # the attribute of a result that lists them


@dataclass(frozen=True)
class Option:
    """What an option says of itself, besides its type and default.

    Attributes:
        help: One or two sentences, true in Python and on the command line.
        metavar: The word for its value on the command line.
        typed: Its type on the command line, where that differs.
        parse: From the command line's value to Python's.
        flags: Its names on the command line, where they are not just its own.
        where: Whether the command line takes it as an option, as an argument, or not at all.
        least: For a whole number, the smallest allowed.
        most: And the largest.
    """

    help: str
    metavar: str | None = None
    typed: Any = None
    parse: Callable[[Any], Any] | None = None
    flags: Sequence[str] = ()
    where: Literal["option", "argument", "python"] = "option"
    least: int | None = None
    most: int | None = None


def option(default: Any, help: str, metavar: str | None = None, **details: Any) -> Any:
    """A field of an `Options` class. `details` are those of `Option`."""
    return field(default=default, metadata={"option": Option(help, metavar, **details)})


def required(help: str, metavar: str | None = None, **details: Any) -> Any:
    """As `option`, with no default."""
    return option(MISSING, help, metavar, **details)


def seed_option(use: str) -> Any:
    return option(0, f"Seed of {use}.", "N", least=0)


@dataclass(frozen=True)
class Command:
    """A command, which passes its options to a public function and saves the result in `out`.

    Attributes:
        tables: The files that it may write. They are known beforehand, so that one in the way stops it at once.
            A name that ends in a slash is a subfolder with the result of the command of that name.
        figures: The names of the figures that it may draw.
    """

    name: str
    help: str
    function: str
    out: str
    options: type["Options"]
    tables: tuple[str, ...]
    figures: tuple[str, ...]

    def outputs(self, report: bool) -> Iterator[str]:
        """The files that a run may write, named from its folder."""
        yield "run.json"
        for name in self.tables:
            if name.endswith("/"):
                yield from (name + inner for inner in Options.commands[name[:-1]].outputs(report))
            else:
                yield name
        if report:
            yield "report.html"
            yield from (f"figures/{name}.{ending}" for name in self.figures for ending in ("png", "svg"))


@dataclass(frozen=True)
class Options:
    """The arguments of a public function. A subclass that names a `command` is also one, with its docstring as help."""

    commands: ClassVar[dict[str, Command]] = {}

    def __init_subclass__(
        cls, command: str = "", function: str = "", out: str = "results", tables: str = "", figures: str = ""
    ) -> None:
        if command:
            outputs = tuple(tables.split()), tuple(figures.split())
            Options.commands[command] = Command(command, cls.__doc__ or "", function or command, out, cls, *outputs)

    def __post_init__(self) -> None:
        for declared, about in self.declared():
            value = getattr(self, declared.name)
            if value is None and declared.default is None:
                continue
            if choices := choices_of(declared.type):
                require_choice(declared.name, value, choices)
            if about.least is not None:
                require_count(declared.name, value, about.least, about.most)

    @classmethod
    def declared(cls) -> Iterator[tuple["Field[Any]", Option]]:
        """The options: the positional ones, then each class's own before those that it inherits."""
        depth = {
            name: -level for level, owner in enumerate(cls.__mro__[::-1]) for name in inspect.get_annotations(owner)
        }
        for declared in sorted(fields(cls), key=lambda one: (one.kw_only, one.kw_only and depth[one.name])):
            yield declared, declared.metadata["option"]

    def sources(self) -> list[Path]:
        """The files and folders that these options read, with those behind any earlier result among them."""
        paths: list[Path] = []
        for declared, about in self.declared():
            given = getattr(self, declared.name) if about.typed in (Path, list[Path]) else None
            for one in given if isinstance(given, list | tuple | set) else [given]:
                if isinstance(one, str | os.PathLike):
                    paths.append(Path(one).expanduser().absolute())
                paths += getattr(one, "__dict__", {}).get(SOURCES, [])
        return paths

    def given(self, among: type["Options"]) -> list[str]:
        """The names of the options of `among` that are not at their defaults."""
        defaults = {one.name: one.default for one in fields(among) if one.default is not MISSING}
        values = {name: getattr(self, name) for name in defaults}
        return [
            name for name, value in values.items() if type(value) is not type(defaults[name]) or value != defaults[name]
        ]


class Public(Protocol[Parameters, Given, Returned]):
    """A function that takes its options one by one or, as `run`, all in their class."""

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned: ...

    def run(self, options: Given) -> Returned: ...


def takes(
    options: Callable[Parameters, Declared],
) -> Callable[[Callable[[Declared], Returned]], Public[Parameters, Declared, Returned]]:
    """Give a function of one `Options` object the signature and the documented arguments of that class."""
    declared = list(cast(type[Options], options).declared())
    names = [one.name for one, _ in declared]

    def decorate(run: Callable[[Declared], Returned]) -> Public[Parameters, Declared, Returned]:
        def run_and_record(given: Declared) -> Returned:
            result = run(given)
            vars(result)[SOURCES] = [*vars(result).get(SOURCES, []), *given.sources()]
            return result

        def public(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
            _refuse_unknown(keywords, names, run.__name__)
            return run_and_record(options(*arguments, **keywords))

        parameters = inspect.signature(options).parameters
        signature = inspect.signature(run).replace(parameters=[parameters[name] for name in names])
        lines = [textwrap.fill(f"{one.name}: {about.help}", 112, subsequent_indent="    ") for one, about in declared]
        arguments = textwrap.indent("\n".join(lines), "    ")
        public.__doc__ = (inspect.getdoc(run) or "").replace("\nReturns:", f"\nArgs:\n{arguments}\n\nReturns:", 1)
        public.__module__, public.__name__, public.__qualname__ = run.__module__, run.__name__, run.__qualname__
        vars(public).update(__signature__=signature, run=run_and_record)
        return cast(Public[Parameters, Declared, Returned], public)

    return decorate


def suggests_options(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Make a public function that has no `Options` class answer a mistyped option as those that have one do."""
    names = inspect.signature(function).parameters

    @functools.wraps(function)
    def public(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        _refuse_unknown(keywords, names, function.__name__)
        return function(*arguments, **keywords)

    return public


def _refuse_unknown(keywords: Iterable[str], names: Collection[str], function: str) -> None:
    for name in keywords:
        if name not in names:
            raise TypeError(f"{function}() has no option {name!r}.{suggest(name, names)}")


def choices_of(kind: Any) -> tuple[str, ...]:
    """The values of `Literal[...]` or of `Literal[...] | None`."""
    literals = [part for part in (kind, *get_args(kind)) if get_origin(part) is Literal]
    return get_args(literals[0]) if literals else ()
