//! Tidy3D's HDF5 container: one JSON text, and a group for each array that the JSON names.
//!
//! This is the only module that knows the HDF5 library. It reads from an open handle, so it never
//! opens a path outside the jail. It reads arrays in chunks, so memory does not grow with the file.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use hdf5_pure::{
    CompoundTypeBuilder, Dataset, Datatype, DatatypeByteOrder, FileBuilder, FormatError, Layout,
    Source, VlenStringReadOptions,
};
use num_complex::Complex64;

/// The service refuses a simulation whose monitors would store more than 50 GB.
pub(crate) const MAX_FILE_BYTES: u64 = 64 << 30;
const MAX_JSON_BYTES: usize = 64 << 20;
/// The service allows no more time steps than this, and time is the longest axis.
const MAX_COORDINATES: u64 = 10_000_000;

const READ_BUFFER_BYTES: usize = 64 << 10;
const WRITE_BUFFER_BYTES: usize = 1 << 20;

const JSON_DATASET: &str = "JSON_STRING";
const VALUES_DATASET: &str = "__xarray_dataarray_variable__";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const HDF5_MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";
const NOT_HDF5: &str =
    "this is not an HDF5 file; give a `.hdf5` or `.hdf5.gz` file that Tidy3D wrote";
const CUT_SHORT: &str =
    "cannot copy the whole file: it is cut short or damaged, or the disk is full";
const DAMAGED: &str = "the HDF5 file is cut short or damaged; save or download it again";

/// An open `.hdf5` or `.hdf5.gz` file that Tidy3D wrote.
pub(crate) struct Container {
    file: hdf5_pure::File,
    handle: SharedFile,
}

impl Container {
    /// True if a file that starts with these bytes is HDF5, or gzip that may hold it.
    pub(crate) fn recognizes(start: &[u8]) -> bool {
        start.starts_with(HDF5_MAGIC) || start.starts_with(GZIP_MAGIC)
    }

    /// Opens a file by its content, whatever its name. Gzip is unpacked into a temporary file.
    pub(crate) fn open(mut file: File) -> Result<Self> {
        if first_bytes(&mut file)?.starts_with(GZIP_MAGIC) {
            let mut unpacked = tempfile::tempfile().context("cannot make a temporary file")?;
            unpack(file, &mut unpacked)?;
            file = unpacked;
        }
        ensure!(first_bytes(&mut file)?.starts_with(HDF5_MAGIC), NOT_HDF5);
        let bytes = file.metadata()?.len();
        ensure!(bytes <= MAX_FILE_BYTES, too_large());
        let handle = SharedFile {
            file: Arc::new(Mutex::new(file)),
            bytes,
        };
        let file = hdf5_pure::File::from_source(handle.clone()).context(DAMAGED)?;
        ensure!(file.superblock().eof_address <= bytes, DAMAGED);
        Ok(Self { file, handle })
    }

    /// The root model as JSON text, in which each array is replaced by the name of its class.
    pub(crate) fn json(&self) -> Result<String> {
        let names = self.file.root().datasets().context(DAMAGED)?;
        ensure!(
            names.iter().any(|name| name == JSON_DATASET),
            "this HDF5 file has no `{JSON_DATASET}`, so Tidy3D did not write it; give a file saved by `to_file`"
        );
        let dataset = self.file.dataset(JSON_DATASET).context(DAMAGED)?;
        let limits = VlenStringReadOptions::new()
            .with_max_elements(1)
            .with_max_payload_bytes(MAX_JSON_BYTES);
        let mut texts = dataset.read_vlen_strings(limits).with_context(|| {
            format!(
                "cannot read `{JSON_DATASET}` as one text of at most {} MiB",
                MAX_JSON_BYTES >> 20
            )
        })?;
        texts.pop().context(DAMAGED)
    }

    /// True if the values of the array at a JSON pointer, such as `/data/3/flux`, are stored.
    pub(crate) fn has_array(&self, pointer: &str) -> bool {
        self.dataset(pointer, VALUES_DATASET).is_ok()
    }

    /// The values of the array at a JSON pointer.
    pub(crate) fn array(&self, pointer: &str) -> Result<Array> {
        let dataset = self.dataset(pointer, VALUES_DATASET)?;
        let element = Element::of(&dataset.datatype()?)
            .with_context(|| format!("`{pointer}` holds neither real nor complex numbers"))?;
        let shape = dataset.shape()?;
        let bytes = shape
            .iter()
            .try_fold(element.bytes() as u64, |bytes, &length| {
                bytes.checked_mul(length)
            })
            .context(DAMAGED)?;
        let address = match dataset.layout()? {
            _ if bytes == 0 => 0,
            Layout::Contiguous {
                address: Some(address),
                size,
            } if size == bytes => address,
            _ => bail!(
                "`{pointer}` is not stored as Tidy3D stores arrays; load the file with the official client and save it again"
            ),
        };
        ensure!(address.saturating_add(bytes) <= self.handle.bytes, DAMAGED);
        Ok(Array {
            shape: shape
                .into_iter()
                .map(usize::try_from)
                .collect::<Result<_, _>>()?,
            element,
            address,
            handle: self.handle.clone(),
        })
    }

