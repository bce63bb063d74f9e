//! Tasks on the Tidy3D service.
