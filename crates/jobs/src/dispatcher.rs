//! The process that starts the jobs of the backlog as room comes free, and follows those on Slurm.
//!
//! It keeps nothing that the jobs' folders do not hold, so it may die at any moment: the next
//! question about a waiting job starts another. It ends when the backlog is empty.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use anyhow::Result;
use simgate_jail::JailedPath;

use crate::backlog::{Backlog, Entry};
use crate::slurm::{Attempt, Launch, Watch};
use crate::{Job, cores, platform, store, supervisor};

const PAUSE: Duration = Duration::from_millis(250);
/// A long run of submissions gives way this often, so that a cancellation does not wait for it.
const SUBMITTING_TIME: Duration = Duration::from_secs(2);

struct Dispatcher {
    backlog: Backlog,
    waiting: VecDeque<JailedPath>,
    started: Vec<Entry>,
    /// Jobs that wait for their parts, each with those that have not yet been seen to end.
    gathering: Vec<(Entry, Vec<Job>)>,
    /// How many jobs Slurm held when it last refused one more.
    site_limit: usize,
    watch: Watch,
}

pub(crate) fn dispatch(jobs: JailedPath) -> Result<()> {
    let mut dispatcher = Dispatcher {
        backlog: Backlog::new(jobs),
        waiting: VecDeque::new(),
        started: Vec::new(),
        gathering: Vec::new(),
        site_limit: usize::MAX,
        watch: Watch::new(),
    };
    let alive = dispatcher.backlog.take_over()?;
    platform::report_start();
    loop {
        let looking = Instant::now();
        dispatcher.forget_ended()?;
        // Each look costs the shared file system something, so many jobs are looked at less often.
        let pause = PAUSE.max(4 * looking.elapsed());
        dispatcher.gather();
        let has_more = dispatcher.start_waiting()?;
        dispatcher.watch.step(&dispatcher.started);
        if dispatcher.started.is_empty() && dispatcher.gathering.is_empty() {
            let _no_new_job = dispatcher.backlog.hold()?;
            if dispatcher.backlog.markers()?.is_empty() {
                drop(alive);
                return Ok(());
            }
        }
        if !has_more {
            std::thread::sleep(pause);
        }
    }
}

impl Dispatcher {
    fn forget_ended(&mut self) -> Result<()> {
        for entry in self.started.extract_if(.., |entry| entry.has_ended()) {
            entry.marker.remove()?;
        }
        Ok(())
    }

    fn gather(&mut self) {
        for (_, parts) in &mut self.gathering {
            let has_ended = |part: &mut Job| part.has_ended().unwrap_or(true);
            while parts.pop_if(has_ended).is_some() {}
        }
        let is_ready = |(_, parts): &mut (Entry, Vec<Job>)| parts.is_empty();
        for (entry, _) in self.gathering.extract_if(.., is_ready) {
            entry.fail_on(start_here(&entry));
            self.started.push(entry);
        }
    }

    /// Says whether it stopped for the sake of time alone.
    fn start_waiting(&mut self) -> Result<bool> {
        if self.waiting.is_empty() {
            let gathering = self.gathering.iter().map(|(entry, _)| entry);
            let entries = self.started.iter().chain(gathering);
            let known: HashSet<_> = entries.map(|entry| entry.marker.name()).collect();
            self.waiting = self.backlog.markers()?.into();
            self.waiting.retain(|marker| !known.contains(marker.name()));
        }
        let began = Instant::now();
        while let Some(marker) = self.waiting.pop_front() {
            match self.backlog.entry(&marker).filter(|it| !it.has_ended()) {
                None => marker.remove()?,
                Some(entry) if entry.dispatch.parts > 0 => {
                    let parts = Job::new(entry.store.clone()).parts()?;
                    self.gathering.push((entry, parts));
                }
                Some(entry) => match self.start(&entry) {
                    Ok(true) => self.started.push(entry),
                    Ok(false) => {
                        self.waiting.push_front(marker);
                        break;
                    }
                    Err(error) => {
                        entry.fail_on(Err(error));
                        self.started.push(entry);
                    }
                },
            }
            if began.elapsed() > SUBMITTING_TIME {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Says whether the job is now under way, or must wait for room.
    fn start(&mut self, entry: &Entry) -> Result<bool> {
        let Entry {
            store, dispatch, ..
        } = entry;
        if dispatch.latest_attempt(store)?.is_some() {
            return Ok(true);
        }
        let is_alike = |it: &&Entry| it.dispatch.slurm.is_some() == dispatch.slurm.is_some();
        let under_way = self.started.iter().filter(is_alike).count();
        let Some(settings) = &dispatch.slurm else {
            // One more than can run is ready to take over at once.
            let has_room = under_way <= cores()?;
            if has_room {
                start_here(entry)?;
            }
            return Ok(has_room);
        };
        if under_way >= settings.max_queued.min(self.site_limit) || !self.watch.is_answering() {
            return Ok(false);
        }
        let launch = Attempt::launch(
            store,
            dispatch,
            settings,
            dispatch.first_attempt,
            Vec::new(),
        )?;
        self.watch.note(&launch);
        match launch {
            Launch::Submitted | Launch::Uncertain => Ok(true),
            // None of ours is there to make room by ending.
            Launch::OverLimit(error) if under_way == 0 => Err(error),
            Launch::OverLimit(_) => {
                self.site_limit = under_way;
                Ok(false)
            }
        }
    }
}

fn start_here(entry: &Entry) -> Result<()> {
    let Entry {
        store, dispatch, ..
    } = entry;
    let _submitting = store.file(store::SUBMIT_LOCK)?.lock()?;
    if store.attempt(dispatch.first_attempt)?.claim_folder()? {
        supervisor::start(store, &dispatch.origin)?;
    }
    Ok(())
}
