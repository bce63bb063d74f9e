//! First come, first served for the cores, with no central process.
//!
//! Each waiting or running job holds the lock on a file named `<number>-<cores>`. A job that
//! dies loses its lock, and so its place.

use anyhow::Result;
use simgate_jail::{JailedPath, Lock};

use crate::store::Store;

const QUEUE_FOLDER: &str = ".queue";
const COUNTER_LOCK: &str = "counter.lock";

/// A place in the queue, given up when dropped.
pub(crate) struct Ticket {
    queue: JailedPath,
    place: Place,
    _held: Lock,
}

struct Place {
    number: u64,
    cores: usize,
    file: JailedPath,
}

impl Ticket {
    pub(crate) fn take(store: &Store, cores: usize) -> Result<Self> {
        let queue = store.jobs_folder()?.child(QUEUE_FOLDER)?;
        let _counter = queue.child(COUNTER_LOCK)?.lock()?;
        let mut number = 0;
        for place in places(&queue)? {
            if place.file.is_locked()? {
                number = number.max(place.number + 1);
            } else {
                place.file.remove()?;
            }
        }
        let file = queue.child(&format!("{number}-{cores}"))?;
        Ok(Self {
            _held: file.lock()?,
            place: Place {
                number,
                cores,
                file,
            },
            queue,
        })
    }

    /// Whether this job fits beside all that came before it. The first always does.
    pub(crate) fn is_called(&self, all_cores: usize) -> Result<bool> {
        let mut ahead = 0;
        for place in places(&self.queue)? {
            if place.number < self.place.number && place.file.is_locked()? {
                ahead += place.cores;
                if ahead + self.place.cores > all_cores {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

fn places(queue: &JailedPath) -> Result<Vec<Place>> {
    let place = |file: JailedPath| {
        let (number, cores) = file.name().split_once('-')?;
        Some(Place {
            number: number.parse().ok()?,
            cores: cores.parse().ok()?,
            file,
        })
    };
    Ok(queue
        .list()?
        .into_iter()
        .filter_map(|entry| place(entry.path))
        .collect())
}
