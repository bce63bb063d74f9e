//! Finds the output file for a given path, and identifies the engine from its content.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use simgate_bands::Point;
use simgate_jail::{Entry, JailedPath};

use super::parts;
use crate::engine::parsed::ParsedOutput;
use crate::engine::{EngineKind, qe, text, vasp};

/// The bytes that are read to identify the engine. A batch script may print much before it starts.
const HEAD_BYTES: u64 = 64 << 10;
/// An XML file shorter than this cannot name its program, so it is identified by its file name.
const MIN_XML_BYTES: usize = 100;
const VASP_XML: &str = "vasprun.xml";
const VASP_OUTCAR: &str = "outcar";
const QE_XML: &str = "data-file-schema.xml";
const MAX_PARTS: usize = 200;
const MAX_LOGS: usize = 20;
const MAX_SHOWN_CHOICES: usize = 10;
const MAX_POINT_NAME_CHARACTERS: usize = 8;
const MAX_NAMED_POINTS: usize = 1000;
/// The lines of a KPOINTS file that are skipped: the comment, the count and the mode.
const KPOINTS_HEADER_LINES: usize = 3;

/// The output of one calculation.
pub(super) struct CalculationFiles {
    pub(super) file: JailedPath,
    pub(super) engine: EngineKind,
    is_xml: bool,
    /// The folder whose other files belong to the same calculation, if that is known.
    folder: Option<JailedPath>,
    /// The other parts of a band path that was computed in several folders.
    later_parts: Vec<Self>,
}

/// A failure that a log shows.
pub(super) struct LogFailure {
    pub(super) detail: String,
    pub(super) advice: &'static str,
}

impl CalculationFiles {
    pub(super) fn at(path: &JailedPath) -> Result<Self> {
        if path.is_folder() {
            return Self::in_folder(path);
        }
        // VASP's output names are fixed, so the folder of such a file holds a single calculation.
        let name = normalized_name(path);
        let parent = path
            .parent()
            .filter(|_| name == VASP_XML || name == VASP_OUTCAR);
        // The XML beside an OUTCAR is read instead, since it has all of the OUTCAR's results.
        let xml = match &parent {
            Some(folder) if name == VASP_OUTCAR && path.is_file() => {
                files(folder, |name| name == VASP_XML)?.into_iter().next()
            }
            _ => None,
        };
        let found = Self::recognise(xml.as_ref().unwrap_or(path))?.with_context(|| {
            format!("`{path}` is no output of VASP or `pw.x`; give a `{VASP_XML}`, a `{QE_XML}` or a log, plain or gzipped, or their folder")
        })?;
        Ok(Self {
            folder: parent,
            ..found
        })
    }

    fn in_folder(folder: &JailedPath) -> Result<Self> {
        if let Some((first, later)) = split_folders(folder)?.split_first()
            && files(folder, |name| name == VASP_XML)?.is_empty()
        {
            return Ok(Self {
                later_parts: later.iter().map(Self::of_one_part).collect::<Result<_>>()?,
                ..Self::of_one_part(first)?
            });
        }
        Self::of_one_part(folder)
    }

    /// Searches for VASP's XML, then QE's saved XML, then any XML and last the logs. The first
    /// search that finds an output decides.
    fn of_one_part(folder: &JailedPath) -> Result<Self> {
        let searches: [&dyn Fn() -> Result<Vec<JailedPath>>; 4] = [
            &|| files(folder, |name| name == VASP_XML),
            &|| qe_saved_xml_files(folder),
            &|| files(folder, |name| name.contains(".xml")),
            &|| logs(folder),
        ];
        for search in searches {
            let mut all = Vec::new();
            for file in search()? {
                all.extend(Self::recognise(&file)?);
            }
            // No results are read from VASP's logs, and all of them are searched for errors, so
            // any one can stand for the calculation.
            if all
                .iter()
                .all(|found| found.engine == EngineKind::Vasp && !found.is_xml)
            {
                all.truncate(1);
            }
            ensure!(
                all.len() < 2,
                "`{folder}` holds {} calculations; give the file of one: {}",
                all.len(),
                simgate_text::listed(all.iter().map(|found| &found.file), MAX_SHOWN_CHOICES)
            );
            if let Some(found) = all.pop() {
                return Ok(Self {
                    folder: Some(folder.clone()),
                    ..found
                });
            }
        }
        bail!(
            "`{folder}` holds no `{VASP_XML}`, no `<prefix>.save/{QE_XML}` and no log of VASP or `pw.x`; give the folder of one calculation (symbolic links are not followed)"
        )
    }

