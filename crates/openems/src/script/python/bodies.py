"""The part of `simulate.py` that reads back the bodies, for either mesh."""

from typing import Any, NamedTuple

import numpy as np
from design import ContinuousStructure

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
