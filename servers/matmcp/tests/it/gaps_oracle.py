"""Prints the gap of each output file, found by pymatgen (VASP) or by ElementTree (QE)."""

import json
import sys
import warnings
from xml.etree import ElementTree

import numpy as np
from pymatgen.io.vasp import Vasprun

HARTREE_EV = 27.211386245988


def gap(energies, electrons):
    """`energies` has a row for each k-point, with one column for each electron that fits."""
    levels = np.sort(energies, axis=1)
    if levels.shape[1] <= electrons:
        return None
    return max(0.0, levels[:, electrons].min() - levels[:, electrons - 1].max())


def vasp(path):
    run = Vasprun(path, parse_potcar_file=False, parse_dos=False)
    spins = [states[:, :, 0] for states in run.eigenvalues.values()]
    energies = np.hstack(spins * (2 // len(spins)))
    return {
        "gap": gap(energies, round(run.parameters["NELECT"])),
        "energy": float(run.final_energy),
    }


def qe(path):
    run = ElementTree.parse(path)
    bands = run.find("output/band_structure")
    if bands.find("two_fermi_energies") is not None:
        up = float(bands.findtext("nelec")) + float(run.findtext("input/bands/tot_magnetization"))
        if up % 2:
            # A fixed moment leaves a band of each spin half filled.
            return {"gap": 0.0}
    rows = [point.findtext("eigenvalues").split() for point in bands.findall("ks_energies")]
    energies = np.array(rows, float) * HARTREE_EV
    if "true" not in (bands.findtext("lsda"), bands.findtext("noncolin")):
        energies = np.hstack([energies, energies])
    return {"gap": gap(energies, round(float(bands.findtext("nelec"))))}


warnings.simplefilter("ignore")
print(json.dumps([(vasp if "vasprun" in path else qe)(path) for path in sys.argv[1:]]))
