//! Finds the quantity that a claim means.
//!
//! A name is `[monitor: ]stem[_unit][ at place, place]` or `stem[_unit][@place]`. A claim may leave
//! out all but the stem, but no part of a word: `gain` never stands for `realized_gain`.

use crate::Quantity;

const UNIT_ENDINGS: [&str; 9] = [
    "_per_ev",
    "_ev_per_a",
    "_ev",
    "_ghz",
    "_mhz",
    "_dbi",
    "_db",
    "_ohm",
    "_pct",
];

struct Name {
    monitor: Option<String>,
    stem: String,
    places: Vec<String>,
}

/// Every quantity that `claimed` can mean.
pub(super) fn find<'a>(claimed: &str, known: &[&'a Quantity]) -> Vec<&'a Quantity> {
    if let Some(exact) = known.iter().find(|quantity| quantity.name == claimed) {
        return vec![exact];
    }
    let claimed = Name::read(claimed);
    let fits = |quantity: &&Quantity| claimed.fits(&Name::read(&quantity.name));
    known.iter().copied().filter(fits).collect()
}

/// At most `most` names, those that share most words with `claimed` first.
pub(super) fn closest(claimed: &str, known: &[&Quantity], most: usize) -> Vec<String> {
    let claimed = claimed.to_lowercase();
    let words: Vec<_> = claimed
        .split([' ', '_', ':', ',', '@'])
        .filter(|word| !word.is_empty())
        .collect();
    let mut names: Vec<_> = known.iter().map(|quantity| quantity.name.clone()).collect();
    names.sort_by_cached_key(|name| {
        let name = name.to_lowercase();
        words.iter().filter(|word| !name.contains(**word)).count()
    });
    names.truncate(most);
    names
}

impl Name {
    fn read(name: &str) -> Self {
        let name = name.trim().to_lowercase().replace(['µ', 'μ'], "u");
        // A monitor's name is the user's own, and may hold any of the separators.
        let (monitor, rest) = match name.rsplit_once(':') {
            Some((monitor, rest)) => (Some(monitor.trim().to_owned()), rest),
            None => (None, name.as_str()),
        };
        let (stem, places) = (rest
            .split_once(" at ")
            .filter(|_| rest.contains(char::is_numeric) || rest.contains("direction")))
        .or_else(|| rest.split_once('@'))
        .unwrap_or((rest, ""));
        let places = places
            .split(',')
            .map(|place| place.replace("wavelength", "").replace(' ', ""));
        Self {
            monitor,
            stem: stem.trim().replace([' ', '-'], "_"),
            places: places.filter(|place| !place.is_empty()).collect(),
        }
    }

    fn fits(&self, known: &Self) -> bool {
        let bare = UNIT_ENDINGS
            .iter()
            .find_map(|ending| known.stem.strip_suffix(ending));
        (self.stem == known.stem || Some(self.stem.as_str()) == bare)
            && (self.monitor.is_none() || self.monitor == known.monitor)
            && self.places.iter().all(|place| known.places.contains(place))
    }
}
