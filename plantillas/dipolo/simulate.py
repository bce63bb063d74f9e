"""Simulación FDTD de una antena con openEMS. Las longitudes van en milímetros.

    python simulate.py                 simula y escribe los resultados en results/
    python simulate.py --dry           solo construye la geometría y la malla
    python simulate.py --help          muestra las demás opciones

El diseño está en las secciones 1 a 4. El resto lo malla, lo simula y lo analiza.
"""

import argparse
import json
import os
import sys
import time
from math import cos, pi, sin, sqrt, tan  # noqa: F401
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

# En Windows, las bibliotecas de openEMS están en su carpeta de instalación.
if sys.platform == "win32" and os.environ.get("CSXCAD_INSTALL_PATH"):
    os.add_dll_directory(os.environ["CSXCAD_INSTALL_PATH"])
# openEMS 0.0.35 usa dos nombres que NumPy ya retiró.
vars(np).update(float=float, int=int)

from CSXCAD import ContinuousStructure  # noqa: E402
from openEMS import openEMS  # noqa: E402
from openEMS.physical_constants import C0, EPS0  # noqa: E402

# ---- 1. Parámetros ----
# Aquí solo van números, que --set puede cambiar. Las fórmulas van en las funciones.

# HUECO 1: cambia cada ... por tu valor, con punto decimal.
f_obj_mhz = ...  # tu frecuencia objetivo, en MHz
L = ...  # longitud total del dipolo, de punta a punta
gap = 2.0  # separación entre los dos brazos

PARAMETROS = [n for n, v in globals().items() if isinstance(v, int | float) or v is ...]
PARAMETROS = [n for n in PARAMETROS if n not in ("pi", "C0", "EPS0")]

# ---- 2. Ajustes de la simulación ----

# Caras xmin, xmax, ymin, ymax, zmin y zmax. MUR y PML_8 absorben; PEC y PMC reflejan.
FRONTERAS = ["PML_8", "PML_8", "PML_8", "PML_8", "PML_8", "PML_8"]
MARGEN_MM: float | None = None  # aire alrededor de la antena; con None se calcula
DIVISOR = 80.0  # celdas por longitud de onda, a la frecuencia más alta
CRECIMIENTO = 1.4  # cuánto puede crecer una celda respecto de su vecina
CELDAS_CAPA_FINA = 4  # celdas a través de un dieléctrico delgado
MAX_PASOS = 30000  # límite de pasos de tiempo
FIN_DB = -40.0  # la simulación acaba cuando la energía ha caído hasta aquí
CAMPO_LEJANO = True
CAMPO_LEJANO_GHZ: list[float] = []  # si está vacía, en la resonancia
PASO_THETA = 2.0  # en grados


def banda_ghz() -> tuple[float, float]:
    return 0.6 * f_obj_mhz / 1000, 1.4 * f_obj_mhz / 1000


def paredes_mm() -> dict[int, float]:
    """Dónde está cada cara PEC o PMC que no toca la antena. La cara 0 es xmin, y la 5, zmax."""
    return {}


# ---- 3. Geometría ----


def conductividad(permitividad: float, tangente: float, f_ghz: float) -> float:
    """La conductividad, en S/m, que da esa tangente de pérdidas a esa frecuencia."""
    return float(2 * pi * f_ghz * 1e9 * EPS0 * permitividad * tangente)


def geometria(CSX: ContinuousStructure) -> None:
    """Los cuerpos de la antena. Donde dos se solapan, cuenta el de mayor prioridad."""
    # HUECO 2: dibuja los dos brazos sobre el eje z, con el origen en el centro del dipolo.
    # Un hilo delgado es una caja cuyas esquinas solo difieren en una coordenada:
    #     cuerpo = CSX.AddMetal("nombre")
    #     cuerpo.AddBox([x1, y1, z1], [x2, y2, z2], priority=10)
    raise NotImplementedError("falta el HUECO 2: sustituye esta línea por la geometría")


# ---- 4. Puertos ----


