"""Writes the official client's verdict on `simulation.hdf5` to `verdict.json`, in this folder."""

import json
from pathlib import Path

import tidy3d


class WarningCollector:
    """A handler for the client's log, which keeps each distinct warning."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def handle(self, level: int, level_name: str, message: str) -> None:
        if level_name == "WARNING" and message not in self.warnings:
            self.warnings.append(message)


def main() -> None:
    collector = WarningCollector()
    tidy3d.log.handlers = {"collector": collector}
    error = None
    cells = None
    try:
        simulation = tidy3d.Simulation.from_file("simulation.hdf5")
        simulation.validate_pre_upload()
        cells = int(simulation.num_cells)
    except MemoryError:
        raise
    except Exception as refusal:
        error = str(refusal) or type(refusal).__name__
    verdict = {
        "version": tidy3d.__version__,
        "error": error,
        "num_cells": cells,
        "warnings": collector.warnings,
    }
    Path("verdict.json").write_text(json.dumps(verdict), encoding="utf-8")


if __name__ == "__main__":
    main()
