//! A value of any source, before it is validated for its column.

use std::borrow::Cow;
use std::fmt;

/// The limits of a value in an error message.
const MAX_EXCERPT_CHARS: usize = 60;
const MAX_EXCERPT_ITEMS: usize = 5;
const MAX_EXCERPT_DEPTH: usize = 2;

pub type Entries<'a> = Vec<(Cow<'a, str>, Value<'a>)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    /// JavaScript's `undefined`. It is NULL, except that a JSON object omits it.
    Undefined,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// The exact digits of a number.
    Number(Cow<'a, str>),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    /// The text of a `JSON.rawJSON` value.
    RawJson(Cow<'a, str>),
    Time(Box<TimeValue<'a>>),
    List(Vec<Value<'a>>),
    Object(Entries<'a>),
    Map(Vec<(Value<'a>, Value<'a>)>),
    Instance(Box<Instance<'a>>),
    Invalid(Box<InvalidValue>),
}

/// A `Date` or a `Temporal` value.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeValue<'a> {
    pub text: Cow<'a, str>,
    /// The zone in which the instant is displayed.
    pub display_zone: Option<Cow<'a, str>>,
}

/// A JavaScript object that has more than its enumerable properties.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance<'a> {
    /// An `Object` of the enumerable properties, or the `Time` of a `Temporal` value.
    pub content: Value<'a>,
    /// The getters, and the inherited or non-enumerable properties. One that matches no name is ignored.
    pub hidden_entries: Entries<'a>,
    /// The result of `toJSON`.
    pub json: Option<Value<'a>>,
    /// Replaces `content` in an error message.
    pub description: Option<Cow<'a, str>>,
}

/// A JavaScript value that no column accepts.
#[derive(Clone, Debug, PartialEq)]
pub struct InvalidValue {
    pub description: String,
    /// A predicate whose subject is the value, such as "is circular".
    pub problem: String,
}

impl<'a> Value<'a> {
    pub fn from_text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null | Self::Undefined)
    }

    /// Returns the content of an instance, and any other value unchanged.
    pub fn get_content(&self) -> &Self {
        match self {
            Self::Instance(instance) => &instance.content,
            _ => self,
        }
    }

    /// Returns the approximate size of the staged value in bytes.
    pub fn estimate_size(&self) -> usize {
        let content_bytes = match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(items) => items.iter().map(Self::estimate_size).sum(),
            Self::Object(entries) => entries.iter().map(|(_, value)| value.estimate_size()).sum(),
            Self::Map(entries) => entries.iter().map(|(key, value)| key.estimate_size() + value.estimate_size()).sum(),
            _ => 0,
        };
        content_bytes + 8
    }

    /// Returns the keys of an object whose values are defined, including the hidden keys of an instance.
    pub fn list_keys(&self) -> Vec<&str> {
        let Self::Object(entries) = self.get_content() else { return Vec::new() };
        let hidden_entries = if let Self::Instance(instance) = self { instance.hidden_entries.as_slice() } else { &[] };
        let defined_entries =
            entries.iter().chain(hidden_entries).filter(|(_, value)| !matches!(value, Self::Undefined));
        defined_entries.map(|(key, _)| &**key).collect()
    }

    /// Returns true for an instance whose data is only in getters or private fields.
    pub fn has_only_hidden_state(&self) -> bool {
        matches!(self, Self::Instance(instance) if instance.content == Self::Object(Vec::new()))
    }

    fn write_excerpt(&self, f: &mut fmt::Formatter, depth: usize) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Undefined => f.write_str("undefined"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => f.write_str(ryu_js::Buffer::new().format(*value)),
            Self::Number(text) | Self::RawJson(text) => f.write_str(&shorten_text(text)),
            Self::Text(text) => write!(f, "{:?}", shorten_text(text)),
            Self::Bytes(bytes) => write!(f, "a binary value of {} bytes", bytes.len()),
            Self::Time(time) => f.write_str(&time.text),
            Self::Invalid(invalid) => f.write_str(&invalid.description),
            Self::Instance(instance) => match &instance.description {
                Some(description) => f.write_str(description),
                None => instance.content.write_excerpt(f, depth),
            },
            Self::List(items) => write_items(f, "[]", items, depth, |f, item| item.write_excerpt(f, depth + 1)),
            Self::Object(entries) => write_items(f, "{}", entries, depth, |f, (key, value)| {
                write!(f, "{:?}: ", shorten_text(key))?;
                value.write_excerpt(f, depth + 1)
            }),
            Self::Map(entries) => write_items(f, "{}", entries, depth, |f, (key, value)| {
                key.write_excerpt(f, depth + 1)?;
                f.write_str(" => ")?;
                value.write_excerpt(f, depth + 1)
            }),
        }
    }
}

/// Writes an excerpt for an error message.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write_excerpt(f, 0)
    }
}

pub fn shorten_text(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(MAX_EXCERPT_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

fn write_items<T>(
    f: &mut fmt::Formatter,
    brackets: &str,
    items: &[T],
    depth: usize,
    write_item: impl Fn(&mut fmt::Formatter, &T) -> fmt::Result,
) -> fmt::Result {
    let max_item_count = if depth < MAX_EXCERPT_DEPTH { MAX_EXCERPT_ITEMS } else { 0 };
    f.write_str(&brackets[..1])?;
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            f.write_str(", ")?;
        }
        if index == max_item_count {
            f.write_str("…")?;
            break;
        }
        write_item(f, item)?;
    }
    f.write_str(&brackets[1..])
}
