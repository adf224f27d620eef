//! The binary layout of a tape, which `lib/rows/tape.ts` reads.
//!
//! In order: a `u32` for each `HeaderField`; the numbers as `f64`; the tags as `i32`; a `u32` for each `TextBlockField`
//! of each text block; the text blocks; and the newly interned strings. `lib/native/tape-layout.ts` is generated from
//! the enums here.
//! The tags start with one per cell, in column-major order.
//! The tags of nested values follow in row order, which is also the order of the text.
//! The low three bits of a tag are its `Tag`, and the rest are a payload: a length, an index or a small integer.

use crate::decode::batch::Batch;
use crate::decode::string_column::StringColumn;
use crate::error::Result;

/// Each text block becomes one JavaScript string, which every substring of it keeps alive.
const TEXT_BLOCK_BYTES: usize = 3 * 1024;
const TAG_BITS: u32 = 3;

#[derive(Clone, Copy)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Tag {
    /// The payload is a length in UTF-16 code units within the current text block.
    Text,
    Int,
    /// The payload is an index into the numbers.
    Float,
    /// The payload is a `Constant`, or from `FirstInterned` on, an interned string.
    Constant,
    /// The payload is the number of values that follow.
    Array,
    /// The payload is the number of key-value pairs that follow.
    Object,
    /// The payload is an index into `Layout::records`. The fields follow.
    Record,
    /// The payload is a `Converter`, or from `FirstParser` on, a user's parser. Its input value follows.
    Convert,
}

impl Tag {
    /// Returns the tag with `payload`. A length beyond 29 bits also exceeds V8's limits, so reading such a tape throws.
    #[inline]
    pub const fn with_payload(self, payload: usize) -> u32 {
        (payload as u32) << TAG_BITS | self as u32
    }
}

pub const NULL: u32 = Tag::Constant.with_payload(Constant::Null as usize);

#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Constant {
    Null,
    False,
    True,
    FirstInterned,
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Converter {
    Bigint,
    Base64,
    Unescape,
    JsonNull,
    /// A `Date` from a `timestamp with time zone`.
    Date,
    DateFromDate,
    DateFromTimestamp,
    PlainDate,
    PlainTime,
    PlainDateTime,
    ZonedDateTime,
    FirstParser,
}

#[cfg_attr(test, derive(ts_rs::TS))]
pub enum HeaderField {
    RowCount,
    NumberCount,
    TagCount,
    TextBlockCount,
    /// The number of fields.
    Length,
}

#[cfg_attr(test, derive(ts_rs::TS))]
pub enum TextBlockField {
    EndRow,
    EndOffset,
    IsUtf16,
    /// The number of fields.
    Length,
}

pub struct TapeBuffer {
    tags: Vec<u32>,
    numbers: Vec<f64>,
    text: Vec<u8>,
    /// For each text block: its end row, exclusive, and its end offset in `text`.
    text_blocks: Vec<(usize, usize)>,
    block_start: usize,
    row_start: usize,
    row_count: usize,
}

impl TapeBuffer {
    pub fn preallocate(batch: &Batch) -> Self {
        Self {
            tags: Vec::with_capacity(batch.row_count * batch.columns.len()),
            numbers: Vec::new(),
            text: Vec::with_capacity(batch.estimate_size()),
            text_blocks: Vec::new(),
            block_start: 0,
            row_start: 0,
            row_count: 0,
        }
    }

    #[inline]
    pub fn is_inline_int(value: i64) -> bool {
        (-(1 << 28)..1 << 28).contains(&value)
    }

    #[inline]
    pub fn push_tag(&mut self, tag: Tag, payload: usize) {
        self.tags.push(tag.with_payload(payload));
    }

    /// Appends `tags` and returns the index of the first.
    #[inline]
    pub fn push_tags(&mut self, tags: &[u32]) -> usize {
        self.tags.extend_from_slice(tags);
        self.tags.len() - tags.len()
    }

    /// Appends `numbers` and returns the index of the first.
    pub fn push_numbers(&mut self, numbers: &[f64]) -> usize {
        self.numbers.extend_from_slice(numbers);
        self.numbers.len() - numbers.len()
    }

    /// Calls `write`, and moves the first tag that it appends to `tag_index`.
    pub fn write_at(&mut self, tag_index: usize, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let first = self.tags.len();
        write(self)?;
        self.tags[tag_index] = self.tags.remove(first);
        Ok(())
    }

    pub fn create_checkpoint(&self) -> [usize; 3] {
        [self.tags.len(), self.numbers.len(), self.text.len()]
    }

    /// Discards everything written since a checkpoint in the current row.
    pub fn restore_checkpoint(&mut self, [tags, numbers, text]: [usize; 3]) {
        self.tags.truncate(tags);
        self.numbers.truncate(numbers);
        self.text.truncate(text);
    }

