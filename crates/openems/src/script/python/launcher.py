"""Runs a user's script, and records what it hands to openEMS and where it fails.

    launcher.py REPORT_FOLDER THREADS TIME_LIMIT_S SCRIPT [ARGUMENT ...]

The report folder gets `report.json` and `structure.xml`. Before each start of the engine the
launcher prints `READY` and waits: a line on standard input lets the script go on, and the end of
that input ends it. Nothing is judged here.
"""

import codecs
import functools
import importlib
import io
import json
import math
import os
import runpy
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1
READY = b"<<simgate: ready to run>>\n"
STRUCTURE_FILE = "structure.xml"
# The server computes a response at as many frequencies, so it needs no interpolation.
TABLE_ROWS = 1001
BOUNDARY_NAMES = {0: "PEC", 1: "PMC", 2: "MUR", 3: "PML_8"}

report_folder, threads, time_limit_s, script = sys.argv[1:5]
project = Path(script).parent
report: dict[str, Any] = {"format_version": FORMAT_VERSION, "runs": 0, "far_field_hz": []}
# Every solver that the script made, with the script's variables at that moment.
solvers: list[tuple[Any, dict[str, Any]]] = []


def save_report() -> None:
    Path(report_folder, "report.json").write_text(json.dumps(report))


def exit_now(code: int) -> None:
    """Saves the report and exits at once, even if the script catches exceptions or has threads."""
    save_report()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def record_error(message: str, frames: list[traceback.FrameSummary]) -> None:
    """Records an error at the innermost frame in the user's files, which the user can correct."""
    report["error"] = {"message": message}
    for frame in frames:
        if Path(frame.filename).is_relative_to(project):
            file = Path(frame.filename).relative_to(project).as_posix()
            report["error"] |= {"file": file, "line": frame.lineno, "code": frame.line}


def wrong_encoding(error: BaseException) -> str | None:
    """Names the encoding of the file that Python could not decode, if that is the error's cause."""
    signs = ("null bytes", "utf-8", "unicode error", "encoding")
    if not isinstance(error, SyntaxError | ValueError) or not any(s in str(error) for s in signs):
        return None
    for file in [Path(script), *project.rglob("*.py")]:
        source = file.read_bytes()
        if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in source:
            return f"`{file.name}` is saved as UTF-16; save it as UTF-8"
        if source.decode(errors="ignore").encode() != source:
            return f"`{file.name}` is saved as ANSI (cp1252) or the like; save it as UTF-8"
    return None


def record_exception(error: BaseException) -> None:
    frames = list(traceback.extract_tb(error.__traceback__))
    message = f"{type(error).__name__}: {error}"
    if cause := wrong_encoding(error):
        message, frames = cause, []
    elif isinstance(error, SyntaxError) and error.filename:
        message = f"{type(error).__name__}: {error.msg}"
        frames.append(traceback.FrameSummary(error.filename, error.lineno, "", line=error.text))
    elif isinstance(error, SystemExit):
        # The line of a deliberate exit is not the line of the mistake, so none is reported.
        message, frames = f"the script stopped itself: {error.code}", []
    record_error(message, frames)


def stop_at_time_limit() -> None:
    frame = sys._current_frames()[threading.main_thread().ident or 0]
    message = f"the script was stopped at its time limit of {time_limit_s} s"
    record_error(message, list(traceback.extract_stack(frame)))
    exit_now(1)


def parameters(variables: dict[str, Any]) -> dict[str, float]:
    """Reads the parameters from `PARAMETROS`, or from `params` in the original server's scripts."""
    found = variables.get("params")
    if not isinstance(found, dict):
        found = {name: variables.get(name) for name in variables.get("PARAMETROS", [])}
    numbers = {name: value for name, value in found.items() if isinstance(value, int | float)}
    return {str(name): float(value) for name, value in numbers.items() if math.isfinite(value)}


def write_structure(structure: Any) -> None:
    """Passes a bare name, since on Windows the binding cannot open a path that is not ASCII."""
    working_folder = Path.cwd()
    os.chdir(report_folder)
    try:
        Path(STRUCTURE_FILE).unlink(missing_ok=True)
        structure.Write2XML(STRUCTURE_FILE)
        # The binding does not report a failure.
        if not Path(STRUCTURE_FILE).is_file():
            raise OSError(f"openEMS could not write the structure in {report_folder}")
    finally:
        os.chdir(working_folder)


def variables_of(solver: Any) -> dict[str, Any]:
    return next(variables for known, variables in solvers if known is solver)


def is_further_pass(solver: Any) -> bool:
    """True in the further passes of a generated script, which solve the same structure again."""
    return bool(getattr(variables_of(solver).get("Pasada"), "puerto", 0))


def element_tables(solver: Any) -> dict[int, list[list[float]]]:
    """By port, the rows of GHz, resistance and reactance that a generated script gives."""
    variables = variables_of(solver)
    if not {"Pasada", "impedancias"} <= variables.keys() or "pulse_hz" not in solver.recorded:
        return {}
    numpy = importlib.import_module("numpy")
    centre_hz, half_width_hz = solver.recorded["pulse_hz"]
    f_hz = numpy.linspace(centre_hz - half_width_hz, centre_hz + half_width_hz, TABLE_ROWS)
    tables = {}
    for number, impedance in variables["impedancias"](f_hz).items():
        ohms = numpy.broadcast_to(impedance, f_hz.shape)
        if not numpy.isfinite(ohms).all():
            raise ValueError(f"the element on port {number} has no impedance in part of the band")
        tables[int(number)] = numpy.c_[f_hz / 1e9, ohms.real, ohms.imag].tolist()
    return tables