    /// One coordinate of an array. The directions `+` and `-` read as 1 and -1.
    pub(crate) fn coordinate(&self, pointer: &str, name: &str) -> Result<Vec<f64>> {
        let dataset = self.dataset(pointer, name)?;
        ensure!(
            matches!(dataset.shape()?[..], [length] if length <= MAX_COORDINATES),
            "`{pointer}/{name}` is not a list of at most {MAX_COORDINATES} coordinates"
        );
        if name != "direction" {
            return dataset.read_f64().context(DAMAGED);
        }
        // There are at most two directions, of one byte each.
        let limits = VlenStringReadOptions::new().with_max_payload_bytes(2);
        let sign = |text: String| match text.as_str() {
            "+" => Ok(1.0),
            "-" => Ok(-1.0),
            _ => bail!("`{pointer}/{name}` holds neither `+` nor `-`"),
        };
        let texts = dataset.read_vlen_strings(limits).context(DAMAGED)?;
        texts.into_iter().map(sign).collect()
    }

    fn dataset(&self, pointer: &str, name: &str) -> Result<Dataset> {
        let path = format!("{}/{name}", pointer.trim_start_matches('/'));
        self.file
            .dataset(&path)
            .with_context(|| format!("the file lacks `/{path}`; save or download it again"))
    }
}

/// A container that holds only `json`, as the official client writes a simulation without arrays.
pub(crate) fn container_of(json: &str) -> Result<Vec<u8>> {
    let mut builder = FileBuilder::new();
    builder
        .create_dataset(JSON_DATASET)
        .with_vlen_strings(&[json])
        .with_shape(&[]);
    Ok(builder.finish()?)
}

/// An array for [`container_of_arrays`], in row-major order.
pub(crate) struct NamedArray<'a> {
    pub(crate) name: String,
    pub(crate) shape: Vec<usize>,
    pub(crate) values: &'a [Complex64],
    pub(crate) coordinates: Vec<(&'a str, &'a [f64])>,
}

/// A container with a group for each array, as Tidy3D stores them, in single precision.
pub(crate) fn container_of_arrays<'a>(
    arrays: impl Iterator<Item = NamedArray<'a>>,
) -> Result<Vec<u8>> {
    let mut builder = FileBuilder::new();
    for array in arrays {
        let mut group = builder.create_group(&array.name);
        let parts = array
            .values
            .iter()
            .flat_map(|it| [it.re as f32, it.im as f32]);
        let bytes = parts.flat_map(f32::to_le_bytes).collect();
        // h5py reads a compound of these two members as a complex number.
        let complex = CompoundTypeBuilder::new()
            .f32_field("r")
            .f32_field("i")
            .build()?;
        let shape: Vec<u64> = array.shape.iter().map(|&length| length as u64).collect();
        group
            .create_dataset(VALUES_DATASET)
            .with_compound_data(complex, bytes, array.values.len() as u64)
            .with_shape(&shape);
        for (name, coordinates) in array.coordinates {
            group.create_dataset(name).with_f64_data(coordinates);
        }
        builder.add_group(group.finish());
    }
    Ok(builder.finish()?)
}

/// Compresses a whole container, as the service expects it.
pub(crate) fn pack(mut container: impl Read) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    io::copy(&mut container, &mut encoder)?;
    Ok(encoder.finish()?)
}

/// Copies a container, unpacking it on the way if it is gzip.
pub(crate) fn unpack(input: impl Read, output: &mut impl Write) -> Result<()> {
    let mut input = BufReader::with_capacity(READ_BUFFER_BYTES, input);
    let start = read_prefix(&mut input, GZIP_MAGIC.len()).context(CUT_SHORT)?;
    let whole = start.as_slice().chain(input);
    let mut content: Box<dyn Read> = if start == GZIP_MAGIC {
        Box::new(MultiGzDecoder::new(whole))
    } else {
        Box::new(whole)
    };
    // Another kind of archive is refused before it fills the disk.
    let magic = read_prefix(&mut content, HDF5_MAGIC.len()).context(CUT_SHORT)?;
    ensure!(magic == HDF5_MAGIC, NOT_HDF5);
    let mut output = io::BufWriter::with_capacity(WRITE_BUFFER_BYTES, output);
    let copied = io::copy(
        &mut HDF5_MAGIC.chain(content).take(MAX_FILE_BYTES + 1),
        &mut output,
    )
    .context(CUT_SHORT)?;
    ensure!(copied <= MAX_FILE_BYTES, too_large());
    Ok(output.flush()?)
}

