//! Tidy3D simulations, cloud tasks, results and their checks.
