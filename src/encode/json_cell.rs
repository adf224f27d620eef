//! Parses the text of a `json` value, which may contain lone surrogates (invalid in Rust strings) or not be JSON at
//! all.

use jiter::{Jiter, Peek};
use serde::de::IgnoredAny;

use crate::error::{Code, Error, Result};

const MAX_DEPTH: usize = 1000;

/// The form in which the parser returns strings and keys.
#[derive(Clone, Copy)]
pub enum StringMode {
    Decoded,
    /// The raw text between the quotes.
    Escaped,
}

/// Calls `visit` on the value. Returns false if `text` is not JSON, as when `json_array_get` returns an unquoted
/// string.
/// `visit` may fail midway and be called again, so it must first discard its earlier output.
pub fn visit_json_cell(text: &[u8], mut visit: impl FnMut(&mut Jiter, Peek, StringMode) -> Result<()>) -> Result<bool> {
    let mut parse_and_visit = |text: &[u8], string_mode| -> Result<bool> {
        let mut json = Jiter::new(text);
        let peek = json.peek()?;
        visit(&mut json, peek, string_mode)?;
        json.finish()?;
        Ok(true)
    };
    parse_and_visit(text, StringMode::Decoded).or_else(|error| {
        // Unlike jiter, this check accepts lone surrogates and any depth.
        match serde_json::from_slice::<IgnoredAny>(text) {
            Err(_) => Ok(false),
            Ok(_) if error.code == Code::MalformedReply => parse_and_visit(&double_escapes(text), StringMode::Escaped),
            Ok(_) => Err(error),
        }
    })
}

pub fn increment_depth(depth: usize) -> Result<usize> {
    if depth == MAX_DEPTH {
        return Err(Error::new(Code::NestingTooDeep, format!("a json value nests more than {MAX_DEPTH} levels")));
    }
    Ok(depth + 1)
}

fn double_escapes(json: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(2 * json.len());
    let mut in_escape = false;
    for byte in json {
        if *byte == b'\\' || (in_escape && *byte == b'"') {
            out.push(b'\\');
        }
        out.push(*byte);
        in_escape = !in_escape && *byte == b'\\';
    }
    out
}
