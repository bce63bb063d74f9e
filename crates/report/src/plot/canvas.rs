//! Antialiased lines, fills and text on pixels.

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};
use anyhow::{Context, Result};
use tiny_skia::{
    FillRule, LineJoin, Paint, Path, PathBuilder, Pixmap, Stroke, StrokeDash, Transform,
};

use super::encoding::encode;
use super::geometry::{Area, Point, distance, thinned};
use super::style::{INK, Pen, Rgba};

const FONT: &[u8] = include_bytes!("../../fonts/DejaVuSans-subset.ttf");

/// Heights of a line of text, in pixels.
pub(super) const SMALL: f64 = 18.0;
pub(super) const NORMAL: f64 = 21.0;
pub(super) const LARGE: f64 = 23.0;

/// The time to stroke a path grows faster than its length, so long lines go in parts.
const SEGMENTS_PER_STROKE: usize = 128;

pub(super) struct Canvas {
    pixmap: Pixmap,
    font: FontRef<'static>,
}

/// One line of text, laid out.
pub(super) struct Text {
    glyphs: Vec<Glyph>,
    pub width: f64,
    pub height: f64,
}

impl Canvas {
    pub(super) fn new(width: f64, height: f64) -> Result<Self> {
        let mut pixmap =
            Pixmap::new(width as u32, height as u32).context("The figure has no area")?;
        pixmap.data_mut().fill(255);
        Ok(Self {
            pixmap,
            font: FontRef::try_from_slice(FONT)?,
        })
    }

    pub(super) fn png(&self) -> Result<Vec<u8>> {
        encode(
            self.pixmap.data(),
            self.pixmap.width(),
            self.pixmap.height(),
        )
    }

    pub(super) fn line(&mut self, points: &[Point], pen: Pen, clip: Area) {
        for piece in clip.clip_line(points) {
            let piece = thinned(&piece);
            let mut travelled = 0.0;
            for start in (0..piece.len()).step_by(SEGMENTS_PER_STROKE) {
                let part = &piece[start..piece.len().min(start + SEGMENTS_PER_STROKE + 1)];
                let stroke = Stroke {
                    width: pen.width,
                    line_join: LineJoin::Bevel,
                    dash: StrokeDash::new(pen.dashes.to_vec(), travelled as f32),
                    ..Stroke::default()
                };
                if let Some(path) = path(part) {
                    self.pixmap.stroke_path(
                        &path,
                        &paint(pen.color),
                        &stroke,
                        pixel_centers(),
                        None,
                    );
                }
                travelled += part
                    .windows(2)
                    .map(|pair| distance(pair[0], pair[1]))
                    .sum::<f64>();
            }
        }
    }

    /// A horizontal or vertical line, one pixel wide and sharp.
    pub(super) fn rule(&mut self, start: Point, end: Point, color: Rgba) {
        for y in start.1.min(end.1).round() as i64..=start.1.max(end.1).round() as i64 {
            for x in start.0.min(end.0).round() as i64..=start.0.max(end.0).round() as i64 {
                self.blend(x, y, color);
            }
        }
    }

    pub(super) fn border(&mut self, area: Area, color: Rgba) {
        for side in area.outline().windows(2) {
            self.rule(side[0], side[1], color);
        }
    }

    pub(super) fn polygon(&mut self, points: &[Point], color: Rgba, clip: Area) {
        self.fill(path(&thinned(&clip.clip_polygon(points))), color);
    }

    pub(super) fn dot(&mut self, (x, y): Point, radius: f32, color: Rgba) {
        self.fill(PathBuilder::from_circle(x as f32, y as f32, radius), color);
    }

    fn fill(&mut self, path: Option<Path>, color: Rgba) {
        // The rasteriser logs a warning for a path with no area.
        if let Some(path) =
            path.filter(|path| path.bounds().width().min(path.bounds().height()) > 0.01)
        {
            self.pixmap.fill_path(
                &path,
                &paint(color),
                FillRule::EvenOdd,
                pixel_centers(),
                None,
            );
        }
    }

    pub(super) fn blend(&mut self, x: i64, y: i64, color: Rgba) {
        let (width, height) = (
            i64::from(self.pixmap.width()),
            i64::from(self.pixmap.height()),
        );
        if (0..width).contains(&x) && (0..height).contains(&y) {
            let start = 4 * (y * width + x) as usize;
            let opacity = u32::from(color[3]);
            for (old, new) in self.pixmap.data_mut()[start..start + 3]
                .iter_mut()
                .zip(color)
            {
                *old = ((u32::from(new) * opacity + u32::from(*old) * (255 - opacity)) / 255) as u8;
            }
        }
    }

