//! The modes of an optical waveguide, by full-vector finite elements.
//!
//! Lengths are in µm. A mode varies as exp(iβz − iωt), so loss is a positive imaginary part. Axes 0
//! and 1 span the cross-section, and axis 2 runs along the guide.
//!
//! [`search`] finds the guided modes on a coarse mesh. [`solve`] follows each of them through finer
//! meshes and a wider window, which gives its error bars.
//!
//! Each module uses only those above it:
//!
//! | Module | Its job |
//! |---|---|
//! | `waveguide` | What a caller describes |
//! | `edges`, `section` | Where the cross-section changes, its symmetry and its cladding |
//! | `basis`, `rectangle`, `triangle`, `element` | Second-order edge elements |
//! | `lines`, `cut_cell`, `mesh` | A mesh whose sides follow every interface |
//! | `scalar`, `space`, `matrices` | The discrete eigenproblem |
//! | `factor`, `krylov` | Its solution near a shift |
//! | `field` | A mode's field, and what is integrated from it |
//! | `search`, `window`, `refine` | From a waveguide to modes with error bars |

mod basis;
mod cut_cell;
mod edges;
mod element;
mod factor;
mod field;
mod krylov;
mod lines;
mod matrices;
mod mesh;
mod rectangle;
mod refine;
mod scalar;
mod search;
mod section;
mod space;
mod triangle;
mod waveguide;
mod window;

pub use edges::edges;
pub use field::{Field, FieldValue};
pub use refine::{Estimate, Mode, Solution, solve};
pub use search::{CoarseMode, Search, search};
pub use waveguide::{Bend, Medium, Mirror, Point, Profile, Span, Trace, Wall, Waveguide};