def record_setup(solver: Any) -> None:
    if solver.GetCSX() is not None:
        write_structure(solver.GetCSX())
        report["setup"] = solver.recorded | {
            "parameters": parameters(variables_of(solver)),
            "elements": element_tables(solver),
            "lines": variables_of(solver).get("LINEAS_DE_PUERTOS", {}),
        }


def patch_binding() -> None:
    """Patches three bugs of openEMS 0.0.35 that break scripts written for later versions."""
    numpy = importlib.import_module("numpy")
    # The binding uses these two aliases, which current NumPy lacks.
    vars(numpy).update(float=float, int=int)

    automesh: Any = importlib.import_module("openEMS.automesh")
    find_hint = automesh.mesh_hint_from_primitive

    def hint(primitive: Any, directions: Any, **options: Any) -> Any:
        if primitive.GetTypeName() == "Box":
            return automesh.mesh_hint_from_box(primitive, directions, **options)
        return find_hint(primitive, directions, **options)

    automesh.mesh_hint_from_primitive = hint

    smoothing: Any = importlib.import_module("CSXCAD.SmoothMeshLines")
    grid: Any = importlib.import_module("CSXCAD.CSRectGrid")
    smooth = smoothing.SmoothMeshLines

    def smooth_keeping_fixed_lines(lines: Any, *arguments: Any, **options: Any) -> Any:
        """Puts back exactly the given lines, which the smoothing moves by rounding errors."""
        result = numpy.array(smooth(lines, *arguments, **options), dtype=float)
        for line in lines:
            result[numpy.abs(result - line) < 1e-9 * numpy.ptp(result)] = line
        return numpy.unique(result)

    smoothing.SmoothMeshLines = grid.SmoothMeshLines = smooth_keeping_fixed_lines


def record_binding_calls() -> None:
    """Replaces the solver with a recording subclass, since 0.0.35 cannot export its settings."""
    package: Any = importlib.import_module("openEMS")
    module: Any = sys.modules["openEMS.openEMS"]
    original: Any = module.openEMS

    class Recorder(original):  # type: ignore[misc]
        def __new__(cls, *arguments: Any, **options: Any) -> Any:
            solver = super().__new__(cls, *arguments, **options)
            solvers.append((solver, sys._getframe(1).f_globals))
            return solver

        @functools.cached_property
        def recorded(self) -> dict[str, Any]:
            """The settings, at first the engine's defaults. The constructor calls the setters."""
            return {"max_timesteps": 1e9, "end_criteria": 1e-6, "boundaries": ["PEC"] * 6}

        def SetNumberOfTimeSteps(self, val: Any) -> None:
            super().SetNumberOfTimeSteps(val)
            self.recorded["max_timesteps"] = float(val)

        def SetEndCriteria(self, val: Any) -> None:
            super().SetEndCriteria(val)
            self.recorded["end_criteria"] = float(val)

        def SetGaussExcite(self, f0: Any, fc: Any) -> None:
            super().SetGaussExcite(f0, fc)
            if math.isfinite(f0 + fc):
                self.recorded["pulse_hz"] = [float(f0), float(fc)]

        def SetBoundaryCond(self, BC: Any) -> None:
            super().SetBoundaryCond(BC)
            self.recorded["boundaries"] = [BOUNDARY_NAMES.get(face, str(face)) for face in BC]

        def Run(self, sim_path: Any, *arguments: Any, **options: Any) -> Any:
            is_own_run = not is_further_pass(self)
            if is_own_run:
                record_setup(self)
                report.update(is_running=True, far_field_hz=[])
                save_report()
                sys.stdout.flush()
                os.write(1, READY)
                if not os.read(0, 1):
                    exit_now(0)
            # 0.0.35 needs a resolved path whose parent exists, and makes it the working folder.
            path = Path(sim_path).resolve()
            path.mkdir(parents=True, exist_ok=True)
            options["numThreads"] = int(threads)
            outcome = super().Run(str(path), *arguments, **options)
            if is_own_run and not options.get("setup_only"):
                report.update(runs=report["runs"] + 1, is_running=False, data_folder=str(path))
            save_report()
            return outcome

    package.openEMS = module.openEMS = Recorder

    nf2ff: Any = importlib.import_module("openEMS.nf2ff").nf2ff
    transform = nf2ff.CalcNF2FF

    def record_frequencies(self: Any, *arguments: Any, **options: Any) -> Any:
        far_field = transform(self, *arguments, **options)
        report["far_field_hz"] += map(float, self.freq)
        return far_field

    nf2ff.CalcNF2FF = record_frequencies


def main() -> None:
    if sys.platform == "win32" and os.environ.get("CSXCAD_INSTALL_PATH"):
        os.add_dll_directory(os.environ["CSXCAD_INSTALL_PATH"])
    timer = threading.Timer(float(time_limit_s), stop_at_time_limit)
    timer.daemon = True
    timer.start()
    try:
        # Compiling first reports a syntax error without waiting for the slow imports.
        compile(Path(script).read_bytes(), script, "exec")
        patch_binding()
        record_binding_calls()
        sys.argv, sys.path[0] = sys.argv[4:], str(project)
        sys.stdin = io.StringIO()
        runpy.run_path(script, run_name="__main__")
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code not in (None, 0):
            traceback.print_exc()
            record_exception(error)
            exit_now(1)
    if solvers and "setup" not in report:
        record_setup(solvers[-1][0])
    save_report()


main()
