//! Interns short strings that a column repeats, such as dates and codes, so that JavaScript creates each only once.
//! This halves the memory of a result that the program retains.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::buffer::{Constant, Tag};
use crate::decode::string_column::StringColumn;
use crate::encode::encoder::{ConcatWriter, Writer};
use crate::encode::json::write_string;
use crate::encode::part::Part;
use crate::error::Result;

/// For a column with fewer values, interning is slower than copying.
const MIN_VALUE_COUNT: usize = 256;
const MAX_STRING_BYTES: usize = 23;
const MAX_STRINGS_PER_COLUMN: usize = 4096;
const MAX_STRINGS_PER_STATEMENT: u32 = 65_536;

/// A string padded with 0xFF, which never occurs in UTF-8, so that it is hashed and compared as three words.
type InternKey = (u64, u64, u64);

#[derive(Default)]
pub struct StringInterner {
    /// One for each column. It becomes `None` once the column exceeds a limit.
    tables: Vec<Mutex<Option<InternTable>>>,
    interned: Arc<Mutex<InternedStrings>>,
}

#[derive(Default)]
struct InternTable {
    /// The number of values in all batches so far. A batch of a wide result has few rows.
    value_count: usize,
    tags: HashMap<InternKey, u32>,
}

#[derive(Default)]
struct InternedStrings {
    count: u32,
    /// The strings not yet sent to JavaScript, as JSON strings that are each preceded by a comma.
    unsent: Vec<u8>,
}

/// Appends the newly interned strings to each tape. Tapes are encoded in any order, but a string is always interned
/// before a tape that uses it is complete.
struct TapeWriter {
    tapes: ConcatWriter,
    interned: Arc<Mutex<InternedStrings>>,
}

impl StringInterner {
    /// Adds a table and returns its index.
    pub fn add_table(&mut self) -> usize {
        self.tables.push(Mutex::new(Some(InternTable::default())));
        self.tables.len() - 1
    }

    /// Returns the tag of each of `strings`, or `None` if they are too few, too long or too diverse to intern.
    pub fn intern_column(&self, table_index: usize, strings: &StringColumn) -> Option<Vec<u32>> {
        let mut slot = self.tables[table_index].lock().unwrap();
        let table = slot.as_mut()?;
        table.value_count += strings.len();
        if table.value_count < MIN_VALUE_COUNT {
            return None;
        }
        let tags = self.intern_strings(table, strings);
        if tags.is_none() {
            *slot = None;
        }
        tags
    }

    fn intern_strings(&self, table: &mut InternTable, strings: &StringColumn) -> Option<Vec<u32>> {
        let mut tags = vec![0; strings.len()];
        for (row, tag) in tags.iter_mut().enumerate() {
            let key = create_key(strings, row)?;
            *tag = match table.tags.get(&key) {
                Some(tag) => *tag,
                None => self.intern_string(table, key, strings.get(row))?,
            };
        }
        Some(tags)
    }

    #[cold]
    fn intern_string(&self, table: &mut InternTable, key: InternKey, text: &str) -> Option<u32> {
        let mut interned = self.interned.lock().unwrap();
        if table.tags.len() == MAX_STRINGS_PER_COLUMN || interned.count == MAX_STRINGS_PER_STATEMENT {
            return None;
        }
        interned.unsent.push(b',');
        write_string(&mut interned.unsent, text);
        let tag = Tag::Constant.with_payload(Constant::FirstInterned as usize + interned.count as usize);
        interned.count += 1;
        table.tags.insert(key, tag);
        Some(tag)
    }

    pub fn create_writer(&self) -> Box<dyn Writer> {
        Box::new(TapeWriter { tapes: ConcatWriter::new(Vec::new()), interned: self.interned.clone() })
    }
}

#[inline]
fn create_key(strings: &StringColumn, row: usize) -> Option<InternKey> {
    const PADDING: [[u8; 24]; 2] = [[0; 24], [0xFF; 24]];
    let length = strings.get_bytes(row).len();
    if length > MAX_STRING_BYTES {
        return None;
    }
    let mut tail_block = [0; 24];
    let block = strings.buffer().as_bytes()[strings.offsets()[row] as usize..].first_chunk().unwrap_or_else(|| {
        tail_block[..length].copy_from_slice(strings.get_bytes(row));
        &tail_block
    });
    let [text, padding]: [[u64; 3]; 2] =
        [block, PADDING.as_flattened()[24 - length..].first_chunk()?].map(|bytes| bytemuck::cast(*bytes));
    Some((text[0] | padding[0], text[1] | padding[1], text[2] | padding[2]))
}

impl Writer for TapeWriter {
    fn write(&mut self, part: Part) -> Result<()> {
        let unsent = std::mem::take(&mut self.interned.lock().unwrap().unsent);
        self.tapes.write(part)?;
        self.tapes.write(Part::Blob { row_count: 0, bytes: unsent })
    }

    fn take_bytes(&mut self) -> Vec<u8> {
        self.tapes.take_bytes()
    }

    fn get_size(&self) -> u64 {
        self.tapes.get_size()
    }
}