    /// Starts an empty array or object, and returns its tag index for `increment_item_count`.
    pub fn open_container(&mut self, tag: Tag) -> usize {
        self.push_tag(tag, 0);
        self.tags.len() - 1
    }

    pub fn increment_item_count(&mut self, container_index: usize) {
        self.tags[container_index] += 1 << TAG_BITS;
    }

    #[inline]
    pub fn push_constant(&mut self, constant: Constant) {
        self.push_tag(Tag::Constant, constant as usize);
    }

    pub fn push_converter(&mut self, converter: Converter) {
        self.push_tag(Tag::Convert, converter as usize);
    }

    pub fn push_boolean(&mut self, value: bool) {
        self.tags.push(get_boolean_tag(value));
    }

    pub fn push_int(&mut self, value: i64) {
        if Self::is_inline_int(value) { self.push_tag(Tag::Int, value as usize) } else { self.push_float(value as f64) }
    }

    #[inline]
    pub fn push_float(&mut self, value: f64) {
        self.push_tag(Tag::Float, self.numbers.len());
        self.numbers.push(value);
    }

    /// Appends the text of a value whose tag is already written.
    #[inline(always)]
    pub fn append_text(&mut self, strings: &StringColumn, index: usize) {
        strings.append_to(&mut self.text, index);
    }

    pub fn push_text(&mut self, text: &str) {
        self.push_tag(Tag::Text, count_utf16_units(text.as_bytes()));
        self.text.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn end_row(&mut self) {
        if self.text.len() - self.block_start > TEXT_BLOCK_BYTES && self.row_start > self.block_start {
            self.text_blocks.push((self.row_count, self.row_start));
            self.block_start = self.row_start;
        }
        self.row_start = self.text.len();
        self.row_count += 1;
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.text_blocks.push((self.row_count, self.text.len()));
        let mut header = [0_u32; HeaderField::Length as usize];
        header[HeaderField::RowCount as usize] = self.row_count as u32;
        header[HeaderField::NumberCount as usize] = self.numbers.len() as u32;
        header[HeaderField::TagCount as usize] = self.tags.len() as u32;
        header[HeaderField::TextBlockCount as usize] = self.text_blocks.len() as u32;
        let mut entry = [0_u32; TextBlockField::Length as usize];
        let entry_size = size_of_val(&entry);
        let table_start = size_of_val(&header) + size_of_val(&self.numbers[..]) + size_of_val(&self.tags[..]);
        let text_start = table_start + entry_size * self.text_blocks.len();
        let mut out = Vec::with_capacity(text_start + self.text.len());
        out.extend_from_slice(bytemuck::cast_slice(&header));
        out.extend_from_slice(bytemuck::cast_slice(&self.numbers));
        out.extend_from_slice(bytemuck::cast_slice(&self.tags));
        out.resize(text_start, 0);

        let mut start = 0;
        let mut utf16 = Vec::new();
        for (index, (row_count, end)) in self.text_blocks.iter().enumerate() {
            // V8 copies Latin-1 and UTF-16 directly, but decodes UTF-8 slowly.
            let block = &self.text[start..*end];
            let is_utf16 = !block.is_ascii();
            if is_utf16 {
                utf16.resize(block.len() + 1, 0);
                let unit_count = encoding_rs::mem::convert_utf8_to_utf16(block, &mut utf16);
                out.extend_from_slice(bytemuck::cast_slice(&utf16[..unit_count]));
            } else {
                out.extend_from_slice(block);
            }
            entry[TextBlockField::EndRow as usize] = *row_count as u32;
            entry[TextBlockField::EndOffset as usize] = out.len() as u32;
            entry[TextBlockField::IsUtf16 as usize] = u32::from(is_utf16);
            out[table_start + entry_size * index..][..entry_size].copy_from_slice(bytemuck::cast_slice(&entry));
            start = *end;
        }
        out
    }
}

pub fn get_boolean_tag(value: bool) -> u32 {
    Tag::Constant.with_payload(if value { Constant::True } else { Constant::False } as usize)
}

/// Returns the UTF-16 length of the UTF-8 `text`: one unit per character, and two for a four-byte character.
pub fn count_utf16_units(text: &[u8]) -> usize {
    const HIGH_BITS: u64 = 0x8080_8080_8080_8080;
    let count_high_bits = |flags: u64| (((flags & HIGH_BITS) >> 7).wrapping_mul(HIGH_BITS >> 7) >> 56) as usize;
    let count_units =
        |word: u64| count_high_bits(!word | word << 1) + count_high_bits(word & word << 1 & word << 2 & word << 3);
    let (words, rest) = text.as_chunks();
    // The last word is padded with continuation bytes, which count as zero units.
    let last = rest.iter().fold(HIGH_BITS, |word, byte| word << 8 | u64::from(*byte));
    words.iter().map(|word| count_units(u64::from_le_bytes(*word))).sum::<usize>() + count_units(last)
}
