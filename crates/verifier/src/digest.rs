//! SHA-256 digests as lower-case hexadecimal text.

use std::io::{BufRead, BufReader};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use simgate_jail::JailedPath;

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

/// Streams the file, so its size does not matter.
pub fn sha256_of_file(path: &JailedPath) -> Result<String> {
    let mut reader = BufReader::with_capacity(1 << 18, path.open()?);
    let mut hasher = Sha256::new();
    loop {
        let block = reader
            .fill_buf()
            .with_context(|| format!("cannot read `{path}`"))?;
        if block.is_empty() {
            return Ok(hexadecimal(&hasher.finalize()));
        }
        hasher.update(block);
        let length = block.len();
        reader.consume(length);
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
