//! Cross-sections made of convex polygons and circles.

use simgate_modes::{Medium, Mode, Point, Profile, Span, Trace, Waveguide, search, solve};

pub(crate) const FAR: f64 = 1e3;

pub(crate) enum Shape {
    Polygon(Vec<Point>),
    Circle(Point, f64),
}

/// Later shapes cover earlier ones. Medium 0 is the background.
pub(crate) struct Drawing(pub(crate) Vec<(Shape, usize)>);

pub(crate) fn rectangle([left, right]: Span, [bottom, top]: Span) -> Shape {
    Shape::Polygon(vec![
        [left, bottom],
        [right, bottom],
        [right, top],
        [left, top],
    ])
}

impl Shape {
    /// The part of a line along `axis` that is inside.
    fn span(&self, axis: usize, position: f64) -> Option<Span> {
        let other = 1 - axis;
        match self {
            Self::Circle(center, radius) => {
                let half = (radius.powi(2) - (position - center[other]).powi(2)).sqrt();
                (half > 0.0).then_some([center[axis] - half, center[axis] + half])
            }
            Self::Polygon(corners) => {
                let sides = corners.iter().zip(corners.iter().cycle().skip(1));
                let crossings: Vec<f64> = sides
                    .filter(|(a, b)| (a[other] > position) != (b[other] > position))
                    .map(|(a, b)| {
                        a[axis]
                            + (b[axis] - a[axis]) * (position - a[other]) / (b[other] - a[other])
                    })
                    .collect();
                let [first, second] = *crossings.first_chunk()?;
                Some([first.min(second), first.max(second)])
            }
        }
    }
}

impl Profile for Drawing {
    fn trace(&self, axis: usize, position: f64, span: Span) -> Trace {
        let shapes = self.0.iter();
        let spans: Vec<_> = shapes
            .filter_map(|(shape, medium)| Some((shape.span(axis, position)?, *medium)))
            .collect();
        Trace::of(span, spans.iter().flat_map(|it| it.0).collect(), |at| {
            let top = spans
                .iter()
                .rfind(|([low, high], _)| (*low..=*high).contains(&at));
            top.map_or(0, |it| it.1)
        })
    }

    fn body_positions(&self, axis: usize) -> Vec<f64> {
        let middle = |(shape, _): &(Shape, usize)| match shape {
            Shape::Circle(center, _) => center[axis],
            Shape::Polygon(corners) => {
                corners.iter().map(|it| it[axis]).sum::<f64>() / corners.len() as f64
            }
        };
        self.0.iter().map(middle).collect()
    }
}

impl Drawing {
    pub(crate) fn guide(&self, media: &[Medium], wavelength_um: f64) -> Waveguide<'_> {
        Waveguide {
            profile: self,
            media: media.to_vec(),
            wavelength_um,
            window: [[-20.0, 20.0]; 2],
            walls: Default::default(),
            mirrors: [None; 2],
            bend: None,
        }
    }
}

pub(crate) fn modes(guide: &Waveguide<'_>, count: usize) -> Vec<Mode> {
    solve(&search(guide, count).unwrap()).unwrap().modes
}
