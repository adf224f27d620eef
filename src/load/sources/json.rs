//! Parses JSON text to a value.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, Peek};

use crate::error::{Error, Result};
use crate::load::value::{Entries, Instance, InvalidValue, TimeValue, Value, shorten_text};
use crate::protocol::compression::decode_base64;

/// The nesting limit of the engines' JSON parser.
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// Numbers keep their digits.
    Plain,
    /// The output of `lib/insert/serialize.ts`: a number is a double, and the first item of an array is a tag.
    Serialized,
}

struct Parser<'a> {
    text: &'a str,
    json: Jiter<'a>,
    dialect: Dialect,
}

enum ParseError {
    Syntax(JiterError),
    TooDeep,
    InvalidTag,
}

impl From<JiterError> for ParseError {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

pub fn parse_json(text: &str) -> Result<Value<'_>> {
    parse_value(text, Dialect::Plain)
}

pub fn parse_value(text: &str, dialect: Dialect) -> Result<Value<'_>> {
    let mut parser = Parser { text, json: Jiter::new(text.as_bytes()), dialect };
    parser.read_document().map_err(|error| match error {
        ParseError::Syntax(error) => {
            Error::unrepresentable(format!("is not JSON ({} at byte {})", error.error_type, error.index + 1))
        }
        ParseError::TooDeep => Error::unrepresentable(format!("is nested more than {MAX_DEPTH} levels deep")),
        ParseError::InvalidTag => {
            Error::internal(format!("the serialized row {} has an invalid tag", shorten_text(text)))
        }
    })
}

impl<'a> Parser<'a> {
    fn read_document(&mut self) -> Result<Value<'a>, ParseError> {
        let peek = self.json.peek()?;
        let value = self.read_value(peek, 0)?;
        self.json.finish()?;
        Ok(value)
    }

    fn read_value(&mut self, peek: Peek, depth: usize) -> Result<Value<'a>, ParseError> {
        Ok(match peek {
            Peek::String => Value::Text(borrow_from_input(self.text, self.json.known_str()?)),
            Peek::Null => self.json.known_null().map(|()| Value::Null)?,
            Peek::True | Peek::False => Value::Bool(self.json.known_bool(peek)?),
            Peek::Array | Peek::Object if depth >= self.get_max_depth() => {
                return Err(ParseError::TooDeep);
            }
            Peek::Array => self.read_array(depth + 1)?,
            Peek::Object => self.read_object(depth + 1)?,
            _ => self.read_number(peek)?,
        })
    }

    /// JavaScript has already limited the depth of a value, but may serialize one level as two.
    fn get_max_depth(&self) -> usize {
        if self.dialect == Dialect::Serialized { 2 * MAX_DEPTH + 8 } else { MAX_DEPTH }
    }

    #[inline(never)]
    fn read_number(&mut self, peek: Peek) -> Result<Value<'a>, ParseError> {
        let start = self.json.current_index();
        self.json.known_number_bytes(peek)?;
        let digits = &self.text[start..self.json.current_index()];
        Ok(match self.dialect {
            Dialect::Plain => Value::Number(digits.into()),
            // Up to 15 digits are a safe integer.
            Dialect::Serialized
                if digits.len() <= 15
                    && let Ok(integer) = digits.parse() =>
            {
                Value::Int(integer)
            }
            Dialect::Serialized => Value::Float(digits.parse().map_err(|_| ParseError::InvalidTag)?),
        })
    }

    fn read_array(&mut self, depth: usize) -> Result<Value<'a>, ParseError> {
        let mut items = Vec::new();
        let mut next = self.json.known_array()?;
        while let Some(peek) = next {
            items.push(self.read_value(peek, depth)?);
            next = self.json.array_step()?;
        }
        match self.dialect {
            Dialect::Plain => Ok(Value::List(items)),
            Dialect::Serialized => decode_tagged_value(items).ok_or(ParseError::InvalidTag),
        }
    }

    fn read_object(&mut self, depth: usize) -> Result<Value<'a>, ParseError> {
        let text = self.text;
        let mut entries = Vec::with_capacity(if depth == 1 { 16 } else { 0 });
        let mut next = self.json.known_object()?.map(|key| borrow_from_input(text, key));
        while let Some(key) = next {
            let peek = self.json.peek()?;
            entries.push((key, self.read_value(peek, depth)?));
            next = self.json.next_key()?.map(|key| borrow_from_input(text, key));
        }
        Ok(Value::Object(entries))
    }
}

/// The parser returns a string without escapes as a slice of its input, and any other from a temporary buffer.
#[inline]
fn borrow_from_input<'a>(input: &'a str, string: &str) -> Cow<'a, str> {
    match input.substr_range(string) {
        Some(range) => Cow::Borrowed(&input[range]),
        None => Cow::Owned(string.to_owned()),
    }
}

#[inline(never)]
fn decode_tagged_value(items: Vec<Value>) -> Option<Value> {
    let mut items = items.into_iter();
    let tag = take_text(&mut items)?;
    Some(match &*tag {
        "array" => Value::List(items.collect()),
        "undefined" => Value::Undefined,
        "double" => Value::Float(take_text(&mut items)?.parse().ok()?),
        "bigint" => Value::Number(take_text(&mut items)?),
        "bytes" => Value::Bytes(decode_base64(take_text(&mut items)?.as_bytes()).ok()?.into()),
        "rawJson" => Value::RawJson(take_text(&mut items)?),
        "time" => {
            Value::Time(Box::new(TimeValue { text: take_text(&mut items)?, display_zone: take_text(&mut items) }))
        }
        "map" => Value::Map(std::iter::from_fn(|| items.next().zip(items.next())).collect()),
        "instance" => Value::Instance(Box::new(Instance {
            content: items.next()?,
            hidden_entries: take_entries(&mut items)?,
            description: take_text(&mut items),
            json: items.next(),
        })),
        "invalid" => Value::Invalid(Box::new(InvalidValue {
            description: take_text(&mut items)?.into_owned(),
            problem: take_text(&mut items)?.into_owned(),
        })),
        _ => return None,
    })
}

fn take_text<'a>(items: &mut impl Iterator<Item = Value<'a>>) -> Option<Cow<'a, str>> {
    if let Some(Value::Text(text)) = items.next() { Some(text) } else { None }
}

fn take_entries<'a>(items: &mut impl Iterator<Item = Value<'a>>) -> Option<Entries<'a>> {
    if let Some(Value::Object(entries)) = items.next() { Some(entries) } else { None }
}