def alimentacion(FDTD: openEMS) -> list[Any]:
    """Un puerto es una fuente con su resistencia, tendida entre dos conductores."""
    # HUECO 3: alimenta el dipolo con un puerto de 50 Ω. ¿Entre qué dos puntos va?
    #     inicio, fin = [x1, y1, z1], [x2, y2, z2]
    #     return [FDTD.AddLumpedPort(1, resistencia, inicio, fin, "z", excite=1, priority=5)]
    raise NotImplementedError("falta el HUECO 3: sustituye esta línea por el puerto")


# ---- 5. Lo que la malla necesita saber de cada cuerpo ----


class Cuerpo(NamedTuple):
    metal: bool
    indice: float  # raíz de la permitividad relativa
    bajo: Any  # esquinas de la caja que lo envuelve
    alto: Any
    radio: float  # solo en los cilindros, igual que la dirección de su eje
    direccion: Any
    contorno: dict[int, Any]  # solo en los polígonos: los vértices, por eje
    curvo: bool  # una esfera o un poliedro, que puede tener caras oblicuas en cualquier parte

    def es_caja(self) -> bool:
        return not self.radio and not self.contorno and not self.curvo

    def bordes(self, eje: int) -> list[tuple[float, float]]:
        """Cada borde perpendicular al eje: su posición y hacia dónde queda el exterior."""
        if eje not in self.contorno:
            return [(self.bajo[eje], -1), (self.alto[eje], 1)]
        u = self.contorno[eje]
        (v,) = (vertices for otro, vertices in self.contorno.items() if otro != eje)
        du, dv = np.roll(u, -1) - u, np.roll(v, -1) - v
        giro = np.sum(u * dv - v * du)
        return [(u[i], np.sign(dv[i] * giro)) for i in range(len(u)) if du[i] == 0 and dv[i] != 0]

    def oblicuos(self, eje: int) -> list[list[float]]:
        """El tramo del eje que ocupa cada lado oblicuo de un polígono."""
        if eje not in self.contorno:
            return [[self.bajo[eje], self.alto[eje]]] if self.curvo else []
        du, dv = (np.roll(vertices, -1) - vertices for vertices in self.contorno.values())
        u = self.contorno[eje]
        return [sorted([u[i], u[(i + 1) % len(u)]]) for i in np.flatnonzero(du * dv)]


def pista(camino: Any, ancho: float) -> Any:
    """El contorno de una pista de extremos rectos. `camino` da los puntos de su eje: [xs, ys]."""
    puntos = np.array(camino[0]) + 1j * np.array(camino[1])
    puntos = puntos[np.r_[True, np.diff(puntos) != 0]]
    rumbos = np.diff(puntos) / abs(np.diff(puntos))
    antes, despues = np.r_[rumbos[0], rumbos], np.r_[rumbos, rumbos[-1]]
    lado = 1j * ancho / np.conj(antes + despues)
    contorno = np.r_[puntos + lado, (puntos - lado)[::-1]]
    return np.round([contorno.real, contorno.imag], 9)


def poliedro(material: Any, vertices: Any, caras: Any, priority: int) -> None:
    """Un sólido limitado por triángulos. Cada cara da los números de sus tres vértices."""
    solido = material.AddPolyhedron(priority=priority)
    for vertice in vertices:
        solido.AddVertex(*vertice)
    for cara in caras:
        solido.AddFace(cara)


