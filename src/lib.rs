//! The native core of presto-stream-client. Each module imports only those declared after it.

mod node;

mod query;

mod load;

mod export;

mod output;

mod transport;

mod encode;

mod decode;

mod protocol;

mod work;

mod error;

/// The entry points for `fuzz/`: the code that parses a server's bytes or a user's file.
pub mod fuzzing {
    pub use crate::decode::binary::{BinaryPages, DisplayZone, RequiredProbes, ValueFormat};
    pub use crate::decode::json::decode_page;
    pub use crate::decode::segment::decompress_segment;
    pub use crate::encode::Format;
    pub use crate::error::{Code, Result};
    pub use crate::load::{Loader, infer_columns};
    pub use crate::protocol::compression::decode_base64;
    pub use crate::protocol::response::{RowData, StatementResponse};
    pub use crate::protocol::segments::Segment;
    pub use crate::protocol::types::{Field, SqlType, parse_columns};
    pub use crate::protocol::unicode::repair_unicode;
}

// Pages are large, short-lived and freed on another thread, which causes page faults with the system allocators.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
