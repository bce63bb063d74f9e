"""The rows of `references.csv`, as every reference script prints them."""

import csv
import sys


def print_row(case: str, quantity: str, value: float, uncertainty: float, source: str) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([case, quantity, f"{value:.8g}", f"{uncertainty:.2g}", source])