def leer_cuerpos(CSX: ContinuousStructure) -> list[Cuerpo]:
    """Además redondea las coordenadas: una lámina que no cae justo en su línea desaparece."""
    cuerpos = []
    for pieza in CSX.GetAllPrimitives():
        forma, material = pieza.GetTypeName(), pieza.GetProperty()
        radio, direccion, contorno = 0.0, np.zeros(3), {}
        if forma in ("Box", "Cylinder"):
            pieza.SetStart(np.round(pieza.GetStart(), 6))
            pieza.SetStop(np.round(pieza.GetStop(), 6))
            bajo, alto = np.sort([pieza.GetStart(), pieza.GetStop()], axis=0)
            if forma == "Cylinder":
                radio, direccion = pieza.GetRadius(), (alto - bajo) / np.linalg.norm(alto - bajo)
                saliente = radio * np.sqrt(np.maximum(1 - direccion**2, 0))
                bajo, alto = bajo - saliente, alto + saliente
        elif forma in ("Polygon", "LinPoly"):
            normal, (u, v) = pieza.GetNormDir(), np.round(pieza.GetCoords(), 6)
            pieza.SetElevation(round(pieza.GetElevation(), 6))
            grosor = pieza.GetLength() if forma == "LinPoly" else 0
            contorno = {(normal + 1) % 3: u, (normal + 2) % 3: v}
            cotas = {normal: pieza.GetElevation() + np.array([0, grosor]), **contorno}
            bajo, alto = np.array([[min(cotas[eje]), max(cotas[eje])] for eje in range(3)]).T
        elif forma == "Polyhedron":
            caras = [pieza.GetFace(i) for i in range(pieza.GetNumFaces())]
            vertices = np.round([pieza.GetVertex(i) for i in np.unique(caras)], 6)
            bajo, alto = vertices.min(axis=0), vertices.max(axis=0)
        elif forma == "Sphere":
            bajo, alto = np.array(pieza.GetCenter()) + [[-pieza.GetRadius()], [pieza.GetRadius()]]
        else:
            bajo, alto = np.sort(pieza.GetBoundBox(), axis=0)
        curvo = forma in ("Sphere", "Polyhedron")
        if material.GetTypeString() in ("Metal", "ConductingSheet"):
            cuerpos.append(Cuerpo(True, 1, bajo, alto, radio, direccion, contorno, curvo))
        elif material.GetTypeString() == "Material":
            indice = np.sqrt(np.max(material.GetMaterialProperty("epsilon")))
            cuerpos.append(Cuerpo(False, indice, bajo, alto, radio, direccion, contorno, curvo))
    return cuerpos


def agregar(lineas: list[float], nueva: float, holgura: float = 1e-6) -> None:
    """Añade una línea de malla, salvo que ya haya otra muy cerca."""
    if all(abs(nueva - linea) > holgura for linea in lineas):
        lineas.append(nueva)


def tercios(borde: float, afuera: float, celda: float) -> list[float]:
    """Regla de los tercios: el borde de un metal queda a un tercio de la línea interior."""
    return [borde - afuera * celda / 3, borde + 2 * afuera * celda / 3]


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


# ---- 7. Resultados ----


def guardar_tabla(ruta: Path, columnas: dict[str, Any]) -> None:
    filas = np.column_stack(list(columnas.values()))
    np.savetxt(ruta, filas, "%.9g", ",", header=",".join(columnas), comments="")


def guardar_curvas(ruta: Path, x: Any, curvas: dict[str, Any], ejes: tuple[str, str]) -> None:
    figura = Figure(layout="tight")
    grafica = figura.add_subplot(xlabel=ejes[0], ylabel=ejes[1])
    for nombre, y in curvas.items():
        grafica.plot(x, y, label=nombre)
    grafica.grid()
    grafica.legend()
    figura.savefig(ruta)


def decibelios(amplitud: Any) -> Any:
    return 20 * np.log10(np.maximum(np.abs(amplitud), 1e-15))


def ancho_de_banda(f_ghz: Any, s11_db: Any, minimo: int) -> dict[str, Any] | None:
    """El intervalo alrededor de la resonancia en que S11 no pasa de -10 dB."""
    if s11_db[minimo] > -10:
        return None
    fuera = np.flatnonzero(s11_db > -10)
    primero = max(fuera[fuera < minimo], default=-1) + 1
    ultimo = min(fuera[fuera > minimo], default=len(f_ghz)) - 1
    return {
        "f_low_ghz": f_ghz[primero],
        "f_high_ghz": f_ghz[ultimo],
        "bw_mhz": (f_ghz[ultimo] - f_ghz[primero]) * 1000,
        "fbw_pct": (f_ghz[ultimo] - f_ghz[primero]) / f_ghz[minimo] * 100,
        "touches_band_edge": bool(primero == 0 or ultimo == len(f_ghz) - 1),
    }


