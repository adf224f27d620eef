//! Decodes PrestoDB's binary pages into batches with the same values as the JSON format.

mod block;
mod byte_reader;
mod probe_cache;
mod value_format;
mod values;

use std::collections::VecDeque;

use jiter::Jiter;

use self::block::Block;
use self::byte_reader::{ByteReader, create_unsupported_error};
pub use self::probe_cache::{ProbeCache, ProbeResults};
pub use self::value_format::{DisplayZone, RequiredProbes, UuidLayout, ValueFormat};
use super::batch::Batch;
use super::{BATCH_ROWS, get_target_batch_bytes};
use crate::error::{Error, Result};
use crate::protocol::compression::{CompressionCodec, decode_base64};
use crate::protocol::types::Field;

const COMPRESSED: u8 = 1;
const CHECKSUMMED: u8 = 4;

/// The validated pages of one response. Dictionary and RLE blocks are expanded one batch at a time.
pub struct BinaryPages {
    pages: VecDeque<BinaryPage>,
    batch: Batch,
    max_bytes: usize,
}

struct BinaryPage {
    row_count: usize,
    next_row: usize,
    blocks: Vec<Block>,
}

impl BinaryPages {
    /// `list` is a JSON array of base64 pages. `max_bytes` limits their total decompressed size and the expanded size
    /// of a row.
    pub fn parse(list: &[u8], fields: &[Field], value_format: &ValueFormat, max_bytes: usize) -> Result<Self> {
        let mut remaining_bytes = max_bytes;
        let mut json = Jiter::new(list);
        let mut pages = VecDeque::new();
        let mut next = json.next_array()?;
        while next.is_some() {
            let bytes = decode_base64(json.next_str()?.as_bytes())?;
            pages.push_back(BinaryPage::parse(&bytes, fields, value_format, &mut remaining_bytes)?);
            next = json.array_step()?;
        }
        json.finish()?;
        pages.retain(|page| page.row_count > 0);
        Ok(Self { pages, batch: Batch::new(fields), max_bytes })
    }

    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    pub fn next_batch(&mut self) -> Result<Option<&Batch>> {
        self.batch.clear();
        let mut bytes = 0;
        let target_bytes = get_target_batch_bytes(self.batch.columns.len());
        // Small pages are merged and large pages are split.
        while bytes < target_bytes
            && self.batch.row_count < BATCH_ROWS
            && let Some(page) = self.pages.front_mut()
        {
            let estimate_size = |row_count| {
                let rows = page.next_row..page.next_row + row_count;
                let block_sizes = page.blocks.iter().map(|block| block.estimate_size(rows.clone()));
                usize::try_from(block_sizes.fold(0, u64::saturating_add)).unwrap_or(usize::MAX)
            };
            let mut row_count = (BATCH_ROWS - self.batch.row_count).min(page.row_count - page.next_row);
            while row_count > 1 && estimate_size(row_count) > 2 * target_bytes {
                row_count /= 2;
            }
            let size = estimate_size(row_count);
            if row_count <= 1 && size > self.max_bytes {
                return Err(Error::page_too_large());
            }
            bytes += size;
            for (block, column) in page.blocks.iter().zip(&mut self.batch.columns) {
                block.copy_to(column, page.next_row..page.next_row + row_count);
            }
            page.next_row += row_count;
            self.batch.row_count += row_count;
            if page.next_row == page.row_count {
                self.pages.pop_front();
            }
        }
        Ok((self.batch.row_count > 0).then_some(&self.batch))
    }
}

impl BinaryPage {
    /// Ignores trailing bytes, because the server encodes its whole buffer. Subtracts the page size from
    /// `remaining_bytes`.
    fn parse(bytes: &[u8], fields: &[Field], value_format: &ValueFormat, remaining_bytes: &mut usize) -> Result<Self> {
        let mut reader = ByteReader(bytes);
        let row_count = reader.read_count()?;
        let [markers] = reader.read_array()?;
        let size = reader.read_count()?;
        let stored_size = reader.read_count()?;
        let checksum = u64::from_le_bytes(reader.read_array()?);
        let stored = reader.read_bytes(stored_size)?;
        if markers & !(COMPRESSED | CHECKSUMMED) != 0 {
            return Err(create_unsupported_error(&format!(
                "is encrypted or has unknown codec markers ({markers:#04x})"
            )));
        }
        if markers & CHECKSUMMED != 0 {
            let mut crc = crc32fast::Hasher::new();
            crc.update(stored);
            crc.update(&[markers]);
            crc.update(&(row_count as u32).to_le_bytes());
            crc.update(&(size as u32).to_le_bytes());
            if u64::from(crc.finalize()) != checksum {
                return Err(Error::malformed("a binary page does not match its checksum"));
            }
        }
        *remaining_bytes = remaining_bytes.checked_sub(size).ok_or_else(Error::page_too_large)?;
        let decompressed = if markers & COMPRESSED != 0 { Some(decompress_page(stored, size)?) } else { None };

        let mut reader = ByteReader(decompressed.as_deref().unwrap_or(stored));
        let column_count = reader.read_count()?;
        if column_count != fields.len() {
            return Err(Error::malformed(format!(
                "a binary page has {column_count} columns, expected {}",
                fields.len()
            )));
        }
        let parse_block = |field: &Field| {
            Block::parse(&mut reader, &field.ty, row_count, value_format)
                .map_err(|error| error.with_column(&field.name))
        };
        Ok(Self { row_count, next_row: 0, blocks: fields.iter().map(parse_block).collect::<Result<_>>()? })
    }
}

/// Detects the codec, which a page does not declare. It is LZ4 until 0.293, and configurable after that.
fn decompress_page(stored: &[u8], size: usize) -> Result<Vec<u8>> {
    let detected_codec = match stored {
        [0x1f, 0x8b, ..] => Some(CompressionCodec::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(CompressionCodec::Zstd),
        _ if snap::raw::decompress_len(stored).is_ok_and(|length| length == size) => Some(CompressionCodec::Snappy),
        [0x78, ..] => Some(CompressionCodec::Zlib),
        _ => None,
    };
    let mut codecs = detected_codec.into_iter().chain([CompressionCodec::Lz4]);
    let decompressed = codecs.find_map(|codec| codec.decompress_exact(stored, size).ok());
    decompressed.ok_or_else(|| create_unsupported_error("is corrupt or compressed with LZO, which is not supported"))
}
