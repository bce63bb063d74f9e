//! Colours, pens and the legend entries that show them.

/// Red, green, blue and opacity.
pub(super) type Rgba = [u8; 4];

pub(super) const WHITE: Rgba = [255, 255, 255, 255];
pub(super) const INK: Rgba = [34, 34, 34, 255];
pub(super) const GRID: Rgba = [226, 226, 226, 255];
pub(super) const RULE: Rgba = [160, 160, 160, 255];

pub(super) const PALETTE_SIZE: usize = 9;

/// The palette of Okabe and Ito, which colour-blind readers can tell apart, and grey.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    Blue,
    Orange,
    Green,
    Red,
    Purple,
    Sky,
    Yellow,
    Grey,
    Black,
}

impl Color {
    /// The palette in its order of use, repeating. Yellow is last because it is faint on white.
    pub fn nth(index: usize) -> Self {
        use Color::*;
        let order = [Blue, Orange, Green, Red, Purple, Sky, Black, Grey, Yellow];
        order[index % PALETTE_SIZE]
    }

    pub(super) fn with_opacity(self, opacity: u8) -> Rgba {
        let [red, green, blue] = match self {
            Self::Blue => [0, 114, 178],
            Self::Orange => [230, 159, 0],
            Self::Green => [0, 158, 115],
            Self::Red => [213, 94, 0],
            Self::Purple => [204, 121, 167],
            Self::Sky => [86, 180, 233],
            Self::Yellow => [240, 228, 66],
            Self::Grey => [135, 135, 135],
            Self::Black => [0, 0, 0],
        };
        [red, green, blue, opacity]
    }

    pub(super) fn opaque(self) -> Rgba {
        self.with_opacity(255)
    }
}

/// Gives each item its colour: the one asked for, else that of its label, else the next unused.
pub(super) fn assign_colors(items: &[(&str, Option<Color>)]) -> Vec<Color> {
    let mut unused: Vec<Color> = (0..PALETTE_SIZE).map(Color::nth).collect();
    unused.retain(|&color| items.iter().all(|item| item.1 != Some(color)));
    let mut sequence = unused.into_iter().chain((0..).map(Color::nth));
    let mut by_label = std::collections::HashMap::new();
    items
        .iter()
        .map(|&(label, wanted)| {
            let next = || wanted.or_else(|| sequence.next()).unwrap_or(Color::Blue);
            let shared = *by_label.entry(label).or_insert_with(next);
            wanted.unwrap_or(shared)
        })
        .collect()
}

pub(super) const DASHED: &[f32] = &[9.0, 6.0];

/// How a line is drawn, in pixels. No dashes means solid.
#[derive(Clone, Copy)]
pub(super) struct Pen {
    pub color: Rgba,
    pub width: f32,
    pub dashes: &'static [f32],
}

impl Pen {
    pub(super) const fn solid(color: Rgba, width: f32) -> Self {
        Self {
            color,
            width,
            dashes: &[],
        }
    }
}

/// How one item is drawn, in the plot and in its legend entry alike.
#[derive(Clone, Copy, Default)]
pub(super) struct Look {
    pub fill: Option<Rgba>,
    pub pen: Option<Pen>,
    pub dot: Option<Rgba>,
}

/// A line of the legend.
pub(super) type Entry<'a> = (&'a str, Look);
