//! The client protocol of Presto and Trino, with no I/O.

pub mod challenge;
pub mod compression;
pub mod headers;
pub mod links;
pub mod real_format;
pub mod response;
pub mod segments;
pub mod session;
pub mod temporal;
pub mod types;
pub mod unicode;
pub mod zones;
