"""The part of `simulate.py` that builds a graded mesh, for a `fast` design that has changed."""

from typing import Any

import numpy as np
from bodies import Cuerpo, agregar, tercios
from design import C0, CELDAS_CAPA_FINA, CRECIMIENTO, DIVISOR, FRONTERAS, MARGEN_MM, banda_ghz

# ---- 6. Malla: fina en los bordes del metal y gruesa en el aire ----

# <cells>
DIVISOR_HABITUAL = 20.0
EN_AIRE, EN_METAL, EN_BORDE, EN_DIELECTRICO, EN_BORDE_CON_DIELECTRICO = 10, 24, 80, 14, 36
# </cells>
FINURA = DIVISOR / DIVISOR_HABITUAL

# Una zona (desde, hasta, celda) pide celdas de ese tamaño, como mucho, en ese tramo del eje.
Zona = tuple[float, float, float]


def margen_de_aire() -> float:
    """Una capa PML puede estar más cerca de la antena que una frontera MUR."""
    return float(MARGEN_MM or C0 / 1e6 / banda_ghz()[0] / (4 if "MUR" in FRONTERAS else 8))


def celda_en(x: Any, zonas: list[Zona]) -> Any:
    """El tamaño de celda que conviene en x: crece con la distancia a cada zona."""
    desde, hasta, celda = np.array(zonas).T[:, :, None]
    distancia = np.maximum(np.maximum(desde - x, x - hasta) - celda / 2, 0)
    return np.min(celda + np.log(CRECIMIENTO) / max(FINURA, 1) * distancia, axis=0)


def graduar(inicio: float, fin: float, zonas: list[Zona]) -> Any:
    """Las líneas entre dos fijas, repartidas según el tamaño de celda que pide cada punto."""
    x = np.linspace(inicio, fin, 4001)
    celdas = np.r_[0, np.cumsum(np.diff(x) / celda_en((x[1:] + x[:-1]) / 2, zonas))]
    cuantas = max(int(np.ceil(celdas[-1] - 0.15)), 1)
    return np.interp(np.linspace(0, celdas[-1], cuantas + 1)[1:-1], celdas, x)


def bordes_libres(eje: int, laminas: list[Cuerpo], fina: float) -> list[tuple[float, float, float]]:
    """Cada borde que no queda dentro de otro metal: su celda, su posición y su exterior."""
    bordes = []
    for lamina in laminas:
        for borde, afuera in lamina.bordes(eje):
            bajo, alto = lamina.bajo.copy(), lamina.alto.copy()
            bajo[eje] = alto[eje] = borde + afuera * 1e-6
            if not any(all(c.bajo <= bajo) and all(alto <= c.alto) for c in laminas if c.es_caja()):
                bajo[eje], alto[eje] = -np.inf, np.inf
                bordes.append((borde, afuera, bajo, alto + fina * FINURA))
    libres = []
    for borde, afuera, bajo, alto in bordes:
        # Una pista o una ranura estrecha necesita celdas aún menores.
        frente = [o for o, a, b, t in bordes if a != afuera and all(b < alto) and all(bajo < t)]
        anchos = [(otro - borde) * afuera / max(FINURA, 1) for otro in frente if otro != borde]
        libres.append((min([fina] + [max(-0.6 * a, 0.75 * a) for a in anchos]), borde, afuera))
    return sorted(libres, key=lambda libre: libre[0])


