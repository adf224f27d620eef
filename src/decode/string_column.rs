//! Strings stored contiguously in one buffer, and the offsets that delimit strings or nested values.

use std::ops::Range;

use super::byte_sink::ByteSink;
use crate::error::Error;

/// The boundaries of consecutive ranges. `maxPageBytes` keeps them within 32 bits.
#[derive(Clone, Debug, PartialEq)]
pub struct Offsets(Vec<u32>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StringColumn {
    buffer: String,
    offsets: Offsets,
}

impl Default for Offsets {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Offsets {
    pub fn len(&self) -> usize {
        self.0.len() - 1
    }

    pub fn iter_lengths(&self) -> impl ExactSizeIterator<Item = usize> {
        self.0.windows(2).map(|bounds| (bounds[1] - bounds[0]) as usize)
    }

    #[inline]
    pub fn push(&mut self, end: usize) {
        self.0.push(end as u32);
    }

    #[inline]
    pub fn get_range(&self, index: usize) -> Range<usize> {
        self.0[index] as usize..self.0[index + 1] as usize
    }

    /// Appends an empty entry and returns its index.
    #[inline(always)]
    pub(super) fn push_empty(&mut self) -> usize {
        self.push(self.get_end());
        self.len() - 1
    }

    /// Appends ranges with the same lengths as those between `bounds`.
    pub fn extend_from_bounds(&mut self, bounds: &[u32]) {
        let end = self.get_end() as u32;
        self.0.extend(bounds[1..].iter().map(|bound| bound - bounds[0] + end));
    }

    /// Maps the row index of `error` from an item to the range that contains the item.
    pub fn map_error_to_parent(&self, error: Error) -> Error {
        error.map_row_index(|item| self.0[1..].partition_point(|end| *end as usize <= item) as u64)
    }

    fn get_end(&self) -> usize {
        self.0[self.len()] as usize
    }

    pub(super) fn clear(&mut self) {
        self.0.truncate(1);
    }
}

impl StringColumn {
    /// Splits `bytes` at the ascending offsets `ends`. Returns `None` if any string is not valid UTF-8.
    pub fn from_buffer(bytes: &[u8], ends: &[u32]) -> Option<Self> {
        let buffer = std::str::from_utf8(bytes.get(..ends.last().map_or(0, |end| *end as usize))?).ok()?;
        let are_char_boundaries = ends.iter().all(|end| buffer.is_char_boundary(*end as usize));
        are_char_boundaries.then(|| Self { buffer: buffer.to_owned(), offsets: Offsets([&[0], ends].concat()) })
    }

    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.push_with(|buffer| buffer.push_str(text));
    }

    /// Appends `source[range]`.
    #[inline(always)]
    pub(super) fn push_slice(&mut self, source: &str, range: Range<usize>) {
        let length = source[range.clone()].len();
        // SAFETY: the appended bytes are those of the `str` above, so the buffer remains valid UTF-8.
        let bytes = unsafe { self.buffer.as_mut_vec() };
        bytes.push_prefix(&source.as_bytes()[range.start..], length);
        self.offsets.push(self.buffer.len());
    }

    /// Appends an empty entry and returns its index.
    #[inline(always)]
    pub(super) fn push_empty(&mut self) -> usize {
        self.offsets.push_empty()
    }

    /// Appends the string that `write` adds to the buffer.
    #[inline]
    pub fn push_with(&mut self, write: impl FnOnce(&mut String)) {
        write(&mut self.buffer);
        self.offsets.push(self.buffer.len());
    }

    pub(super) fn extend_from(&mut self, source: &Self, range: Range<usize>) {
        let offsets = &source.offsets.0[range.start..=range.end];
        self.buffer.push_str(&source.buffer[offsets[0] as usize..offsets[range.len()] as usize]);
        self.offsets.extend_from_bounds(offsets);
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.buffer[self.offsets.get_range(index)]
    }

    /// Returns the bytes at `index`, without the character boundary check of `get`.
    #[inline]
    pub fn get_bytes(&self, index: usize) -> &[u8] {
        &self.buffer.as_bytes()[self.offsets.get_range(index)]
    }

    #[inline(always)]
    pub fn append_to(&self, out: &mut Vec<u8>, index: usize) {
        let Range { start, end } = self.offsets.get_range(index);
        out.push_prefix(&self.buffer.as_bytes()[start..], end - start);
    }

    /// Returns the length of each string in bytes.
    pub fn iter_lengths(&self) -> impl ExactSizeIterator<Item = usize> {
        self.offsets.iter_lengths()
    }

    /// Returns the start offset of each string in `buffer`, followed by the end offset of the last.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets.0
    }

    /// Returns all strings concatenated, so that one scan can check all of them.
    pub fn buffer(&self) -> &str {
        &self.buffer
    }

    pub(super) fn clear(&mut self) {
        self.buffer.clear();
        self.offsets.clear();
    }
}
