//! Decompresses a Trino segment into its JSON rows.

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::protocol::compression::CompressionCodec;
use crate::protocol::segments::{SegmentEncoding, SegmentMetadata};

pub fn decompress_segment(stored: Bytes, encoding: SegmentEncoding, metadata: &SegmentMetadata) -> Result<Bytes> {
    if let Some(size) = metadata.segment_size
        && size != stored.len()
    {
        return Err(Error::malformed(format!("a segment has {} bytes, but its segmentSize is {size}", stored.len())));
    }
    // Small segments are uncompressed regardless of `encoding`, and have no uncompressed size.
    match (encoding, metadata.uncompressed_size) {
        (SegmentEncoding::Zstd, Some(size)) => Ok(CompressionCodec::Zstd.decompress_exact(&stored, size)?.into()),
        (SegmentEncoding::Lz4, Some(size)) => Ok(CompressionCodec::Lz4.decompress_exact(&stored, size)?.into()),
        _ => Ok(stored),
    }
}