    fn recognise(file: &JailedPath) -> Result<Option<Self>> {
        let mut head = Vec::new();
        text::open(file.open()?, u64::MAX)
            .and_then(|text| Ok(text.take(HEAD_BYTES).read_to_end(&mut head)?))
            .with_context(|| format!("cannot read `{file}`"))?;
        let head = simgate_text::decode(&head);
        let is_vasp_log = ["vasp.4.", "vasp.5.", "vasp.6.", "DAV:  ", "RMM:  "]
            .iter()
            .any(|mark| head.contains(mark));
        // A job that is killed early leaves its XML empty.
        let is_truncated = |name| normalized_name(file) == name && head.len() < MIN_XML_BYTES;
        let (engine, is_xml) = if head.contains("<modeling") || is_truncated(VASP_XML) {
            (EngineKind::Vasp, true)
        } else if head.contains(":espresso") || is_truncated(QE_XML) {
            (EngineKind::Qe, true)
        } else if qe::is_log(&head) {
            (EngineKind::Qe, false)
        } else if is_vasp_log || vasp::failures_in(&head).next().is_some() {
            (EngineKind::Vasp, false)
        } else {
            return Ok(None);
        };
        Ok(Some(Self {
            file: file.clone(),
            engine,
            is_xml,
            folder: None,
            later_parts: Vec::new(),
        }))
    }

    pub(super) fn read(&self) -> Result<ParsedOutput> {
        let mut output = self.read_own_part()?;
        for part in &self.later_parts {
            output = parts::join(output, part.read()?)
                .with_context(|| format!("cannot join `{}` to `{}`", part.file, self.file))?;
        }
        Ok(output)
    }

    fn read_own_part(&self) -> Result<ParsedOutput> {
        let file = &self.file;
        let output = match (self.engine, self.is_xml) {
            (EngineKind::Vasp, true) => return vasp::read_xml(file),
            (EngineKind::Vasp, false) => {
                ensure!(
                    !self.log_failures()?.is_empty(),
                    "`{file}` is a log of VASP that shows no known error; give the run's `{VASP_XML}`, which has its numbers"
                );
                return Ok(ParsedOutput::interrupted(format!(
                    "there is only a log, and no `{VASP_XML}` with a result"
                )));
            }
            (_, true) => qe::read_xml(&text::read_whole(file)?),
            (_, false) => qe::read_log(&text::read_whole(file)?),
        };
        output.with_context(|| format!("cannot read `{file}`"))
    }

    pub(super) fn log_failures(&self) -> Result<Vec<LogFailure>> {
        let mut all = self.folder.as_ref().map_or(Ok(Vec::new()), logs)?;
        if !self.is_xml && !all.contains(&self.file) {
            all.push(self.file.clone());
        }
        let mut failures = Vec::new();
        for file in all {
            let mut add = |cause: &str, advice| {
                let detail = format!("{cause} (in `{file}`)");
                failures.push(LogFailure { detail, advice });
            };
            match text::read_whole(&file) {
                Err(error) if file == self.file => return Err(error),
                Err(error) => add(
                    &format!("a log was not searched: {}", error.root_cause()),
                    "search it for errors yourself",
                ),
                Ok(log) if self.engine == EngineKind::Vasp => {
                    vasp::failures_in(&log).for_each(|known| add(known.cause, known.advice));
                }
                Ok(log) => {
                    if let Some(cause) = qe::failure_in(&log) {
                        add(&cause, "mend the cause and run `pw.x` again");
                    }
                }
            }
        }
        for part in &self.later_parts {
            failures.extend(part.log_failures()?);
        }
        Ok(failures)
    }

