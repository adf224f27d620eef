//! Decodes a text file to UTF-8 in a sliding buffer, and counts its lines.

use std::fs::File;
use std::io::{BufRead, BufReader};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, Result};

const MAX_RECORD_BYTES: usize = 16 << 20;
const READ_BYTES: usize = 128 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub struct TextReader {
    pub has_byte_order_mark: bool,
    input: Box<dyn BufRead + Send>,
    decoder: Decoder,
    /// The text from the start of the current record.
    buffer: String,
    record_start: usize,
    /// The number of line ends before `buffer`.
    discarded_line_count: u64,
    follows_carriage_return: bool,
    state: InputState,
}

#[derive(PartialEq)]
enum InputState {
    Open,
    Ended,
    /// The bytes that follow `buffer` are invalid.
    Malformed,
}

impl TextReader {
    /// A byte-order mark overrides `encoding_label`.
    pub fn open(path: &str, encoding_label: Option<&str>) -> Result<Self> {
        let encoding = match encoding_label {
            None => UTF_8,
            Some(label) => Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Error::invalid_option(format!("csv.encoding must be an encoding such as windows-1252, got {label:?}"))
                    .with_option("csv.encoding")
            })?,
        };
        let mut file = BufReader::with_capacity(READ_BYTES, File::open(path).map_err(Error::unreadable)?);
        let mut input: Box<dyn BufRead + Send> = if file.fill_buf().map_err(Error::unreadable)?.starts_with(&GZIP_MAGIC)
        {
            Box::new(BufReader::with_capacity(READ_BYTES, MultiGzDecoder::new(file)))
        } else {
            Box::new(file)
        };
        Ok(Self {
            has_byte_order_mark: Encoding::for_bom(input.fill_buf().map_err(Error::unreadable)?).is_some(),
            input,
            decoder: encoding.new_decoder(),
            buffer: String::new(),
            record_start: 0,
            discarded_line_count: 0,
            follows_carriage_return: false,
            state: InputState::Open,
        })
    }

    /// Returns the buffered text from the start of the current record.
    #[inline]
    pub fn get_text(&self) -> &str {
        &self.buffer[self.record_start..]
    }

    /// Starts the next record `byte_count` bytes later.
    #[inline]
    pub fn advance(&mut self, byte_count: usize) {
        self.record_start += byte_count;
    }

    /// Skips line ends, and returns true if any text follows them.
    #[inline]
    pub fn skip_line_ends(&mut self) -> Result<bool> {
        loop {
            match self.buffer.as_bytes().get(self.record_start) {
                Some(b'\r' | b'\n') => self.record_start += 1,
                Some(_) => return Ok(true),
                None => {
                    if !self.read_more()? {
                        return Ok(false);
                    }
                }
            }
        }
    }

    /// Extends the text of the current record. Returns false at the end of the file.
    pub fn read_more(&mut self) -> Result<bool> {
        self.discard_previous_records();
        if self.buffer.len() > MAX_RECORD_BYTES {
            return Err(Error::malformed_source(format!(" is longer than the limit of {MAX_RECORD_BYTES} bytes")));
        }
        let previous_length = self.buffer.len();
        while self.buffer.len() == previous_length {
            match self.state {
                InputState::Open => self.decode_block()?,
                InputState::Ended => return Ok(false),
                InputState::Malformed => {
                    let message = format!(" has bytes that are not {}", self.decoder.encoding().name());
                    return Err(Error::malformed_source(message).with_option("csv.encoding"));
                }
            }
        }
        Ok(true)
    }

    fn decode_block(&mut self) -> Result<()> {
        let bytes = self.input.fill_buf().map_err(|cause| Error::unreadable(cause).with_prefix(": "))?;
        let is_last = bytes.is_empty();
        self.buffer.reserve(self.decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or_default());
        let (result, byte_count) = self.decoder.decode_to_string_without_replacement(bytes, &mut self.buffer, is_last);
        self.input.consume(byte_count);
        match result {
            DecoderResult::Malformed(..) => self.state = InputState::Malformed,
            DecoderResult::InputEmpty if is_last => self.state = InputState::Ended,
            _ => {}
        }
        Ok(())
    }

    fn discard_previous_records(&mut self) {
        if self.record_start > 0 {
            self.discarded_line_count = self.get_line_number() - 1;
            self.follows_carriage_return = self.buffer.as_bytes()[self.record_start - 1] == b'\r';
            self.buffer.drain(..self.record_start);
            self.record_start = 0;
        }
    }

    /// Returns the number of the line on which the current record starts.
    pub fn get_line_number(&self) -> u64 {
        let bytes = &self.buffer.as_bytes()[..self.record_start];
        let completes_line_end = |index: usize| {
            let follows_carriage_return =
                if index == 0 { self.follows_carriage_return } else { bytes[index - 1] == b'\r' };
            follows_carriage_return && bytes[index] == b'\n'
        };
        let line_ends = memchr::memchr2_iter(b'\r', b'\n', bytes).filter(|index| !completes_line_end(*index));
        self.discarded_line_count + line_ends.count() as u64 + 1
    }
}
