"""The part of `simulate.py` that holds a `fast` design as the server has meshed it."""

from typing import Any

from design import ContinuousStructure, Path, openEMS

# ---- 6 bis. El diseño tal como lo malló el servidor ----
# El servidor ajusta la malla a cada borde y entrega a openEMS el metal en cajas que caen sobre las
# líneas. Estos números se usan mientras nadie cambie las secciones 1 a 4 ni se use --set; en otro
# caso se usa la malla de la sección 6, que es más sencilla y algo menos exacta.

# <server_mesh>
HUELLA = ""
LINEAS_DEL_SERVIDOR: list[list[float]] = []


def diseno_del_servidor(CSX: ContinuousStructure, FDTD: openEMS) -> list[Any]:
    return []


# </server_mesh>
def celda_parcial(CSX: ContinuousStructure, permitividad: float, mu: float, perdidas: float) -> Any:
    """El material que corrige una celda cubierta solo en parte por un borde oblicuo o curvo."""
    return CSX.AddMaterial("partial cell", epsilon=permitividad, mue=mu, kappa=perdidas)


def diseno_sin_cambios() -> bool:
    import hashlib

    diseno = Path(__file__).read_text(encoding="utf-8").partition("# ---- 5.")[0]
    return hashlib.sha256(diseno.encode()).hexdigest() == HUELLA