    /// The labelled k-points of the KPOINTS and KPOINTS_OPT files in the folder.
    pub(super) fn point_names(&self) -> Vec<(Point, String)> {
        let is_kpoints_file = |name: &str| matches!(name, "kpoints" | "kpoints_opt");
        let kpoints_files = self
            .folder
            .iter()
            .flat_map(|folder| files(folder, is_kpoints_file));
        let texts: Vec<_> = kpoints_files
            .flatten()
            .flat_map(|file| text::read_whole(&file))
            .collect();
        let rows = texts
            .iter()
            .flat_map(|text| text.lines().skip(KPOINTS_HEADER_LINES));
        rows.filter_map(named_point)
            .chain(self.later_parts.iter().flat_map(Self::point_names))
            .take(MAX_NAMED_POINTS)
            .collect()
    }
}

/// The folders `split-01`, `split-02` and so on that sumo makes, or pymatgen's `branch_0` and so on.
fn split_folders(folder: &JailedPath) -> Result<Vec<JailedPath>> {
    let numbered = |entry: Entry| {
        let name = entry.path.name().to_lowercase();
        let number = name.strip_prefix("split").or(name.strip_prefix("branch"))?;
        let number: u32 = number.trim_start_matches(['-', '_']).parse().ok()?;
        entry.is_folder.then_some((number, entry.path))
    };
    let mut folders: Vec<_> = folder.list()?.into_iter().filter_map(numbered).collect();
    ensure!(
        folders.len() <= MAX_PARTS,
        "`{folder}` has more parts than the limit of {MAX_PARTS}"
    );
    folders.sort_by_key(|&(number, _)| number);
    let gap = folders.windows(2).find(|pair| pair[0].0 + 1 < pair[1].0);
    if let Some([(number, _), _]) = gap {
        bail!(
            "`{folder}` lacks part {} of its band path; copy that folder too",
            number + 1
        );
    }
    Ok(folders.into_iter().map(|(_, path)| path).collect())
}

/// Parses a row of KPOINTS such as `0.5 0 0.5 ! X` or `0 0 0 0 \Gamma`.
fn named_point(row: &str) -> Option<(Point, String)> {
    let mut words = row
        .split([' ', '\t', '!', '#'])
        .filter(|word| !word.is_empty());
    let mut number = || words.next()?.parse().ok();
    let point = [number()?, number()?, number()?];
    let name = words.find(|word| word.parse::<f64>().is_err())?.chars();
    let name = name.filter(|character| character.is_ascii_alphanumeric() || *character == '\'');
    let name: String = name.take(MAX_POINT_NAME_CHARACTERS).collect();
    (!name.is_empty()).then_some((point, name))
}

/// The file's name in lower case, without `.gz`.
fn normalized_name(file: &JailedPath) -> String {
    let name = file.name().to_lowercase();
    name.trim_end_matches(".gz").to_owned()
}

/// The files in `folder` whose normalized name is wanted. A file and its gzipped copy count once.
fn files(folder: &JailedPath, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<JailedPath>> {
    let entries = folder.list()?.into_iter().filter(|entry| !entry.is_folder);
    let mut files: Vec<_> = entries.map(|entry| entry.path).collect();
    files.retain(|file| is_wanted(&normalized_name(file)));
    files.dedup_by_key(|file| normalized_name(file));
    Ok(files)
}

/// The logs in `folder`. Of more than [`MAX_LOGS`], the last by name are kept, which for a
/// scheduler's logs are the newest.
fn logs(folder: &JailedPath) -> Result<Vec<JailedPath>> {
    let mut all = files(folder, |name| {
        name.split(['.', '_', '-'])
            .any(|part| ["outcar", "stdout", "out", "output", "log", "pwo"].contains(&part))
    })?;
    Ok(all.split_off(all.len().saturating_sub(MAX_LOGS)))
}

/// `pw.x` saves to `<outdir>/<prefix>.save`, and `outdir` is the folder itself or one inside it.
fn qe_saved_xml_files(folder: &JailedPath) -> Result<Vec<JailedPath>> {
    let folders_in = |folder: &JailedPath| {
        let entries = folder.list().unwrap_or_default().into_iter();
        entries
            .filter(|entry| entry.is_folder)
            .map(|entry| entry.path)
    };
    let mut saved = files(folder, |name| name == QE_XML)?;
    let outdirs = [folder.clone()].into_iter().chain(folders_in(folder));
    for inner in outdirs.flat_map(|outdir| folders_in(&outdir)) {
        if normalized_name(&inner).ends_with(".save") {
            saved.extend(files(&inner, |name| name == QE_XML)?);
        }
    }
    Ok(saved)
}
