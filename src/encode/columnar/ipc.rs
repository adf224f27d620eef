//! Writes Arrow's IPC formats into a buffer that is emptied as the output grows.

use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::Schema;

use crate::encode::encoder::Writer;
use crate::encode::part::Part;
use crate::error::{Error, Result};

pub struct IpcWriter {
    inner: IpcFormatWriter,
    taken_bytes: u64,
}

enum IpcFormatWriter {
    Stream(StreamWriter<Vec<u8>>),
    File(FileWriter<Vec<u8>>),
}

impl IpcWriter {
    pub fn create_stream(schema: &Schema) -> Result<Self> {
        let writer = StreamWriter::try_new(Vec::new(), schema).map_err(Error::internal)?;
        Ok(Self { inner: IpcFormatWriter::Stream(writer), taken_bytes: 0 })
    }

    pub fn create_file(schema: &Schema) -> Result<Self> {
        let writer = FileWriter::try_new(Vec::new(), schema).map_err(Error::internal)?;
        Ok(Self { inner: IpcFormatWriter::File(writer), taken_bytes: 0 })
    }
}

impl Writer for IpcWriter {
    fn write(&mut self, part: Part) -> Result<()> {
        let batch = part.into_columns()?;
        match &mut self.inner {
            IpcFormatWriter::Stream(writer) => writer.write(&batch).map_err(Error::internal),
            IpcFormatWriter::File(writer) => writer.write(&batch).map_err(Error::internal),
        }
    }

    fn take_bytes(&mut self) -> Vec<u8> {
        self.taken_bytes = self.get_size();
        match &mut self.inner {
            IpcFormatWriter::Stream(writer) => std::mem::take(writer.get_mut()),
            IpcFormatWriter::File(writer) => std::mem::take(writer.get_mut()),
        }
    }

    fn get_size(&self) -> u64 {
        let buffer = match &self.inner {
            IpcFormatWriter::Stream(writer) => writer.get_ref(),
            IpcFormatWriter::File(writer) => writer.get_ref(),
        };
        self.taken_bytes + buffer.len() as u64
    }

    fn finish(&mut self) -> Result<()> {
        match &mut self.inner {
            IpcFormatWriter::Stream(writer) => writer.finish().map_err(Error::internal),
            IpcFormatWriter::File(writer) => writer.finish().map_err(Error::internal),
        }
    }
}