    /// Lays out a line of text, ending it with an ellipsis where it would pass `max_width`.
    pub(super) fn text(&self, content: &str, height: f64, max_width: f64) -> Text {
        let font = self.font.as_scaled(height as f32);
        let mut glyphs: Vec<Glyph> = Vec::new();
        let mut cursor = 0.0;
        for character in content.chars() {
            let mut glyph = font.scaled_glyph(if character.is_control() {
                ' '
            } else {
                character
            });
            cursor += glyphs
                .last()
                .map_or(0.0, |last| font.kern(last.id, glyph.id));
            glyph.position = point(cursor, font.ascent().round());
            cursor += font.h_advance(glyph.id);
            glyphs.push(glyph);
            if f64::from(cursor) > max_width {
                let ellipsis = font.glyph_id('…');
                let end = |glyph: &Glyph| glyph.position.x + font.h_advance(ellipsis);
                glyphs.retain(|glyph| f64::from(end(glyph)) <= max_width);
                cursor = glyphs.last().map_or(0.0, end);
                if let Some(last) = glyphs.last_mut() {
                    last.id = ellipsis;
                }
                break;
            }
        }
        Text {
            glyphs,
            width: f64::from(cursor),
            height,
        }
    }

    /// As [`Self::text`], but makes the letters up to a third smaller before it cuts any.
    pub(super) fn fitted_text(&self, content: &str, height: f64, max_width: f64) -> Text {
        let natural = self.text(content, height, 2.0 * max_width).width;
        let shrink = ((max_width - 1.0) / natural.max(1.0)).clamp(0.67, 1.0);
        self.text(content, height * shrink, max_width)
    }

    /// Writes text centred on a point.
    pub(super) fn write(&mut self, text: &Text, center: Point) {
        let area = Area::around(center, text.width, text.height);
        let (left, top) = (area.left.round() as i64, area.top.round() as i64);
        self.draw_glyphs(text, |along, down| (left + along, top + down));
    }

    /// Writes text centred on a point, reading upwards.
    pub(super) fn write_upwards(&mut self, text: &Text, center: Point) {
        let area = Area::around(center, text.height, text.width);
        let (left, bottom) = (area.left.round() as i64, area.bottom.round() as i64);
        self.draw_glyphs(text, |along, down| (left + down, bottom - along));
    }

    /// Writes text on a pale patch that hides the grid behind it.
    pub(super) fn write_backed(&mut self, text: &Text, center: Point) {
        let area = Area::around(center, text.width + 4.0, text.height);
        self.polygon(&area.outline(), [255, 255, 255, 200], area);
        self.write(text, center);
    }

    fn draw_glyphs(&mut self, text: &Text, place: impl Fn(i64, i64) -> (i64, i64)) {
        for glyph in &text.glyphs {
            let Some(outline) = self.font.outline_glyph(glyph.clone()) else {
                continue;
            };
            let corner = outline.px_bounds().min;
            outline.draw(|along, down, coverage| {
                let (x, y) = place(
                    corner.x as i64 + i64::from(along),
                    corner.y as i64 + i64::from(down),
                );
                // Sixteen levels look smooth and leave room in a palette.
                let opacity = (coverage.min(1.0) * 15.0).round() as u8 * 17;
                self.blend(x, y, [INK[0], INK[1], INK[2], opacity]);
            });
        }
    }
}

fn path(points: &[Point]) -> Option<Path> {
    let (first, rest) = points.split_first()?;
    let mut builder = PathBuilder::new();
    builder.move_to(first.0 as f32, first.1 as f32);
    for &(x, y) in rest {
        builder.line_to(x as f32, y as f32);
    }
    builder.finish()
}

/// Puts whole coordinates at the centres of pixels, where rules and ticks have them.
fn pixel_centers() -> Transform {
    Transform::from_translate(0.5, 0.5)
}

fn paint([red, green, blue, opacity]: Rgba) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, opacity);
    paint
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_font_has_the_signs_of_physics_and_spanish() {
        let font = FontRef::try_from_slice(FONT).unwrap();
        for sign in "ΓΔΣΛαεθφλπΩ\u{2126}Å\u{212b}µμ°−×±≈≤→…⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉áéíóúüñÑ¿¡".chars()
        {
            assert_ne!(font.glyph_id(sign).0, 0, "{sign}");
        }
    }

    #[test]
    fn long_text_is_cut_to_its_room() {
        let canvas = Canvas::new(1.0, 1.0).unwrap();
        let text = canvas.text(&"word ".repeat(1000), SMALL, 200.0);
        assert!((170.0..=200.0).contains(&text.width));
        assert_eq!(text.glyphs.last().unwrap().id, canvas.font.glyph_id('…'));
    }
}
