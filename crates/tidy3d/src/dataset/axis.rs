//! The dimensions of result arrays, and the points along one of them.

use anyhow::{Result, ensure};

use crate::model::LIGHT_UM_PER_S;

pub(crate) const PS_PER_S: f64 = 1e12;
/// The decimals of a coordinate in a name or a message.
pub(crate) const DECIMALS: i32 = 4;

/// A dimension of an array. The variants are in the order of the columns of `observables.csv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dimension {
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
    pub(crate) const ALL: [Self; 14] = [
        Frequency, Time, Direction, Mode, OrderX, OrderY, X, Y, Z, Radius, Theta, Phi, Ux, Uy,
    ];
    pub(crate) const SPACE: [Self; 3] = [X, Y, Z];

    /// The dimensions of an array of this Tidy3D class, in order. The file does not store the order.
    pub(crate) fn of_class(class: &str) -> Option<&'static [Self]> {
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

    /// True if the points are separate cases, such as modes, and not samples of a continuous range.
    pub(crate) fn is_discrete(self) -> bool {
        matches!(self, Direction | Mode | OrderX | OrderY)
    }

    /// True for a position or a direction in space.
    pub(crate) fn is_spatial(self) -> bool {
        matches!(self, X | Y | Z | Theta | Phi | Ux | Uy)
    }

    /// Tidy3D's name for the coordinate.
    pub(crate) fn stored_name(self) -> &'static str {
        match self {
            Frequency => "f",
            Time => "t",
            Direction => "direction",
            Mode => "mode_index",
            OrderX => "orders_x",
            OrderY => "orders_y",
            X => "x",
            Y => "y",
            Z => "z",
            Radius => "r",
            Theta => "theta",
            Phi => "phi",
            Ux => "ux",
            Uy => "uy",
        }
    }

    /// The coordinate's column in `observables.csv`, whose name includes the unit.
    pub(crate) fn column(self) -> &'static str {
        match self {
            Frequency => "frequency_hz",
            Time => "time_s",
            Direction => "direction",
            Mode => "mode_index",
            OrderX => "order_x",
            OrderY => "order_y",
            X => "x_um",
            Y => "y_um",
            Z => "z_um",
            Radius => "r_um",
            Theta => "theta_rad",
            Phi => "phi_rad",
            Ux => "ux",
            Uy => "uy",
        }
    }

    /// A coordinate as text that reads back as the same number.
    pub(crate) fn format_coordinate(self, coordinate: f64) -> String {
        match self {
            Direction if coordinate > 0.0 => "+".to_owned(),
            Direction => "-".to_owned(),
            Mode | OrderX | OrderY => coordinate.to_string(),
            _ => format!("{coordinate:?}"),
        }
    }

    /// The inverse of [`Self::format_coordinate`].
    pub(crate) fn parse_coordinate(text: &str) -> Option<f64> {
        match text {
            "+" => Some(1.0),
            "-" => Some(-1.0),
            number => number.parse().ok(),
        }
    }

    /// A coordinate as text for a reader, such as `wavelength 1.55 µm`.
    pub(crate) fn describe(self, coordinate: f64) -> String {
        self.describe_to(coordinate, DECIMALS)
    }

    /// The same, rounded to this many decimals.
    pub(crate) fn describe_to(self, coordinate: f64, decimals: i32) -> String {
        let scale = 10_f64.powi(decimals);
        // Adding 0.0 turns -0.0 into 0.0.
        let rounded = |value: f64| (value * scale).round() / scale + 0.0;
        match self {
            Frequency => format!("wavelength {} µm", rounded(LIGHT_UM_PER_S / coordinate)),
            Time => format!("time {} ps", rounded(coordinate * PS_PER_S)),
            Mode => format!("mode {coordinate}"),
            Direction | OrderX | OrderY => {
                format!("{} {}", self.column(), self.format_coordinate(coordinate))
            }
            X | Y | Z | Radius => format!("{} {} µm", self.stored_name(), rounded(coordinate)),
            Theta | Phi => format!(
                "{} {}°",
                self.stored_name(),
                rounded(coordinate.to_degrees())
            ),
            Ux | Uy => format!("{} {}", self.column(), rounded(coordinate)),
        }
    }
}

/// The points of an array along one dimension.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Axis {
    pub(crate) dimension: Dimension,
    /// The coordinates in the file.
    pub(crate) stored: Vec<f64>,
    /// The points of the whole axis, if the file holds only one side of a symmetry plane.
    pub(crate) mirrored: Option<Vec<Point>>,
}

/// A point of an axis, and where its values come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub(crate) coordinate: f64,
    pub(crate) stored_index: usize,
    /// The factor on the stored value, which is -1 for the mirror image of an odd component.
    pub(crate) sign: f64,
}

impl Axis {
    pub(crate) fn len(&self) -> usize {
        self.mirrored.as_ref().map_or(self.stored.len(), Vec::len)
    }

    pub(crate) fn point(&self, index: usize) -> Point {
        match &self.mirrored {
            Some(points) => points[index],
            None => Point {
                coordinate: self.stored[index],
                stored_index: index,
                sign: 1.0,
            },
        }
    }

    pub(crate) fn points(&self) -> impl Iterator<Item = Point> {
        (0..self.len()).map(|index| self.point(index))
    }

    /// At most `count` points at even steps of the index, with both ends.
    pub(crate) fn thinned(&self, count: usize) -> Vec<Point> {
        if count >= self.len() {
            return self.points().collect();
        }
        let last = self.len() - 1;
        if count <= 1 {
            return vec![self.point(last / 2)];
        }
        let steps = count - 1;
        // Adding half of the divisor rounds to the nearest index.
        (0..count)
            .map(|step| self.point((step * last + steps / 2) / steps))
            .collect()
    }

    /// The first and the last coordinate, unless the axis is empty.
    pub(crate) fn ends(&self) -> Option<[f64; 2]> {
        let last = self.len().checked_sub(1)?;
        Some([self.point(0).coordinate, self.point(last).coordinate])
    }

    /// The coordinate of a stored value on the whole axis: of the points that use the value, the
    /// one nearest to the stored coordinate.
    pub(crate) fn coordinate_of(&self, stored_index: usize) -> f64 {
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
pub(crate) fn nearest(points: impl Iterator<Item = Point>, coordinate: f64) -> Option<Point> {
    let distance = |point: &Point| (point.coordinate - coordinate).abs();
    points.min_by(|left, right| distance(left).total_cmp(&distance(right)))
}

/// The point nearest to the middle of the range.
pub(crate) fn middle(points: &[Point]) -> Option<Point> {
    let coordinates = || points.iter().map(|point| point.coordinate);
    let centre = coordinates()
        .reduce(f64::min)?
        .midpoint(coordinates().reduce(f64::max)?);
    nearest(points.iter().copied(), centre)
}

/// Refuses a wavelength far outside the recorded band, which is most often one in another unit.
pub(crate) fn check_wavelength(
    wavelength_um: f64,
    frequencies_hz: impl Iterator<Item = f64>,
) -> Result<()> {
    /// How far outside the band a wavelength may be, relative to the band's edge.
    const MARGIN: f64 = 0.05;
    let mut shortest = f64::INFINITY;
    let mut longest = 0.0_f64;
    for frequency_hz in frequencies_hz {
        let recorded_um = LIGHT_UM_PER_S / frequency_hz;
        shortest = shortest.min(recorded_um);
        longest = longest.max(recorded_um);
    }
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
