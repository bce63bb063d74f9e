//! An engine's text files as users keep them: plain or packed with gzip, in any common encoding.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;
use simgate_jail::JailedPath;

/// Of a file that is held in memory whole.
pub(crate) const MAX_WHOLE_BYTES: u64 = 256 << 20;
const GZIP_MARK: [u8; 2] = [0x1f, 0x8b];
/// Real output shrinks 5 to 30 times, and one line repeated for ever 300 to 1000 times.
const MAX_EXPANSION: u64 = 200;
/// So much may unpack at any ratio.
const FREE_BYTES: u64 = 16 << 20;

/// The ASCII characters of a file. Keywords and numbers need no others, so Latin-1, UTF-8, UTF-16
/// and a byte-order mark all read alike.
pub(crate) struct Text {
    source: Source,
    bytes: u64,
    max_bytes: u64,
}

enum Source {
    Plain(BufReader<Take<File>>),
    Packed(Box<MultiGzDecoder<BufReader<Take<File>>>>),
}

impl Text {
    /// Reading fails once the file has given more than `max_bytes`.
    pub(crate) fn open(file: File, max_bytes: u64) -> Result<Self> {
        let size = file.metadata()?.len();
        ensure!(size <= max_bytes, too_large(max_bytes));
        let mut plain = BufReader::new(file.take(u64::MAX));
        let source = if plain.fill_buf()?.starts_with(&GZIP_MARK) {
            Source::Packed(Box::new(MultiGzDecoder::new(plain)))
        } else {
            Source::Plain(plain)
        };
        Ok(Self {
            source,
            bytes: 0,
            max_bytes,
        })
    }

    pub(crate) fn whole(file: &JailedPath) -> Result<String> {
        Self::open(file.open()?, MAX_WHOLE_BYTES)
            .and_then(|text| Ok(io::read_to_string(text)?))
            .with_context(|| format!("cannot read `{file}`"))
    }

    fn read_bytes(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let packed = match &mut self.source {
            Source::Plain(plain) => return plain.read(buffer),
            Source::Packed(packed) => packed,
        };
        let consumed = u64::MAX - packed.get_ref().get_ref().limit();
        if self.bytes > FREE_BYTES + MAX_EXPANSION * consumed {
            return Err(io::Error::other(format!(
                "it unpacks to over {MAX_EXPANSION} times its size, which is the limit; unpack it first if it is real output"
            )));
        }
        match packed.read(buffer) {
            // An archive that is cut off holds a text that is cut off, which its reader reports.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(0),
            Err(error) => Err(io::Error::other(format!(
                "its gzip data are damaged; copy it again: {error}"
            ))),
            count => count,
        }
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_text = |byte: u8| byte.is_ascii() && byte != 0;
        loop {
            let count = self.read_bytes(buffer)?;
            self.bytes += count as u64;
            if self.bytes > self.max_bytes {
                return Err(io::Error::other(too_large(self.max_bytes)));
            }
            if buffer[..count].is_ascii() && !buffer[..count].contains(&0) {
                return Ok(count);
            }
            let mut kept = 0;
            for index in 0..count {
                buffer[kept] = buffer[index];
                kept += usize::from(is_text(buffer[index]));
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

fn too_large(max_bytes: u64) -> String {
    format!(
        "it holds over {} MiB, which is the limit; use the output of a shorter run",
        max_bytes >> 20
    )
}
