"""A command from the options that its function declares: it parses, calls the function, and saves."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import MISSING, Field
from pathlib import Path
from typing import Annotated, Any

import typer

import sympatry
from sympatry.core.helper import hand_over, helper_process
from sympatry.core.options import Command, Option, Options
from sympatry.core.progress import show_progress
from sympatry.simulation.rehearsal import rehearse_records

_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def callback(command: Command) -> Callable[..., None]:
    """A function whose signature tells Typer the command's arguments."""
    declared = {one.name: (one, about) for one, about in command.options.declared() if about.where != "python"}
    saves_itself = "out" in declared

    def call(**values: Any) -> None:
        given = {name: _parsed(values[name], *declared[name]) for name in declared}
        if saves_itself:
            with _compiling_meanwhile() if command.name == "download" else nullcontext(), show_progress():
                result = getattr(sympatry, command.function).run(command.options(**given))
            print(result)
        else:
            _run(command, command.options(**given), values["out"], values["report"])

    out = Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Folder for the results.")]
    report = Annotated[bool, typer.Option(help="Draw the figures and report.html.")]
    parameters = {name: _parameter(*declared[name]) for name in declared}
    if not saves_itself:
        parameters["out"] = inspect.Parameter("out", _KEYWORD, default=Path(command.out), annotation=out)
        parameters["report"] = inspect.Parameter("report", _KEYWORD, default=True, annotation=report)
    vars(call)["__signature__"] = inspect.Signature(list(parameters.values()))
    call.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return call


def _parameter(declared: "Field[Any]", about: Option) -> inspect.Parameter:
    # A default of another type than the command line's is left to the options' class, and told in the help.
    default = inspect.Parameter.empty if declared.default is MISSING else None if about.typed else declared.default
    flags = about.flags or [f"--{declared.name.replace('_', '-')}"]
    shown: dict[str, Any] = {"metavar": about.metavar, "help": about.help, "show_default": default not in (None, False)}
    marker = typer.Argument(**shown) if about.where == "argument" else typer.Option(*flags, **shown)
    annotation = Annotated[about.typed or declared.type, marker]  # type: ignore[valid-type]
    return inspect.Parameter(declared.name, _KEYWORD, default=default, annotation=annotation)


def _parsed(value: Any, declared: "Field[Any]", about: Option) -> Any:
    if value is None or value == []:
        return declared.default
    return about.parse(value) if about.parse else value


@contextmanager
def _compiling_meanwhile() -> Iterator[None]:
    """Use a wait for the network to compile what the next command will need."""
    with helper_process():
        hand_over(rehearse_records)
        yield


def _run(command: Command, options: Options, out: Path, report: bool) -> None:
    from sympatry.core.machine import core_count
    from sympatry.files.folders import ResultFolder

    ResultFolder(out.expanduser(), command.name, options.sources()).check(command.outputs(report))
    draws = any(name.endswith(".png") for name in command.outputs(report))
    # The helper imports Matplotlib while this process imports the analysis. A memory budget has no room for it.
    helped = draws and core_count() > 1 and not getattr(options, "memory", None)
    with (
        helper_process("sympatry.figures.export", "sympatry.figures.style") if helped else nullcontext(),
        show_progress(),
    ):
        result = getattr(sympatry, command.function).run(options)
        sympatry.save(result, out, report=report)
    dropped = [f"  {count:>11,}  {rule}" for rule, count in result.dropped.items() if count]
    if dropped:
        print("Dropped:", *dropped, sep="\n")
    print(result)
    print(f"Saved in {out}." + (f" Open {out / 'report.html'}." if report else ""))
