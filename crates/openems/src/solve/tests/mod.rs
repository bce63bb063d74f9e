//! Solves on the real engine, against publications, closed forms and nec2c.
