//! The dimensions of result arrays, and the points along one of them.

use anyhow::{Result, ensure};

/// In µm/s.
pub(super) const SPEED_OF_LIGHT: f64 = 2.997_924_58e14;

/// In the order of the columns of `observables.csv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dimension {
    Frequency,
    Time,
    Direction,
    Mode,
    OrderX,
    OrderY,
    X,
    Y,
    Z,
    Radius,
    Theta,
    Phi,
    Ux,
    Uy,
}

use Dimension::{
    Direction, Frequency, Mode, OrderX, OrderY, Phi, Radius, Theta, Time, Ux, Uy, X, Y, Z,
};

impl Dimension {
    pub(super) const ALL: [Self; 14] = [
        Frequency, Time, Direction, Mode, OrderX, OrderY, X, Y, Z, Radius, Theta, Phi, Ux, Uy,
    ];
    pub(super) const SPACE: [Self; 3] = [X, Y, Z];

    /// The file does not store the order of an array's dimensions; its class fixes it.
    pub(super) fn of_class(class: &str) -> Option<&'static [Self]> {
        Some(match class {
            "ScalarFieldDataArray" | "FieldProjectionCartesianDataArray" => &[X, Y, Z, Frequency],
            "ScalarFieldTimeDataArray" => &[X, Y, Z, Time],
            "ScalarModeFieldDataArray" => &[X, Y, Z, Frequency, Mode],
            "FluxDataArray" | "FreqDataArray" => &[Frequency],
            "FluxTimeDataArray" | "TimeDataArray" => &[Time],
            "ModeAmpsDataArray" => &[Direction, Frequency, Mode],
            "ModeAmpsTimeDataArray" => &[Direction, Time, Mode],
            "ModeIndexDataArray"
            | "GroupIndexDataArray"
            | "ModeDispersionDataArray"
            | "FreqModeDataArray" => &[Frequency, Mode],
            "DiffractionDataArray" => &[OrderX, OrderY, Frequency],
            "FieldProjectionAngleDataArray" => &[Radius, Theta, Phi, Frequency],
            "FieldProjectionKSpaceDataArray" => &[Ux, Uy, Radius, Frequency],
            _ => return None,
        })
    }

    /// Whether each point is a case of its own, so that its neighbours say nothing about it.
    pub(super) fn is_discrete(self) -> bool {
        matches!(self, Direction | Mode | OrderX | OrderY)
    }

    /// Whether a field varies along it: a position or a direction in space.
    pub(super) fn is_spatial(self) -> bool {
        matches!(self, X | Y | Z | Theta | Phi | Ux | Uy)
    }

    /// Tidy3D's name for the coordinate.
    pub(super) fn stored_name(self) -> &'static str {
        self.names().0
    }

    /// Our name for the coordinate, with its unit.
    pub(super) fn column(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Frequency => ("f", "frequency_hz"),
            Time => ("t", "time_s"),
            Direction => ("direction", "direction"),
            Mode => ("mode_index", "mode_index"),
            OrderX => ("orders_x", "order_x"),
            OrderY => ("orders_y", "order_y"),
            X => ("x", "x_um"),
            Y => ("y", "y_um"),
            Z => ("z", "z_um"),
            Radius => ("r", "r_um"),
            Theta => ("theta", "theta_rad"),
            Phi => ("phi", "phi_rad"),
            Ux => ("ux", "ux"),
            Uy => ("uy", "uy"),
        }
    }

    /// A coordinate as text that reads back as the same number.
    pub(super) fn exact(self, coordinate: f64) -> String {
        match self {
            Direction if coordinate > 0.0 => "+".to_owned(),
            Direction => "-".to_owned(),
            Mode | OrderX | OrderY => coordinate.to_string(),
            _ => format!("{coordinate:?}"),
        }
    }

    /// The reverse of [`Self::exact`].
    pub(super) fn read(text: &str) -> Option<f64> {
        match text {
            "+" => Some(1.0),
            "-" => Some(-1.0),
            number => number.parse().ok(),
        }
    }

    /// A coordinate as a reader wants it, such as `wavelength 1.55 µm`.
    pub(super) fn describe(self, coordinate: f64) -> String {
        let rounded = |value: f64| (value * 1e4).round() / 1e4 + 0.0;
        match self {
            Frequency => format!("wavelength {} µm", rounded(SPEED_OF_LIGHT / coordinate)),
            Time => format!("time {} ps", rounded(coordinate * 1e12)),
            Mode => format!("mode {coordinate}"),
            Direction | OrderX | OrderY => format!("{} {}", self.column(), self.exact(coordinate)),
            X | Y | Z | Radius => format!("{} {} µm", self.stored_name(), rounded(coordinate)),
            Theta | Phi => format!(
                "{} {}°",
                self.column().replace("_rad", ""),
                rounded(coordinate.to_degrees())
            ),
            Ux | Uy => format!("{} {}", self.column(), rounded(coordinate)),
        }
    }
}

