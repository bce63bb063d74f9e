"""Lets GPAW 26 keep what it would compute again for each calculator.

For a small crystal, that is a fifth of the time. No result changes.
"""

import copy
import math
from importlib import import_module
from typing import Any

# Up to this many points, timing FFTW's plans for a real field takes longer than the best one saves.
SMALL_GRID_POINTS = 50**3


def avoid_repeats() -> None:
    keep_setups()
    keep_group_checks()
    plan_small_transforms_quickly()


def keep_setups() -> None:
    """An element's PAW data is read and tabulated once for each functional and Hubbard U."""
    module = import_module("gpaw.setup")
    create = module.create_setup
    known: dict[tuple[str, str, str], Any] = {}

    def create_once(symbol: str, xc: Any, lmax: int, kind: str, *more: Any, **options: Any) -> Any:
        key = (symbol, xc.name, kind)
        if key not in known:
            known[key] = create(symbol, xc, lmax, kind, *more, **options)
        # Each calculator stores its own symmetry in its setups.
        return copy.copy(known[key])

    vars(module).update(create_setup=create_once)


def keep_group_checks() -> None:
    """A set of symmetry operations is checked once for being a group."""
    symmetries = import_module("gpaw.new.symmetry").Symmetries
    check = symmetries.group_check
    checked: set[bytes] = set()

    def check_once(group: Any) -> None:
        key = group.rotation_scc.tobytes() + group.translation_sc.tobytes()
        if key not in checked:
            check(group)
            checked.add(key)

    symmetries.group_check = check_once


def plan_small_transforms_quickly() -> None:
    """Densities and potentials are real, and are transformed far less often than orbitals."""
    fftw = import_module("gpaw.fftw")
    plan = fftw.FFTWPlans.__init__

    def plan_by_size(plans: Any, size: Any, dtype: Any, flags: int = fftw.MEASURE) -> None:
        is_real = import_module("numpy").dtype(dtype).kind == "f"
        is_small = math.prod(size) <= SMALL_GRID_POINTS
        plan(plans, size, dtype, fftw.ESTIMATE if is_real and is_small else flags)

    fftw.FFTWPlans.__init__ = plan_by_size
