"""The official client's side of the results benchmark: `write FILE MEGABYTES` or `read FILE`."""

import sys
import time
from pathlib import Path

import h5py
import numpy as np
import tidy3d as td

COMPONENTS = ("Ex", "Ey", "Ez", "Hx", "Hy", "Hz")
VALUES = "__xarray_dataarray_variable__"
FREQUENCIES = np.linspace(1.9e14, 2e14, 5)
# Points along y and z. The size of the file sets the number along x.
SIDE = 100
PEAK = 1000.0


def write(path: Path, megabytes: int) -> None:
    """Six fields of seeded noise in single precision, whose last value is the peak."""
    monitor = td.FieldMonitor(size=(2, 2, 2), freqs=FREQUENCIES, name="volume")
    pulse = td.GaussianPulse(freq0=1.95e14, fwidth=2e13)
    simulation = td.Simulation(
        size=(4, 4, 4),
        run_time=1e-12,
        sources=(td.PointDipole(polarization="Ez", source_time=pulse),),
        monitors=(monitor,),
    )
    across = np.linspace(-1, 1, SIDE)
    plane = (SIDE, SIDE, len(FREQUENCIES))
    empty = td.ScalarFieldDataArray(
        np.zeros((1, *plane), np.complex64),
        coords={"x": [0.0], "y": across, "z": across, "f": FREQUENCIES},
    )
    fields = td.FieldData(
        monitor=monitor,
        grid_expanded=simulation.discretize_monitor(monitor),
        **dict.fromkeys(COMPONENTS, empty),
    )
    td.SimulationData(simulation=simulation, data=(fields,)).to_file(path)

    # The client would need the whole file in memory, so its arrays are lengthened in place.
    planes = round(megabytes * 1e6 / (len(COMPONENTS) * empty.values.nbytes))
    random = np.random.default_rng(0)
    with h5py.File(path, "r+") as file:
        for component in COMPONENTS:
            group = file[f"data/0/{component}"]
            del group[VALUES], group["x"]
            group["x"] = np.linspace(-1, 1, planes)
            values = group.create_dataset(VALUES, (planes, *plane), np.complex64)
            for index in range(planes):
                values[index] = random.random((*plane, 2), np.float32).view(np.complex64)[..., 0]
            values[-1, -1, -1, -1] = PEAK


def read(path: Path) -> None:
    """Only loads the file, and prints the seconds that this took after the import."""
    started = time.perf_counter()
    td.SimulationData.from_file(path)
    print(time.perf_counter() - started)


if sys.argv[1] == "write":
    write(Path(sys.argv[2]), int(sys.argv[3]))
else:
    read(Path(sys.argv[2]))
