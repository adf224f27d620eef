//! Encodes batches as bytes, with one module per format and no I/O.

pub mod bigint;
mod columnar;
mod encoder;
mod format;
mod json;
mod json_cell;
mod layout;
mod lines;
mod number;
mod part;
mod tape;
#[cfg(test)]
pub mod tests;

pub use self::encoder::{Encoder, Writer};
pub use self::format::Format;
pub use self::json::{format_scalar, write_list, write_string};
pub use self::layout::Layout;
pub use self::lines::spreadsheet::{find_month, unescape_cell as unescape_spreadsheet_cell};
pub use self::number::{MAX_SAFE_INTEGER, parse_exact_double, preserves_digits, write_exact_float, write_int};
pub use self::part::Part;
#[cfg(test)]
pub use self::tape::{Constant, Converter, HeaderField, TapeTag, TextBlockField};
