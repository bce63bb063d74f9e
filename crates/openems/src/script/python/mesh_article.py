"""The part of `simulate.py` that builds the `article` mesh, line for line as the server does."""

from typing import Any

import numpy as np
from bodies import Cuerpo, agregar, tercios
from design import C0, CELDAS_CAPA_FINA, CRECIMIENTO, DIVISOR, FRONTERAS, MARGEN_MM, banda_ghz

# ---- 6. Malla: celdas de λ/DIVISOR en todo el dominio ----


def margen_de_aire() -> float:
    return float(MARGEN_MM or C0 / 1e6 / banda_ghz()[0] / 4)


def mallar(
    eje: int, cuerpos: list[Cuerpo], bornes: list[float], extremos: list[float], anchos: Any
) -> Any:
    """Las líneas de un eje. `bornes` son las coordenadas de los puertos; `anchos`, sus lados."""
    celda = C0 / 1e6 / banda_ghz()[1] / DIVISOR
    aire = [margen_de_aire() * (cara not in ("PEC", "PMC")) for cara in FRONTERAS[2 * eje :]]
    inicio, fin = extremos[0] - aire[0], extremos[1] + aire[1]
    exactas, auxiliares = [*bornes, inicio, fin], list[float]()
    for cuerpo in cuerpos:
        bajo, alto = cuerpo.bajo[eje], cuerpo.alto[eje]
        if not cuerpo.metal and alto - bajo < celda:
            auxiliares += list(np.linspace(bajo, alto, CELDAS_CAPA_FINA + 1)[1:-1])
        if cuerpo.radio:
            exactas += [bajo, alto]
            if np.count_nonzero(cuerpo.direccion) > 1:
                tramos = int(np.ceil((alto - bajo) / cuerpo.radio))
                auxiliares += list(np.linspace(bajo, alto, tramos + 1)[1:-1])
            elif cuerpo.direccion[eje] == 0:
                exactas.append(round((bajo + alto) / 2, 6))
            continue
        for borde, afuera in cuerpo.bordes(eje):
            if cuerpo.metal and eje != 2 and alto - bajo >= celda / 2:
                auxiliares += tercios(borde, afuera, celda / 2)
            else:
                exactas.append(borde)
        esquinas: list[float] = []
        for esquina in np.ravel(cuerpo.oblicuos(eje)):
            agregar(esquinas, esquina, celda / 4)
        auxiliares += esquinas
    fijas: list[float] = []
    for linea in exactas + auxiliares:
        if inicio <= linea <= fin:
            agregar(fijas, linea)
    # La segunda pasada divide las celdas que la primera haya dejado demasiado anchas.
    lineas = np.array(rellenar(rellenar(sorted(fijas), celda), celda))
    if not all(np.any((min(lados) < lineas) & (lineas < max(lados))) for lados in anchos):
        print("Aviso: un puerto mide una sola celda de ancho; la eficiencia puede salir errónea")
    return lineas


def rellenar(fijas: list[float], maxima: float) -> Any:
    """Divide los huecos, del más estrecho al más ancho, teniendo en cuenta las celdas vecinas."""
    anchos = np.diff(fijas)
    huecos, n = [[float(ancho)] for ancho in anchos], len(anchos)
    # De un eje simétrico se divide la primera mitad, después el hueco central, y se refleja.
    simetrico = np.allclose(anchos, anchos[::-1], rtol=0, atol=1e-6)
    propios = range((n + 1) // 2 if simetrico else n)
    for i in sorted(propios, key=lambda i: (simetrico and 2 * i + 1 == n, anchos[i])):
        if anchos[i] > maxima + 1e-6:
            ve_siguiente = i + 1 < n and not (simetrico and n - 3 <= 2 * i < n - 1)
            antes = huecos[i - 1][-1] if i > 0 else maxima
            despues = huecos[i + 1][0] if ve_siguiente else maxima
            huecos[i] = dividir(anchos[i], [antes, despues], maxima)
            if simetrico:
                huecos[n - 1 - i] = huecos[i][::-1]
    intermedias = [fijas[i] + np.cumsum(celdas[:-1]) for i, celdas in enumerate(huecos)]
    return np.sort(np.concatenate([fijas, *intermedias]))


def rampa(vecina: float, maxima: float, justa: bool) -> list[float]:
    """Celdas que crecen desde una vecina fina. Si es `justa`, la última mide la máxima."""
    if vecina * CRECIMIENTO >= maxima:
        return []
    pasos = np.ceil(np.log(maxima / vecina) / np.log(CRECIMIENTO))
    factor = (maxima / vecina) ** (1 / pasos) if justa else CRECIMIENTO
    return list(vecina * factor ** np.arange(1, pasos + 1))


def dividir(ancho: float, vecinas: list[float], maxima: float) -> list[float]:
    """Las celdas de un hueco: crecen desde cada extremo hasta cubrirlo y se encogen para caber."""
    lados = [rampa(vecina, maxima, justa=True) for vecina in vecinas]
    libres = [rampa(vecina, maxima, justa=False) for vecina in vecinas]
    if all(lados) and sum(lados[0] + lados[1]) >= ancho:
        lados, ultima = [[], []], list(vecinas)
        while sum(lados[0] + lados[1]) < ancho:
            for lado in [k for k in (0, 1) if ultima[k] < ultima[1 - k] + 1e-6]:
                ultima[lado] *= CRECIMIENTO
                lados[lado].append(ultima[0])
    elif not all(lados) and sum(libres[0] + libres[1]) > ancho:
        lados = [celdas[: np.searchsorted(np.cumsum(celdas), ancho) + 1] for celdas in libres]
    else:
        lados[0] += [maxima] * int(np.ceil((ancho - sum(lados[0] + lados[1])) / maxima - 1e-9))
    celdas = lados[0] + lados[1][::-1]
    return [celda * ancho / sum(celdas) for celda in celdas]