fn too_large() -> String {
    format!(
        "the file is larger than {} GiB, the most that is read; record less data",
        MAX_FILE_BYTES >> 30
    )
}

/// The start of a file, long enough to tell its format. The file is left at its start.
fn first_bytes(file: &mut File) -> Result<Vec<u8>> {
    file.rewind()?;
    let start = read_prefix(file, HDF5_MAGIC.len())?;
    file.rewind()?;
    Ok(start)
}

/// Reads `count` bytes, or fewer if the input ends first.
fn read_prefix(input: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut prefix = Vec::with_capacity(count);
    input.take(count as u64).read_to_end(&mut prefix)?;
    Ok(prefix)
}

/// The stored values of one array, in row-major order.
#[derive(Clone)]
pub(crate) struct Array {
    pub(crate) shape: Vec<usize>,
    element: Element,
    /// The offset of the first value in the file, in bytes.
    address: u64,
    handle: SharedFile,
}

impl Array {
    pub(crate) fn is_complex(&self) -> bool {
        matches!(self.element, Element::Complex32 | Element::Complex64)
    }

    /// Fills `values` with consecutive elements, of which the first has the index `start`.
    pub(crate) fn read(&self, start: usize, values: &mut [Complex64]) -> Result<()> {
        let element_bytes = self.element.bytes();
        let mut bytes = vec![0; values.len() * element_bytes];
        self.handle
            .read_exact_at(
                self.address + start as u64 * element_bytes as u64,
                &mut bytes,
            )
            .context(DAMAGED)?;
        let single = |bytes: &[u8; 4]| f64::from(f32::from_le_bytes(*bytes));
        let double = |bytes: &[u8; 8]| f64::from_le_bytes(*bytes);
        match self.element {
            Element::Real32 => decode_real(&bytes, values, single),
            Element::Real64 => decode_real(&bytes, values, double),
            Element::Complex32 => decode_complex(&bytes, values, single),
            Element::Complex64 => decode_complex(&bytes, values, double),
        }
        Ok(())
    }
}

fn decode_real<const N: usize>(
    bytes: &[u8],
    values: &mut [Complex64],
    decode: impl Fn(&[u8; N]) -> f64,
) {
    let (reals, _) = bytes.as_chunks();
    for (value, real) in values.iter_mut().zip(reals) {
        *value = Complex64::new(decode(real), 0.0);
    }
}

fn decode_complex<const N: usize>(
    bytes: &[u8],
    values: &mut [Complex64],
    decode: impl Fn(&[u8; N]) -> f64,
) {
    let (parts, _) = bytes.as_chunks();
    let (pairs, _) = parts.as_chunks();
    for (value, [real, imaginary]) in values.iter_mut().zip(pairs) {
        *value = Complex64::new(decode(real), decode(imaginary));
    }
}

/// The type of an array's little-endian elements. `Complex32` is two 32-bit floats.
#[derive(Clone, Copy)]
enum Element {
    Real32,
    Real64,
    Complex32,
    Complex64,
}

impl Element {
    fn of(datatype: &Datatype) -> Option<Self> {
        match datatype {
            Datatype::FloatingPoint {
                size,
                byte_order: DatatypeByteOrder::LittleEndian,
                ..
            } => match size {
                4 => Some(Self::Real32),
                8 => Some(Self::Real64),
                _ => None,
            },
            Datatype::Compound { size, members } => {
                let [real, imaginary] = members.as_slice() else {
                    return None;
                };
                // h5py stores a complex number as the members `r` and `i`, without padding.
                let complex = match (Self::of(&real.datatype)?, Self::of(&imaginary.datatype)?) {
                    (Self::Real32, Self::Real32) => Self::Complex32,
                    (Self::Real64, Self::Real64) => Self::Complex64,
                    _ => return None,
                };
                let bytes = complex.bytes() as u64;
                let has_h5py_layout = real.name == "r"
                    && real.byte_offset == 0
                    && imaginary.name == "i"
                    && imaginary.byte_offset == bytes / 2
                    && u64::from(*size) == bytes;
                has_h5py_layout.then_some(complex)
            }
            _ => None,
        }
    }

    fn bytes(self) -> usize {
        match self {
            Self::Real32 => 4,
            Self::Real64 | Self::Complex32 => 8,
            Self::Complex64 => 16,
        }
    }
}

/// One open file that several readers share, each at its own position.
#[derive(Clone)]
struct SharedFile {
    file: Arc<Mutex<File>>,
    bytes: u64,
}

impl SharedFile {
    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }
}

impl Source for SharedFile {
    fn len(&self) -> u64 {
        self.bytes
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FormatError> {
        self.read_exact_at(offset, buffer)
            .map_err(|error| FormatError::Source(error.to_string()))
    }
}
