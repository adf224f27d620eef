//! Decompression with a limit on the output size, for responses, segments and binary pages.

use std::io::Read;
use std::sync::LazyLock;

use base64::{Engine, engine};

use crate::error::{Error, Result, Retryable};

/// The maximum compression ratio of the block formats. It caps the allocation for a false declared size.
const MAX_BLOCK_RATIO: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CompressionCodec {
    Gzip,
    Zlib,
    Zstd,
    /// A raw block, with no frame.
    Lz4,
    /// A raw block, with no frame.
    Snappy,
}

impl CompressionCodec {
    /// Returns at most `limit + 1` bytes, so that the caller can detect output that exceeds `limit`.
    pub fn decompress(self, input: &[u8], limit: usize) -> Result<Vec<u8>> {
        let create_error = |cause: &dyn std::fmt::Display| {
            Error::malformed(format!("invalid {self:?} data: {cause}")).with_retryable(Retryable::FewTimes)
        };
        let decoder: Box<dyn Read> = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input).map_err(|cause| create_error(&cause))?),
            Self::Lz4 | Self::Snappy => {
                let mut out = vec![0; limit.min(input.len().saturating_mul(MAX_BLOCK_RATIO))];
                let length = match self {
                    Self::Lz4 => {
                        lz4_flex::block::decompress_into(input, &mut out).map_err(|cause| create_error(&cause))?
                    }
                    _ => snap::raw::Decoder::new().decompress(input, &mut out).map_err(|cause| create_error(&cause))?,
                };
                out.truncate(length);
                return Ok(out);
            }
        };
        let mut out = Vec::with_capacity(input.len().saturating_mul(8).min(limit + 1));
        decoder.take(limit as u64 + 1).read_to_end(&mut out).map_err(|cause| create_error(&cause))?;
        Ok(out)
    }

    pub fn decompress_exact(self, input: &[u8], expected_size: usize) -> Result<Vec<u8>> {
        let out = self.decompress(input, expected_size)?;
        if out.len() != expected_size {
            return Err(Error::malformed(format!(
                "{self:?} data does not decompress to its declared size of {expected_size} bytes"
            )));
        }
        Ok(out)
    }
}

/// Decodes standard base64, with SIMD where it is available.
pub fn decode_base64(text: &[u8]) -> Result<Vec<u8>> {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    static ENGINE: LazyLock<engine::Simd> = LazyLock::new(|| engine::Simd::standard(engine::general_purpose::PAD));
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    static ENGINE: LazyLock<engine::GeneralPurpose> = LazyLock::new(|| engine::general_purpose::STANDARD);
    ENGINE.decode(text).map_err(|cause| Error::malformed(format!("invalid base64: {cause}")))
}
