//! Reads Touchstone text as instruments and field solvers write it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use nalgebra::DMatrix;
use num_complex::Complex64;

use super::header::{Header, MatrixFormat, Parameter};
use crate::network::Network;

/// The numbers in a line of noise data: frequency, minimum noise figure, magnitude and angle of the
/// optimum reflection, and noise resistance.
const NOISE_COLUMNS: usize = 5;

impl Network {
    /// Reads a Touchstone file. In version 1, only the extension of `file_name` gives the number of
    /// ports.
    ///
    /// Z- and Y-parameters are converted to S-parameters, and noise data are left out.
    pub fn from_touchstone(file_name: &str, bytes: &[u8]) -> Result<Self> {
        let text = simgate_text::decode(bytes);
        ensure!(
            !text.contains('\0'),
            "the file is not plain text; save it as ASCII or UTF-8"
        );
        let mut reader = Reader {
            header: Header::for_file(file_name),
            section: Section::Data,
            entries: Vec::new(),
            frequencies_hz: Vec::new(),
            matrices: Vec::new(),
            port_impedances: BTreeMap::new(),
            pending: Vec::new(),
        };
        for (index, line) in simgate_text::lines(&text).enumerate() {
            reader
                .read_line(&line.to_lowercase())
                .with_context(|| format!("line {}", index + 1))?;
        }
        reader.finish()
    }
}

/// The part of the file that the next line belongs to.
#[derive(PartialEq)]
enum Section {
    Data,
    Reference,
    Information,
    Ended,
}

struct Reader {
    header: Header,
    section: Section,
    /// The result of [`Header::entries`]. It is empty until the data begin.
    entries: Vec<(usize, usize)>,
    frequencies_hz: Vec<f64>,
    /// The parameters as the file gives them, in the layout of [`Network`].
    matrices: Vec<Complex64>,
    /// By point, the real and imaginary parts in turn from the `! Port Impedance` comments that
    /// HFSS writes when it does not renormalize.
    port_impedances: BTreeMap<usize, Vec<f64>>,
    /// The numbers read so far of a frequency point that continues on the next line.
    pending: Vec<f64>,
}

impl Reader {
    fn read_line(&mut self, line: &str) -> Result<()> {
        let (content, comment) = line.split_once('!').unwrap_or((line, ""));
        // DOS programs end a file with Ctrl-Z.
        let content = content.trim().trim_end_matches('\u{1a}');
        match self.section {
            Section::Ended => {}
            Section::Information if content == "[end information]" => self.section = Section::Data,
            Section::Information => {}
            _ if content.is_empty() => self.read_comment(comment.trim()),
            _ if content.starts_with('#') => {
                ensure!(
                    self.entries.is_empty() || self.header.has_options,
                    "the option line must come before the data"
                );
                self.header.read_options(&content[1..])?;
            }
            _ if content.starts_with('[') => self.read_keyword(&content[1..])?,
            Section::Reference => self.read_reference(content)?,
            Section::Data => self.read_data(numbers(content)?)?,
        }
        Ok(())
    }

    /// Collects the port impedances of the last point, which may span several comment lines.
    fn read_comment(&mut self, comment: &str) {
        let (Some(point), Ok(ports)) = (
            self.frequencies_hz.len().checked_sub(1),
            self.header.ports(),
        ) else {
            return;
        };
        let is_unfinished =
            (1..2 * ports).contains(&self.port_impedances.get(&point).map_or(0, Vec::len));
        let values = comment
            .strip_prefix("port impedance")
            .or(is_unfinished.then_some(comment));
        if let Some(Ok(values)) = values.map(numbers) {
            self.port_impedances
                .entry(point)
                .or_default()
                .extend(values);
        }
    }

    fn read_keyword(&mut self, text: &str) -> Result<()> {
        let (keyword, value) = text.split_once(']').context("a keyword lacks its `]`")?;
        match keyword {
            "end" | "noise data" => self.section = Section::Ended,
            "network data" => self.section = Section::Data,
            _ if !self.entries.is_empty() => bail!("`[{keyword:.40}]` must come before the data"),
            "begin information" => self.section = Section::Information,
            "reference" => {
                self.header.reference_ohm.clear();
                self.read_reference(value)?;
            }
            _ => self.header.read_keyword(keyword, value.trim())?,
        }
        Ok(())
    }

    fn read_reference(&mut self, text: &str) -> Result<()> {
        self.header
            .reference_ohm
            .extend(numbers(text)?.into_iter().map(Complex64::from));
        let is_complete = self.header.reference_ohm.len() >= self.header.ports()?;
        self.section = if is_complete {
            Section::Data
        } else {
            Section::Reference
        };
        Ok(())
    }

    fn read_data(&mut self, numbers: Vec<f64>) -> Result<()> {
        let ports = self.header.ports()?;
        if self.entries.is_empty() {
            self.entries = self.header.entries()?;
        }
        if self.pending.is_empty() {
            let frequency_hz = numbers.first().unwrap_or(&0.0) * self.header.unit_hz;
            ensure!(
                frequency_hz >= 0.0 && frequency_hz.is_finite(),
                "the frequency is negative or too large"
            );
            if let Some(&last_hz) = self.frequencies_hz.last() {
                if frequency_hz <= last_hz && ports == 2 && numbers.len() == NOISE_COLUMNS {
                    // Noise data follow the network data, and start again at a lower frequency.
                    self.section = Section::Ended;
                    return Ok(());
                }
                // Segmented sweeps repeat the frequency at which two segments meet.
                ensure!(
                    frequency_hz >= last_hz,
                    "the frequencies must rise, but {frequency_hz} Hz follows {last_hz} Hz"
                );
            }
        }
        let expected = 1 + 2 * self.entries.len();
        let continues = !self.pending.is_empty();
        self.pending.extend(numbers);
        // After the frequency, a version 1 line holds whole pairs. An even count therefore means
        // that the next frequency began before this point was complete.
        let next_point_began =
            continues && !self.header.is_version_2 && self.pending.len().is_multiple_of(2);
        ensure!(
            self.pending.len() <= expected && !next_point_began,
            "a {ports}-port file has {expected} numbers for each frequency, and this point does \
             not; check that the file's extension gives the right number of ports"
        );
        if self.pending.len() == expected {
            self.finish_point(ports)?;
        }
        Ok(())
    }