def adaptacion(puertos: list[Any], fuente: Any, datos: Path, salida: Path) -> dict[str, Any]:
    """S11 es la onda reflejada entre la incidente, y Zin, la tensión entre la corriente."""
    f_ghz = np.linspace(*banda_ghz(), 1001)
    for puerto in puertos:
        puerto.CalcPort(str(datos), f_ghz * 1e9)
    if not (np.all(np.abs(fuente.uf_tot) > 0) and np.all(np.abs(fuente.if_tot) > 0)):
        raise RuntimeError("el puerto no registró señal: revisa que una dos conductores")
    s11, zin = fuente.uf_ref / fuente.uf_inc, fuente.uf_tot / fuente.if_tot
    s11_db = decibelios(s11)
    columnas = {"f_GHz": f_ghz, "S11_dB": s11_db, "S11_re": s11.real, "S11_im": s11.imag}
    guardar_tabla(salida / "s11.csv", columnas | {"Zin_re": zin.real, "Zin_im": zin.imag})
    curvas = {
        f"S{p.number}{fuente.number}_dB": decibelios(
            p.uf_ref / fuente.uf_inc * np.sqrt(fuente.R / p.R)
        )
        for p in puertos
    }
    if len(puertos) > 1:
        guardar_tabla(salida / "s_params.csv", {"f_GHz": f_ghz} | curvas)
    else:
        filas, cabecera = np.c_[f_ghz, s11.real, s11.imag], f"GHz S RI R {float(fuente.R)}"
        np.savetxt(salida / "s11.s1p", filas, "%.9g", header=cabecera)
    guardar_curvas(salida / "s11.png", f_ghz, curvas, ("Frecuencia (GHz)", "Módulo (dB)"))
    partes = {"Resistencia": zin.real, "Reactancia": zin.imag}
    guardar_curvas(salida / "zin.png", f_ghz, partes, ("Frecuencia (GHz)", "Zin (Ω)"))
    minimo = int(np.argmin(s11_db))
    return {
        "f_res_ghz": f_ghz[minimo],
        "s11_min_db": s11_db[minimo],
        "zin_at_fres_ohm": [zin[minimo].real, zin[minimo].imag],
        "bw_10db": ancho_de_banda(f_ghz, s11_db, minimo),
    }


