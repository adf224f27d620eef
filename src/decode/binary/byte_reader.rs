//! Bounds-checked little-endian reads from a binary page.

use crate::error::{Error, Result};

const JSON_HINT: &str = "set binaryResults: false to request JSON instead";

pub struct ByteReader<'a>(pub &'a [u8]);

impl<'a> ByteReader<'a> {
    pub fn read_bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| {
            Error::malformed(format!("a binary page is truncated: expected {length} more bytes, got {}", self.0.len()))
        })
    }

    pub fn read_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.read_arrays(1)?[0])
    }

    pub fn read_arrays<const N: usize>(&mut self, count: usize) -> Result<&'a [[u8; N]]> {
        Ok(self.read_bytes(count.saturating_mul(N))?.as_chunks().0)
    }

    pub fn read_u32s(&mut self, count: usize) -> Result<Vec<u32>> {
        Ok(self.read_arrays(count)?.iter().map(|number| u32::from_le_bytes(*number)).collect())
    }

    pub fn read_count(&mut self) -> Result<usize> {
        let count = i32::from_le_bytes(self.read_array()?);
        usize::try_from(count).map_err(|_| Error::malformed(format!("a binary page has a negative count: {count}")))
    }

    /// Reads the null flags of `count` positions. Returns an empty vector if none is NULL.
    pub fn read_nulls(&mut self, count: usize) -> Result<Vec<bool>> {
        let [may_have_nulls] = self.read_array()?;
        let bits = self.read_bytes(if may_have_nulls == 0 { 0 } else { count.div_ceil(8) })?;
        if bits.iter().all(|byte| *byte == 0) {
            return Ok(Vec::new());
        }
        Ok((0..count).map(|index| bits[index / 8] & (0x80 >> (index % 8)) != 0).collect())
    }
}

pub fn create_unsupported_error(problem: &str) -> Error {
    Error::malformed(format!("a binary page {problem}")).with_option("binaryResults").with_hint(JSON_HINT)
}