/// The points of an array along one dimension.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Axis {
    pub(super) dimension: Dimension,
    /// The coordinates in the file.
    pub(super) stored: Vec<f64>,
    /// The whole axis, where the file holds one side of a symmetry plane.
    pub(super) mirrored: Option<Vec<Point>>,
}

/// A point of an axis, and where its values come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Point {
    pub(super) coordinate: f64,
    pub(super) stored_index: usize,
    /// -1 where a symmetry plane turns the value over.
    pub(super) sign: f64,
}

impl Axis {
    pub(super) fn len(&self) -> usize {
        self.mirrored.as_ref().map_or(self.stored.len(), Vec::len)
    }

    pub(super) fn point(&self, index: usize) -> Point {
        match &self.mirrored {
            Some(points) => points[index],
            None => Point {
                coordinate: self.stored[index],
                stored_index: index,
                sign: 1.0,
            },
        }
    }

    pub(super) fn points(&self) -> impl Iterator<Item = Point> {
        (0..self.len()).map(|index| self.point(index))
    }

    /// At most `count` points at even steps of the index, with both ends.
    pub(super) fn thinned(&self, count: usize) -> Vec<Point> {
        let last = self.len().saturating_sub(1);
        match count {
            _ if count >= self.len() => self.points().collect(),
            0 | 1 => vec![self.point(last / 2)],
            _ => (0..count)
                .map(|step| self.point((step * last + (count - 1) / 2) / (count - 1)))
                .collect(),
        }
    }

    /// Where a stored value stands on the whole axis.
    pub(super) fn coordinate_of(&self, stored_index: usize) -> f64 {
        let stored = self.stored[stored_index];
        self.mirrored
            .iter()
            .flatten()
            .filter(|point| point.stored_index == stored_index)
            .map(|point| point.coordinate)
            .min_by(|left, right| (left - stored).abs().total_cmp(&(right - stored).abs()))
            .unwrap_or(stored)
    }
}

/// The point nearest to `coordinate`.
pub(super) fn nearest(points: impl Iterator<Item = Point>, coordinate: f64) -> Option<Point> {
    let distance = |point: &Point| (point.coordinate - coordinate).abs();
    points.min_by(|left, right| distance(left).total_cmp(&distance(right)))
}

/// The point nearest to the middle of the range.
pub(super) fn middle(points: &[Point]) -> Option<Point> {
    let coordinates = || points.iter().map(|point| point.coordinate);
    let centre = coordinates()
        .reduce(f64::min)?
        .midpoint(coordinates().reduce(f64::max)?);
    nearest(points.iter().copied(), centre)
}

/// Refuses a wavelength far outside the recorded band, which is most often one in another unit.
pub(super) fn check_wavelength(
    wavelength_um: f64,
    frequencies_hz: impl Iterator<Item = f64>,
) -> Result<()> {
    /// The share of a wavelength by which it may lie outside the band.
    const MARGIN: f64 = 0.05;
    let (shortest, longest) = frequencies_hz
        .map(|frequency| SPEED_OF_LIGHT / frequency)
        .fold((f64::INFINITY, 0.0_f64), |(low, high), one| {
            (low.min(one), high.max(one))
        });
    ensure!(
        shortest <= longest,
        "nothing here was recorded by wavelength; leave `wavelength_um` out"
    );
    ensure!(
        (shortest * (1.0 - MARGIN)..=longest * (1.0 + MARGIN)).contains(&wavelength_um),
        "`wavelength_um` is outside the recorded {shortest:.4} to {longest:.4} um: {wavelength_um}"
    );
    Ok(())
}