def cajas_de_campo(FDTD: openEMS, lineas: list[Any]) -> list[Any]:
    """La caja que rodea la antena y, si hay una pared PEC, otra que acaba a una celda de ella."""
    cajas = [FDTD.CreateNF2FFBox()]
    if "PEC" in FRONTERAS:
        esquinas = np.array([cajas[0].start, cajas[0].stop])
        for cara in np.flatnonzero(np.array(FRONTERAS) == "PEC"):
            esquinas[cara % 2, cara // 2] = lineas[cara // 2][-2 if cara % 2 else 1]
        cajas.append(FDTD.CreateNF2FFBox("nf2ff_sin_pared", *esquinas))
    return cajas


def radiacion(cajas: Any, fuente: Any, f_ghz: float, datos: Path, salida: Path) -> dict[str, Any]:
    """El campo lejano, calculado a partir del campo sobre una caja que rodea la antena."""
    theta, phi = np.arange(-180, 180 + PASO_THETA / 2, PASO_THETA), np.arange(0, 180, 15)
    campo = cajas[0].CalcNF2FF(str(datos), f_ghz * 1e9, theta, phi, read_cached=False)
    radiada, intensidad = float(campo.Prad[0]), campo.P_rad[0]
    for caja in cajas[1:]:
        # Sobre una pared PEC openEMS da la mitad del campo magnético, y pierde así la potencia de
        # un cuarto de celda. La segunda caja pierde la de la celda entera.
        sin_pared = caja.CalcNF2FF(str(datos), f_ghz * 1e9, [0], [0], read_cached=False)
        radiada += (radiada - float(sin_pared.Prad[0])) / 3
    # Detrás de una pared PEC o PMC no hay campo, pero openEMS cuenta allí el de la imagen.
    t, p = np.meshgrid(np.radians(theta), np.radians(phi), indexing="ij")
    direccion = [np.sin(t) * np.cos(p), np.sin(t) * np.sin(p), np.cos(t)]
    for cara, frontera in enumerate(FRONTERAS):
        if frontera in ("PEC", "PMC"):
            radiada /= 2
            intensidad = intensidad * (direccion[cara // 2] * (-1) ** cara > -1e-9)
    directividad = 10 * np.log10(np.maximum(4 * pi * intensidad / radiada, 1e-10))
    fuente.CalcPort(str(datos), np.array([f_ghz * 1e9]))
    maxima, aceptada = float(directividad.max()), float(fuente.P_acc[0])
    cortes = {"D_phi0_dBi": directividad[:, 0], "D_phi90_dBi": directividad[:, 6]}
    guardar_tabla(salida / f"farfield_{f_ghz:.4g}GHz.csv", {"theta_deg": theta} | cortes)
    cortes = {nombre: np.maximum(corte, maxima - 40) for nombre, corte in cortes.items()}
    ejes = ("θ (grados)", "Directividad (dBi)")
    guardar_curvas(salida / f"pattern_{f_ghz:.4g}GHz.png", theta, cortes, ejes)
    return {
        "f_ghz": f_ghz,
        "Dmax_dBi": maxima,
        "rad_efficiency_pct": 100 * radiada / aceptada,
        "gain_dBi": maxima + 10 * np.log10(radiada / aceptada),
        "realized_gain_dBi": maxima + 10 * np.log10(radiada / fuente.P_inc[0]),
        "Prad_W": radiada,
        "Pacc_W": aceptada,
    }


# ---- 8. Programa principal ----


def leer_opciones() -> argparse.Namespace:
    lector = argparse.ArgumentParser(description="Simula la antena.", allow_abbrev=False)
    opcion = lector.add_argument
    opcion("--dry", action="store_true", help="construye la geometría y la malla, sin simular")
    opcion("--post-only", action="store_true", help="analiza de nuevo la última simulación")
    opcion("--no-ff", action="store_true", help="omite el campo lejano")
    opcion("--set", action="append", default=[], metavar="NOMBRE=VALOR", help="cambia un parámetro")
    opcion("--tag", default="", help="guarda los resultados en results/TAG")
    opcion("--ff-freq", action="append", type=float, metavar="GHZ", help="campo lejano a esa f")
    opciones = lector.parse_args()
    if opciones.tag.startswith(".") or not all(c.isalnum() or c in "_.-" for c in opciones.tag):
        lector.error("--tag admite letras, cifras y los signos _ . - y no empieza por un punto")
    for cambio in opciones.set:
        nombre, _, valor = cambio.partition("=")
        if nombre not in PARAMETROS:
            lector.error(f"no existe el parámetro {nombre}; hay: {', '.join(PARAMETROS)}")
        try:
            globals()[nombre] = float(valor)
        except ValueError:
            lector.error(f"--set {nombre} necesita un número, con punto decimal: {valor}")
    if faltan := [nombre for nombre in PARAMETROS if globals()[nombre] is ...]:
        sys.exit(f"Falta dar valor, en la sección 1, a: {', '.join(faltan)}")
    if not all(banda_ghz()[0] <= f_ghz <= banda_ghz()[1] for f_ghz in opciones.ff_freq or []):
        lector.error(f"--ff-freq debe estar dentro de la banda, en GHz: {banda_ghz()}")
    return opciones


def calcular_lineas(CSX: ContinuousStructure, puertos: list[Any]) -> list[Any]:
    # No se usan AddEdges2Grid ni SmoothMeshLines, que fallan sin avisar en openEMS 0.0.35.
    cuerpos = leer_cuerpos(CSX)
    bornes = np.round([punto for p in puertos for punto in (p.start, p.stop)], 6)
    puntos = np.array([*bornes, *(punto for c in cuerpos for punto in (c.bajo, c.alto))])
    extremos = np.c_[puntos.min(axis=0), puntos.max(axis=0)]
    for cara, posicion in paredes_mm().items():
        extremos[cara // 2, cara % 2] = posicion
    if np.ptp(extremos) > 100 * C0 / 1e6 / banda_ghz()[1]:
        sys.exit("La antena mide más de cien longitudes de onda: revisa las unidades")
    lineas = []
    for eje in range(3):
        pares = zip(puertos, bornes[::2, eje], bornes[1::2, eje], strict=True)
        anchos = [(a, b) for puerto, a, b in pares if puerto.exc_ny != eje and a != b]
        lineas.append(mallar(eje, cuerpos, list(bornes[:, eje]), list(extremos[eje]), anchos))
    return lineas


def poner_malla(CSX: ContinuousStructure, lineas: list[Any]) -> dict[str, Any]:
    CSX.GetGrid().SetDeltaUnit(1e-3)
    for eje in range(3):
        CSX.GetGrid().SetLines("xyz"[eje], lineas[eje])
    menor = np.array([np.diff(eje).min() for eje in lineas])
    return {
        "lines": [len(eje) for eje in lineas],
        "cells": int(np.prod([len(eje) - 1 for eje in lineas])),
        "min_cell_mm": list(menor),
        "max_cell_mm": [np.diff(eje).max() for eje in lineas],
        "mesh_res_mm": C0 / 1e6 / banda_ghz()[1] / DIVISOR,
        "air_margin_mm": margen_de_aire(),
        "sim_box_mm": [[eje[0] for eje in lineas], [eje[-1] for eje in lineas]],
        "dt_courant_s": 1e-3 / C0 / np.sqrt(np.sum(menor**-2)),  # límite de estabilidad
    }


def construir(opciones: argparse.Namespace) -> tuple[Any, Any, list[Any], list[Any]]:
    # Un pulso gaussiano excita toda la banda en una sola simulación.
    f_min, f_max = (f_ghz * 1e9 for f_ghz in banda_ghz())
    FDTD, CSX = openEMS(NrTS=MAX_PASOS, EndCriteria=10 ** (FIN_DB / 10)), ContinuousStructure()
    FDTD.SetCSX(CSX)
    FDTD.SetGaussExcite((f_min + f_max) / 2, (f_max - f_min) / 2)
    FDTD.SetBoundaryCond(FRONTERAS)
    geometria(CSX)
    puertos, lineas = alimentacion(FDTD), list[Any]()
    return FDTD, CSX, puertos, lineas


def main() -> None:
    opciones, comienzo = leer_opciones(), time.monotonic()
    parametros = {nombre: globals()[nombre] for nombre in PARAMETROS}
    carpeta = Path(__file__).resolve().parent
    datos, salida = carpeta / "sim" / (opciones.tag or "base"), carpeta / "results" / opciones.tag

    FDTD, CSX, puertos, lineas = construir(opciones)
    fuente = next((puerto for puerto in puertos or [] if puerto.excite), None)
    if fuente is None:
        sys.exit("alimentacion() debe devolver una lista de puertos, uno de ellos con excite=1")
    lineas = lineas or calcular_lineas(CSX, puertos)
    malla = poner_malla(CSX, lineas) | {"params": parametros}
    con_campo = bool(CAMPO_LEJANO or opciones.ff_freq) and not opciones.no_ff
    cajas = cajas_de_campo(FDTD, lineas) if con_campo else []

    salida.mkdir(parents=True, exist_ok=True)
    CSX.Write2XML(str(salida / "model.xml"))
    (salida / "mesh_info.json").write_text(json.dumps(malla, indent=2))
    print("MALLA_JSON:" + json.dumps(malla), flush=True)
    if opciones.dry:
        return
    if not opciones.post_only:
        datos.mkdir(parents=True, exist_ok=True)
        FDTD.Run(str(datos), cleanup=True)
    elif not datos.is_dir() or (con_campo and not any(datos.glob("nf2ff_E*"))):
        sys.exit(f"--post-only necesita una simulación anterior, con las mismas opciones: {datos}")

    resumen: dict[str, Any] = {"project": carpeta.name, "tag": opciones.tag, "params": parametros}
    resumen |= adaptacion(puertos, fuente, datos, salida)
    frecuencias = opciones.ff_freq or CAMPO_LEJANO_GHZ or [resumen["f_res_ghz"]]
    resumen["farfield"] = [radiacion(cajas, fuente, f, datos, salida) for f in frecuencias if cajas]
    resumen |= {"cells": malla["cells"], "elapsed_s": round(time.monotonic() - comienzo, 1)}
    (salida / "summary.json").write_text(json.dumps(resumen, indent=2))
    print("RESUMEN_JSON:" + json.dumps(resumen))


if __name__ == "__main__":
    main()
