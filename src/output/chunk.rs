//! The bytes that are sent to JavaScript in one message.

use serde::Serialize;

/// Small chunks are coalesced up to these limits, because each costs an event loop iteration and a write.
const MAX_COALESCED_BYTES: usize = 64 << 10;
const MAX_COALESCED_BUFFERS: usize = 64;

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Chunk {
    pub row_count: usize,
    pub file: Option<ChunkFile>,
    #[serde(skip)]
    pub buffers: Vec<Vec<u8>>,
}

impl Chunk {
    /// Appends the chunk to `out`, or merges it into the last chunk if that one is small and belongs to the same file.
    pub fn append_to(self, out: &mut Vec<Self>) {
        let get_file_index = |chunk: &Self| chunk.file.as_ref().map(|file| file.index);
        let is_small = |chunk: &Self| {
            chunk.buffers.len() < MAX_COALESCED_BUFFERS
                && chunk.buffers.iter().map(Vec::len).sum::<usize>() < MAX_COALESCED_BYTES
        };
        match out.last_mut() {
            Some(last) if get_file_index(last) == get_file_index(&self) && is_small(last) => {
                last.row_count += self.row_count;
                last.file = self.file;
                last.buffers.extend(self.buffers);
            }
            _ => out.push(self),
        }
    }
}

/// The export file that a chunk belongs to.
#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ChunkFile {
    pub index: u64,
    /// The partition path with a trailing slash, or the empty string.
    pub directory: String,
    pub is_last: bool,
}
