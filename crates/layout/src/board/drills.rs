//! The holes of a board, sorted into vias and bare holes.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use super::roles::{Level, Role, Source};
use crate::excellon::{self, Hole};
use crate::layer::Layer;
use crate::plane::{Region, Ring, describe};
use crate::{Notes, Unit, counted, gerber};

/// A file that says nothing of plating may have this many holes off the copper without a doubt.
const MOUNTING_HOLES: usize = 8;

/// A plated hole or slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Via {
    pub hole: Hole,
    /// The positions of its upper and its lower end among the copper layers, from the top down.
    pub layers: [usize; 2],
}

#[derive(Default)]
pub(super) struct Drills {
    pub(super) vias: Vec<Via>,
    /// The outlines of the holes with no plating.
    pub(super) bare: Vec<Ring>,
}

/// `copper` is whole, and `area` is the part of the board that is kept.
pub(super) fn read(
    sources: &[Source<'_>],
    copper: &[(&Source<'_>, Layer)],
    area: &Region,
    unit: Option<Unit>,
    notes: &mut Notes,
) -> Result<Drills> {
    let indexes: Vec<_> = copper.iter().map(|(_, it)| it.region.index()).collect();
    let is_on_copper = |hole: &Hole| indexes.iter().any(|it| it.piece_at(hole.path[0]).is_some());
    let area = area.index();
    let mut drills = Drills::default();
    let mut seen = HashSet::new();
    for source in sources {
        let Role::Drill { is_plated, layers } = source.role else {
            continue;
        };
        let about = || format!("`{}`", source.name);
        let mut holes = holes_of(source, is_plated, unit).with_context(about)?;
        let mut own = Notes::default();
        let may_be_plated = holes.iter().filter(|hole| hole.is_plated != Some(false));
        let (landed, astray): (Vec<_>, Vec<_>) = may_be_plated.partition(|it| is_on_copper(it));
        let is_in_doubt = |hole: &&Hole| hole.is_plated.is_some() || astray.len() > MOUNTING_HOLES;
        if let Some(stray) = astray.iter().copied().find(is_in_doubt) {
            let count = counted(astray.len(), "hole");
            let place = describe(stray.path[0]);
            ensure!(
                astray.len() <= landed.len(),
                "{}: {count} miss the copper, as at {place}, so its origin or number format is not \
                 that of the Gerber files; export it with their origin, in the decimal format",
                about()
            );
            own.warnings
                .push(format!("no layer has copper at {count}, as at {place}"));
        }
        if holes.iter().any(|hole| hole.is_plated.is_none()) {
            own.warnings.push(format!(
                "it does not say which holes are plated, so the {} on copper were taken as plated \
                 and the {} others as bare",
                landed.len(),
                astray.len()
            ));
        }
        let span = span(copper, layers);
        let total = holes.len();
        holes.retain(|hole| {
            hole.path
                .iter()
                .any(|&point| area.piece_at(point).is_some())
        });
        let (outside, mut unconnected) = (total - holes.len(), 0);
        for hole in holes {
            let is_plated = hole.is_plated.unwrap_or_else(|| is_on_copper(&hole));
            match span {
                _ if !is_plated => drills.bare.extend(hole.rings()),
                None => unconnected += 1,
                Some(layers)
                    if seen.insert(format!("{:.4?}", (&hole.path, hole.diameter, layers))) =>
                {
                    drills.vias.push(Via { hole, layers });
                }
                Some(_) => {}
            }
        }
        for (count, reason) in [
            (outside, "outside the imported area"),
            (unconnected, "that reach only one copper layer"),
        ] {
            if count > 0 {
                own.left_out
                    .push(format!("{} {reason}", counted(count, "hole")));
            }
        }
        notes.add_about(source.name, own);
    }
    Ok(drills)
}

fn holes_of(source: &Source<'_>, is_plated: Option<bool>, unit: Option<Unit>) -> Result<Vec<Hole>> {
    if gerber::is_gerber(&source.text) {
        return gerber::read(&source.text, unit, &mut Notes::default())?.holes(is_plated);
    }
    let mut holes = excellon::read(&source.text, unit)?;
    for hole in &mut holes {
        hole.is_plated = hole.is_plated.or(is_plated);
    }
    Ok(holes)
}

/// The first and the last of the imported layers that a file's holes reach, if those differ.
fn span(copper: &[(&Source<'_>, Layer)], numbers: Option<[usize; 2]>) -> Option<[usize; 2]> {
    let is_reached = |&position: &usize| {
        let number = match copper[position].0.role {
            Role::Copper(Level::Numbered(number)) => number,
            _ => position + 1,
        };
        numbers.is_none_or(|[first, last]| (first..=last).contains(&number))
    };
    let mut reached = (0..copper.len()).filter(is_reached);
    Some([reached.next()?, reached.next_back()?])
}
