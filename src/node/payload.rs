//! The bytes of a chunk, which stay in Rust until JavaScript copies them or takes them as a Buffer.
//!
//! Copying lets JavaScript reuse one Buffer, because a new Buffer per chunk causes frequent garbage collections.

use napi::bindgen_prelude::{Buffer, BufferSlice};
use napi_derive::napi;

#[napi]
pub struct Payload {
    buffers: Vec<Vec<u8>>,
}

impl From<Vec<Vec<u8>>> for Payload {
    fn from(buffers: Vec<Vec<u8>>) -> Self {
        Self { buffers }
    }
}

#[napi]
impl Payload {
    #[napi(getter)]
    pub fn length(&self) -> f64 {
        self.buffers.iter().map(Vec::len).sum::<usize>() as f64
    }

    /// Copies the bytes to the start of `target`, and frees them.
    #[napi(catch_unwind)]
    pub fn move_to(&mut self, mut target: BufferSlice) {
        let mut offset = 0;
        for buffer in self.buffers.drain(..) {
            target[offset..][..buffer.len()].copy_from_slice(&buffer);
            offset += buffer.len();
        }
    }

    /// Returns a Buffer that owns the bytes, without a copy if they are contiguous.
    #[napi(catch_unwind)]
    pub fn take_buffer(&mut self) -> Buffer {
        match <[Vec<u8>; 1]>::try_from(std::mem::take(&mut self.buffers)) {
            Ok([buffer]) => buffer.into(),
            Err(buffers) => buffers.concat().into(),
        }
    }

    #[napi]
    pub fn discard(&mut self) {
        self.buffers.clear();
    }
}