def mallar(
    eje: int, cuerpos: list[Cuerpo], bornes: list[float], extremos: list[float], anchos: Any
) -> Any:
    """Las líneas de un eje. `bornes` son las coordenadas de los puertos; `anchos`, sus lados."""
    onda = C0 / 1e6 / banda_ghz()[1] / FINURA
    fina = onda / max([EN_BORDE] + [EN_BORDE_CON_DIELECTRICO * c.indice for c in cuerpos])
    zonas: list[Zona] = [(-np.inf, np.inf, onda / EN_AIRE)]
    # openEMS mide la tensión de un puerto en la línea más próxima a su centro.
    caras = [((a + b) / 2, abs(b - a) / 8) for a, b in anchos]
    fijas, laminas = list(bornes), []

    for cuerpo in sorted(cuerpos, key=lambda c: c.metal):
        bajo, alto, lados = cuerpo.bajo[eje], cuerpo.alto[eje], cuerpo.alto - cuerpo.bajo
        if not cuerpo.metal:
            celda = onda / cuerpo.indice / EN_DIELECTRICO
            if 0 < lados[eje] == min(lados) and lados[eje] / CELDAS_CAPA_FINA < celda:
                celda = lados[eje] / CELDAS_CAPA_FINA
                fijas += [bajo, alto]
            zonas.append((bajo, alto, celda))
            caras += [(cara, min(celda, fina) / 2) for cara, _ in cuerpo.bordes(eje)]
            continue
        zonas.append((bajo, alto, onda / EN_METAL))
        zonas += [(desde, hasta, fina / 2) for desde, hasta in cuerpo.oblicuos(eje)]
        es_lamina = min(lados) < min(fina * FINURA / 8, np.median(lados) / 2)
        if cuerpo.radio and cuerpo.direccion[eje] < 1:
            zonas.append((bajo, alto, min(fina, cuerpo.radio / FINURA)))
            if np.count_nonzero(cuerpo.direccion) == 1:
                fijas.append(round((bajo + alto) / 2, 6))
                caras += [(cara, zonas[-1][2] / 4) for cara in (bajo, alto)]
        elif es_lamina and not cuerpo.radio and lados[eje] == min(lados):
            fijas.append(alto if alto in fijas else bajo)
            zonas.append((bajo, alto, fina))
        elif es_lamina and not cuerpo.radio:
            laminas.append(cuerpo)
        else:
            celda = min(fina, (2 * cuerpo.radio or lados[eje] or np.inf) / FINURA)
            fijas += [cara for cara, _ in cuerpo.bordes(eje)]
            zonas += [(cara, cara, celda) for cara, _ in cuerpo.bordes(eje)]

    fronteras = FRONTERAS[2 * eje : 2 * eje + 2]
    paredes = [extremos[lado] for lado in (0, 1) if fronteras[lado] in ("PEC", "PMC")]
    bordes = [borde for borde in bordes_libres(eje, laminas, fina) if borde[1] not in paredes]
    enteras: list[list[float]] = []  # las celdas que no se dividen
    for celda, borde, afuera in bordes:
        if borde in fijas or any(otro[1:] == (borde, -afuera) for otro in bordes):
            fijas.append(borde)
            zonas.append((borde, borde, celda / 2))
        elif not any(desde < borde < hasta for desde, hasta in enteras):
            enteras.append(sorted(tercios(borde, afuera, celda)))
            zonas.append((enteras[-1][0], enteras[-1][1], celda))
            for linea in enteras[-1]:
                agregar(fijas, linea, celda / 3)

    limites = list(extremos)
    for lado, afuera in enumerate((-1, 1)):
        if fronteras[lado] not in ("PEC", "PMC"):
            limites[lado] += afuera * margen_de_aire()
            desde, hasta = sorted([extremos[lado], limites[lado]])
            zonas.append((desde, hasta, margen_de_aire() / 4 / max(FINURA, 1)))
        elif fronteras[lado] == "PMC" and all(abs(x - extremos[lado]) > fina for x in fijas):
            # openEMS pone la pared magnética a medio camino entre las dos últimas líneas.
            enteras.append([extremos[lado] - fina / 2, extremos[lado] + fina / 2])
            limites[lado] = enteras[-1][lado]
            fijas += enteras[-1]
    fijas += limites
    for cara, holgura in caras:
        if not any(desde < cara < hasta for desde, hasta in enteras):
            agregar(fijas, cara, holgura)

    fijas = sorted({linea for linea in fijas if limites[0] <= linea <= limites[1]})
    huecos = list(zip(fijas[:-1], fijas[1:], strict=True))
    for a, b in huecos:
        if b - a < celda_en((a + b) / 2, zonas)[0] / 2:
            zonas.append((a, b, b - a))
    huecos = [(a, b) for a, b in huecos if not any(d < (a + b) / 2 < h for d, h in enteras)]
    lineas = np.sort(np.concatenate([fijas, *(graduar(a, b, zonas) for a, b in huecos)]))
    capas = [np.arange(1, 9 if cara == "PML_8" else 1) for cara in fronteras]
    antes = lineas[0] - (lineas[1] - lineas[0]) * capas[0][::-1]
    return np.r_[antes, lineas, lineas[-1] + (lineas[-1] - lineas[-2]) * capas[1]]