    /// Turns the pending numbers, a frequency and then a pair for each entry, into a point.
    fn finish_point(&mut self, ports: usize) -> Result<()> {
        let mut matrix = DMatrix::zeros(ports, ports);
        for (&(row, column), pair) in self.entries.iter().zip(self.pending[1..].chunks(2)) {
            matrix[(row, column)] = self.header.complex(pair[0], pair[1]);
            if self.header.matrix != MatrixFormat::Full {
                matrix[(column, row)] = matrix[(row, column)];
            }
        }
        ensure!(
            matrix.iter().all(|value| value.is_finite()),
            "a value is too large"
        );
        self.frequencies_hz
            .push(self.pending[0] * self.header.unit_hz);
        self.matrices.extend(&matrix);
        self.pending.clear();
        Ok(())
    }

    fn finish(self) -> Result<Network> {
        let Self {
            header,
            frequencies_hz,
            mut matrices,
            port_impedances,
            pending,
            ..
        } = self;
        ensure!(
            pending.is_empty(),
            "the file ends in the middle of a point, so it was cut short"
        );
        ensure!(
            !frequencies_hz.is_empty(),
            "the file has no data, only comments and options"
        );
        // Without an option line, real and imaginary parts would be read as magnitude and angle.
        ensure!(
            header.has_options,
            "the file does not give its units and format; add a line such as `# GHz S RI R 50`"
        );
        if let Some(declared) = header.declared_points {
            let found = frequencies_hz.len();
            ensure!(
                found == declared,
                "the file declares {declared} frequencies but has {found}"
            );
        }
        let ports = header.ports()?;
        let header_reference = match header.reference_ohm.as_slice() {
            [all] => vec![*all; ports],
            each if each.len() == ports => each.to_vec(),
            each => bail!(
                "the file has {ports} ports but {} reference impedances",
                each.len()
            ),
        };
        for entries in matrices.chunks_mut(ports * ports) {
            let matrix = DMatrix::from_column_slice(ports, ports, entries);
            entries.copy_from_slice(to_scattering(&header, &header_reference, matrix)?.as_slice());
        }
        let points_with_reference = if port_impedances.is_empty() {
            1
        } else {
            frequencies_hz.len()
        };
        let mut reference_ohm = Vec::new();
        for (point, frequency_hz) in frequencies_hz
            .iter()
            .enumerate()
            .take(points_with_reference)
        {
            let parts = port_impedances.get(&point).map_or(&[][..], Vec::as_slice);
            let pairs = (parts.chunks_exact(2)).map(|pair| Complex64::new(pair[0], pair[1]));
            match pairs.len() {
                0 => reference_ohm.extend(&header_reference),
                count if count == ports => reference_ohm.extend(pairs),
                // A terminal solution lists a whole matrix, whose diagonal holds the references.
                count if count == ports * ports => reference_ohm.extend(pairs.step_by(ports + 1)),
                _ => bail!("the port impedances at {frequency_hz} Hz do not fit {ports} ports"),
            }
        }
        Ok(Network {
            frequencies_hz,
            ports,
            s: matrices,
            reference_ohm,
        })
    }
}

/// Converts Z- or Y-parameters: S = (z − 1)(z + 1)⁻¹ = (1 − y)(1 + y)⁻¹ for normalized z and y.
fn to_scattering(
    header: &Header,
    reference_ohm: &[Complex64],
    mut matrix: DMatrix<Complex64>,
) -> Result<DMatrix<Complex64>> {
    let sign = match header.parameter {
        Parameter::Scattering => return Ok(matrix),
        Parameter::Impedance => 1.0,
        Parameter::Admittance => -1.0,
    };
    ensure!(
        reference_ohm.iter().all(|z| z.im == 0.0 && z.re > 0.0),
        "Z- and Y-parameters need positive reference resistances"
    );
    // Version 1 files hold normalized values, and version 2 files hold ohms or siemens.
    if header.is_version_2 {
        matrix = matrix.map_with_location(|row, column, value| {
            value * (reference_ohm[row].re * reference_ohm[column].re).powf(-sign / 2.0)
        });
    }
    let identity = DMatrix::identity(matrix.nrows(), matrix.ncols());
    let inverse = (&matrix + &identity)
        .try_inverse()
        .context("the data have no S-matrix")?;
    Ok((matrix - identity) * inverse * Complex64::from(sign))
}

fn numbers(text: &str) -> Result<Vec<f64>> {
    text.split_whitespace()
        .map(|word| match word.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(number),
            _ if word.contains([',', ';']) => bail!(
                "Touchstone numbers have a decimal point and are separated by spaces: `{word:.40}`"
            ),
            _ => bail!("expected a finite number, or `!` to begin a comment: `{word:.40}`"),
        })
        .collect()
}
