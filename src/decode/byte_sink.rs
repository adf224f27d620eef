//! Appends short values to a buffer. Copying a constant length and then discarding the excess is faster than a call to
//! `memcpy`.

/// The most bytes that are copied as one block. A `SliceSink` needs this much space after its last value.
pub const COPY_BLOCK_BYTES: usize = 48;

pub trait ByteSink {
    /// Appends the first `length` bytes of `block`.
    fn push_block<const N: usize>(&mut self, block: &[u8; N], length: usize);

    fn push_bytes(&mut self, bytes: &[u8]);

    /// Appends the first `length` bytes of `source`.
    #[inline(always)]
    fn push_prefix(&mut self, source: &[u8], length: usize) {
        match source.first_chunk::<COPY_BLOCK_BYTES>() {
            Some(block) if length <= COPY_BLOCK_BYTES => self.push_block(block, length),
            _ => self.push_bytes(&source[..length]),
        }
    }
}

impl ByteSink for Vec<u8> {
    #[inline(always)]
    fn push_block<const N: usize>(&mut self, block: &[u8; N], length: usize) {
        let end = self.len() + length;
        self.extend_from_slice(block);
        self.truncate(end);
    }

    #[inline(always)]
    fn push_bytes(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// Writes to memory of a fixed size, and panics past its end. Unlike a `Vec`, it stays in registers during a loop.
pub struct SliceSink<'a> {
    pub remaining: &'a mut [u8],
}

impl SliceSink<'_> {
    #[inline(always)]
    fn advance(&mut self, length: usize) {
        self.remaining = &mut std::mem::take(&mut self.remaining)[length..];
    }
}

impl ByteSink for SliceSink<'_> {
    #[inline(always)]
    fn push_block<const N: usize>(&mut self, block: &[u8; N], length: usize) {
        self.remaining[..N].copy_from_slice(block);
        self.advance(length);
    }

    #[inline(always)]
    fn push_bytes(&mut self, bytes: &[u8]) {
        self.remaining[..bytes.len()].copy_from_slice(bytes);
        self.advance(bytes.len());
    }
}
