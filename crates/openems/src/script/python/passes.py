"""The part of `simulate.py` that adds up the passes which elements and lines need."""

from math import pi
from pathlib import Path
from typing import Any

import numpy as np
from design import Pasada, impedancias

# ---- 6 ter. Suma de pasadas ----
# openEMS 0.0.35 ignora los inductores. Por eso cada elemento se simula como un puerto, que se
# excita en una pasada propia. Después las pasadas se suman de modo que en cada uno de esos puertos
# la tensión y la corriente cumplan la ley del elemento.


class Circuito:
    """Las pasadas del motor. La primera es la de la fuente, y siguen las de las cargas."""

    def __init__(self, puertos: list[Any], datos: Path) -> None:
        self.puertos, self.carpetas = {p.number: p for p in puertos}, [datos]
        for puerto in puertos:
            puerto.carpeta_propia = datos

    def cargas(self, f_hz: Any) -> dict[int, Any]:
        """La impedancia en que acaba cada puerto que necesita una pasada propia."""
        puertos = self.puertos.values()
        # La fuente de una línea refleja, y por eso tampoco los puertos en reposo están adaptados.
        hay_lineas = any(hasattr(puerto, "linea") for puerto in puertos)
        return {p.number: p.R for p in puertos if hay_lineas and not p.excite} | impedancias(f_hz)

    def leer(self, numero: int, f_hz: Any) -> Any:
        """La tensión y la corriente de un puerto, por frecuencia y por pasada."""
        puerto, lecturas = self.puertos[numero], []
        for carpeta in self.carpetas:
            puerto.CalcPort(str(carpeta), f_hz)
            lecturas.append([puerto.uf_tot, puerto.if_tot])
        return np.transpose(lecturas, (1, 2, 0))

    def factores(self, f_hz: Any) -> Any:
        """Cuánto cuenta cada pasada. La corriente entra en la antena, así que U + Z·I = 0."""
        filas = []
        for numero, impedancia in self.cargas(f_hz).items():
            tension, corriente = self.leer(numero, f_hz)
            filas.append(tension + np.reshape(impedancia, (-1, 1)) * corriente)
        if not filas:
            return np.ones((len(f_hz), 1))
        leyes = np.stack(filas, axis=1)
        resto = np.linalg.solve(leyes[:, :, 1:], -leyes[:, :, :1])
        return np.c_[np.ones(len(f_hz)), resto[:, :, 0]]


class PuertoDelCircuito:
    """Un puerto con los elementos ya puestos. Tiene los mismos nombres que uno de openEMS."""

    def __init__(self, circuito: Circuito, puerto: Any) -> None:
        self.circuito, self.number, self.R = circuito, puerto.number, puerto.R
        self.excite = puerto.excite

    def CalcPort(self, _carpeta: str, f_hz: Any) -> None:
        lecturas = self.circuito.leer(self.number, f_hz) * self.circuito.factores(f_hz)
        self.uf_tot, self.if_tot = lecturas.sum(axis=2)
        self.uf_inc = (self.uf_tot + self.R * self.if_tot) / 2
        self.uf_ref = self.uf_tot - self.uf_inc
        self.P_inc = np.abs(self.uf_inc) ** 2 / (2 * self.R)
        self.P_acc = np.real(self.uf_tot * np.conj(self.if_tot)) / 2


class CajaDelCircuito:
    """El campo lejano con los elementos ya puestos, a 1 m de distancia."""

    def __init__(self, circuito: Circuito, caja: Any) -> None:
        self.circuito, self.caja = circuito, caja

    def CalcNF2FF(self, _carpeta: str, f_hz: float, theta: Any, phi: Any, **opciones: Any) -> Any:
        factores, campo = self.circuito.factores(np.array([f_hz]))[0], 0
        for factor, carpeta in zip(factores, self.circuito.carpetas, strict=True):
            parte = self.caja.CalcNF2FF(str(carpeta), f_hz, theta, phi, **opciones)
            campo = campo + factor * np.array([parte.E_theta[0], parte.E_phi[0]])
        intensidad = np.sum(np.abs(campo) ** 2, axis=0) / (2 * 376.730)
        # Las direcciones cubren la esfera, así que la potencia es 4π por la intensidad media.
        pesos = np.abs(np.sin(np.radians(theta)))
        self.P_rad = [intensidad]
        self.Prad = [4 * pi * np.average(intensidad.mean(axis=1), weights=pesos)]
        return self


def sumar_pasadas(puertos: list[Any], cajas: list[Any], datos: Path, simular: Any) -> Any:
    """Hace las pasadas que faltan, y devuelve los puertos y las cajas del circuito completo."""
    circuito = Circuito(puertos, datos)
    for numero in circuito.cargas(np.array([1e9])):
        circuito.carpetas.append(datos / f"port_{numero}")
        circuito.puertos[numero].carpeta_propia = circuito.carpetas[-1]
        if simular:
            Pasada.puerto = numero
            simular(circuito.carpetas[-1])
    Pasada.puerto = 0
    elementos = impedancias(np.array([1e9]))
    propios = [PuertoDelCircuito(circuito, p) for p in puertos if p.number not in elementos]
    return propios, [CajaDelCircuito(circuito, caja) for caja in cajas[:1]]
