//! Parallel gzip. Blocks are compressed independently and joined into one member, because some readers stop after the
//! first member.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::thread;

use flate2::Compression;
use flate2::write::DeflateEncoder;

/// zlib-rs at this level compresses about as well as Node's zlib at its default level, and is several times as fast.
const LEVEL: u32 = 5;
/// A block cannot refer to the previous block, which increases the output by about 1% at this size.
const BLOCK_BYTES: usize = 512 << 10;
/// A gzip header with no file name, modification time or operating system.
const HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

static THREAD_COUNT: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(8));

pub struct GzipEncoder {
    input: Vec<u8>,
    output: Vec<u8>,
    checksum: crc32fast::Hasher,
    /// The input size modulo 2^32, as the gzip trailer stores it.
    size: u32,
}

impl GzipEncoder {
    pub fn new() -> Self {
        Self { input: Vec::new(), output: HEADER.into(), checksum: crc32fast::Hasher::new(), size: 0 }
    }

    /// Appends `bytes` to the input, and returns the compressed bytes that are ready.
    pub fn write(&mut self, bytes: &[u8], is_last: bool) -> io::Result<Vec<u8>> {
        self.checksum.update(bytes);
        self.size = self.size.wrapping_add(bytes.len() as u32);
        self.input.extend_from_slice(bytes);
        let group_bytes = *THREAD_COUNT * BLOCK_BYTES;
        let ready_bytes = if is_last { self.input.len() } else { self.input.len() / group_bytes * group_bytes };
        for blocks in self.input[..ready_bytes].chunks(group_bytes) {
            self.output.extend(deflate_parallel(blocks)?.concat());
        }
        self.input.drain(..ready_bytes);
        if is_last {
            self.output.extend(EMPTY_LAST_BLOCK);
            self.output.extend([self.checksum.clone().finalize(), self.size].map(u32::to_le_bytes).as_flattened());
        }
        Ok(std::mem::take(&mut self.output))
    }
}

fn deflate_parallel(blocks: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    let (first, others) = blocks.split_at(blocks.len().min(BLOCK_BYTES));
    thread::scope(|scope| {
        let spawn_worker = |block| (block, thread::Builder::new().spawn_scoped(scope, move || deflate_block(block)));
        let workers: Vec<_> = others.chunks(BLOCK_BYTES).map(spawn_worker).collect();
        let results = workers.into_iter().map(|(block, thread)| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            // Spawning fails if the process is at its thread limit.
            Err(_) => deflate_block(block),
        });
        std::iter::once(deflate_block(first)).chain(results).collect()
    })
}

/// Compresses one block. The flush ends it on a byte boundary, without ending the deflate stream.
fn deflate_block(block: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(LEVEL));
    encoder.write_all(block)?;
    encoder.flush_finish()
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn round_trips_any_write_sizes_as_one_member() {
        let mut rng = fastrand::Rng::with_seed(6);
        for (size, max_byte) in
            [(0, 1), (1, 255), (BLOCK_BYTES, 255), (*THREAD_COUNT * BLOCK_BYTES, 0), (5 * BLOCK_BYTES + 1, 3)]
        {
            let bytes: Vec<u8> = (0..size).map(|_| rng.u8(..=max_byte)).collect();
            let mut gzip = GzipEncoder::new();
            let writes = bytes.chunks(rng.usize(1..3 * BLOCK_BYTES)).map(|slice| (slice, false));
            let file: Vec<u8> = writes
                .chain([(&[][..], true)])
                .flat_map(|(slice, is_last)| gzip.write(slice, is_last).unwrap())
                .collect();
            let mut member = flate2::bufread::GzDecoder::new(&file[..]);
            let mut decompressed = Vec::new();
            member.read_to_end(&mut decompressed).unwrap();
            assert!(decompressed == bytes && member.into_inner().is_empty(), "{size}");
        }
    }
}
