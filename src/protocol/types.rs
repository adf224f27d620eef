//! SQL types, parsed from a column's `type` text, which every engine sends, unlike `typeSignature`.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};

pub const MAX_TYPE_DEPTH: usize = 64;

/// Type names that contain a space, which must not be parsed as a field name followed by a type.
const MULTI_WORD_TYPES: [&str; 8] = [
    "double precision",
    "interval day to second",
    "interval year to month",
    "time with time zone",
    "time without time zone",
    "timestamp microseconds",
    "timestamp with time zone",
    "timestamp without time zone",
];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SqlType {
    /// The type as the engine formats it, such as `timestamp(6) with time zone`.
    pub text: String,
    /// The lowercase name without parameters, such as `timestamp with time zone`.
    pub base: String,
    /// The numeric parameters of a scalar type, such as `[3]` for `varchar(3)`. Empty for any other type.
    pub parameters: Vec<u32>,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "TypeKind"))]
#[serde(tag = "name", content = "of", rename_all = "camelCase")]
pub enum Kind {
    Boolean,
    Integer {
        bits: u8,
    },
    Real,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Varchar,
    Char {
        length: usize,
    },
    Varbinary,
    Json,
    Date,
    Time {
        digits: u8,
    },
    Timestamp {
        digits: u8,
        zoned: bool,
    },
    Uuid,
    /// A type that is sent as text and that no output converts, such as an interval or an IP address.
    Text,
    Array(Box<SqlType>),
    Map(Box<SqlType>, Box<SqlType>),
    Row(Vec<Field>),
    /// An unknown type, whose values may be any JSON.
    Other,
}

/// A column of a result or a field of a row. An unnamed field has the empty name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Field {
    pub name: String,
    pub ty: SqlType,
}

impl SqlType {
    pub fn parse(text: &str) -> Result<Self> {
        parse_type(text, 0)
    }

    /// Returns the type that this one has as a map key. A compound key is sent in an engine-specific format, so it
    /// becomes text.
    pub fn to_key_type(&self) -> Self {
        let is_compound = matches!(self.kind, Kind::Array(_) | Kind::Map(..) | Kind::Row(_) | Kind::Other);
        Self { kind: if is_compound { Kind::Text } else { self.kind.clone() }, ..self.clone() }
    }
}

/// Parses the `columns` field of a response.
pub fn parse_columns(json: &str) -> Result<Vec<Field>> {
    #[derive(Deserialize)]
    struct ColumnJson {
        name: String,
        #[serde(rename = "type", default)]
        text: String,
    }
    let columns: Vec<ColumnJson> =
        serde_json::from_str(json).map_err(|cause| Error::malformed(format!("columns: {cause}")))?;
    columns.into_iter().map(|column| Ok(Field { name: column.name, ty: SqlType::parse(&column.text)? })).collect()
}

/// Formats one field of a row type.
pub fn format_row_field(name: &str, type_text: &str) -> String {
    format!("\"{}\" {type_text}", name.replace('"', "\"\""))
}

/// Returns true if all `fields` have unique, non-empty names, and so can be the keys of an object.
pub fn has_usable_names(fields: &[Field]) -> bool {
    let names: HashSet<&str> = fields.iter().map(|field| field.name.as_str()).collect();
    names.len() == fields.len() && !names.contains("")
}

/// Returns the names that `rename` produces for `fields`, with duplicates numbered (`a_1`, `a_2`).
/// An original name takes precedence over a generated one. Names are compared after `normalize`.
pub fn make_unique_names(
    fields: &[Field],
    rename: impl Fn(usize, &str) -> String,
    normalize: fn(&str) -> String,
) -> Vec<String> {
    let names: Vec<String> = fields.iter().enumerate().map(|(index, field)| rename(index, &field.name)).collect();
    // For each name: the number of fields that have it, and the number that had it before `rename`.
    let mut name_counts: HashMap<String, (usize, usize)> = HashMap::new();
    for (name, field) in names.iter().zip(fields) {
        let (total_count, original_count) = name_counts.entry(normalize(name)).or_default();
        *total_count += 1;
        *original_count += usize::from(*name == field.name);
    }
    let mut last_suffix: HashMap<String, usize> = HashMap::new();
    let add_suffix = |(name, field): (String, &Field)| {
        let key = normalize(&name);
        let (total_count, original_count) = name_counts[&key];
        if total_count == 1 || (original_count == 1 && name == field.name) {
            return name;
        }
        let suffix = last_suffix.entry(key).or_default();
        loop {
            *suffix += 1;
            let candidate = format!("{name}_{suffix}");
            if !name_counts.contains_key(&normalize(&candidate)) {
                return candidate;
            }
        }
    };
    names.into_iter().zip(fields).map(add_suffix).collect()
}

/// Returns unique object keys for `fields`.
pub fn get_object_keys(fields: &[Field]) -> Vec<String> {
    make_unique_names(fields, |_, name| name.to_owned(), str::to_owned)
}

/// Returns unique, non-empty names for `fields`.
pub fn get_field_names(fields: &[Field]) -> Vec<String> {
    make_unique_names(fields, get_name_or_default, str::to_owned)
}

/// Returns `name`, or `field0`, `field1` and so on if it is empty.
pub fn get_name_or_default(index: usize, name: &str) -> String {
    if name.is_empty() { format!("field{index}") } else { name.to_owned() }
}

fn parse_type(text: &str, depth: usize) -> Result<SqlType> {
    if depth > MAX_TYPE_DEPTH {
        return Err(Error::new(
            Code::NestingTooDeep,
            format!("a column's type nests more than {MAX_TYPE_DEPTH} levels"),
        ));
    }
    let text = text.trim();
    let (base, arguments) = split_type(text);
    let parse_child = |text: &str| parse_type(text, depth + 1).map(Box::new);
    let kind = match (base.as_str(), arguments.as_slice()) {
        ("array", [item]) => Kind::Array(parse_child(item)?),
        ("map", [key, value]) => Kind::Map(parse_child(key)?, parse_child(value)?),
        ("row", [_, ..]) => {
            Kind::Row(arguments.iter().map(|field| parse_field(field, depth + 1)).collect::<Result<_>>()?)
        }
        _ => parse_scalar_kind(&base, &arguments).unwrap_or(Kind::Other),
    };
    let parameters = match kind {
        Kind::Array(_) | Kind::Map(..) | Kind::Row(_) => Vec::new(),
        _ => parse_numeric_parameters(&arguments),
    };
    Ok(SqlType { text: text.to_owned(), base, parameters, kind })
}

/// Returns `arguments` as numbers, or an empty vector if any is not a `u32`.
fn parse_numeric_parameters(arguments: &[&str]) -> Vec<u32> {
    let parameters: Result<Vec<u32>, _> = arguments.iter().map(|argument| argument.parse()).collect();
    parameters.unwrap_or_default()
}

fn parse_scalar_kind(base: &str, arguments: &[&str]) -> Option<Kind> {
    let parse_argument = |index: usize| arguments.get(index)?.parse::<u8>().ok();
    // The precision defaults to milliseconds if the type declares none.
    let digits = parse_argument(0).unwrap_or(3);
    Some(match base {
        "boolean" => Kind::Boolean,
        "tinyint" => Kind::Integer { bits: 8 },
        "smallint" => Kind::Integer { bits: 16 },
        "integer" | "int" => Kind::Integer { bits: 32 },
        "bigint" => Kind::Integer { bits: 64 },
        "real" => Kind::Real,
        "double" | "double precision" => Kind::Double,
        "decimal" => {
            let precision = parse_argument(0)?;
            let scale = parse_argument(1).unwrap_or(0);
            if !(1..=38).contains(&precision) || scale > precision {
                return None;
            }
            Kind::Decimal { precision, scale }
        }
        "varchar" => Kind::Varchar,
        "char" => Kind::Char { length: arguments.first()?.parse().ok().filter(|length| *length <= 65_536)? },
        "varbinary" => Kind::Varbinary,
        "json" => Kind::Json,
        "date" => Kind::Date,
        "uuid" => Kind::Uuid,
        "time" | "time without time zone" => Kind::Time { digits },
        "timestamp" | "timestamp without time zone" => Kind::Timestamp { digits, zoned: false },
        "timestamp microseconds" => Kind::Timestamp { digits: 6, zoned: false },
        "timestamp with time zone" => Kind::Timestamp { digits, zoned: true },
        "time with time zone" | "interval day to second" | "interval year to month" | "ipaddress" | "number" => {
            Kind::Text
        }
        _ => return None,
    })
}

fn parse_field(text: &str, depth: usize) -> Result<Field> {
    let (name, ty) = if let Some(quoted) = text.strip_prefix('"') {
        let mut end = 0;
        while let Some(quote) = quoted[end..].find('"') {
            end += quote;
            if !quoted[end..].starts_with("\"\"") {
                break;
            }
            end += 2;
        }
        (quoted[..end].replace("\"\"", "\""), quoted.get(end + 1..).unwrap_or_default())
    } else {
        match text.split_once(' ') {
            Some((name, ty)) if !name.contains('(') && !MULTI_WORD_TYPES.contains(&split_type(text).0.as_str()) => {
                (name.to_owned(), ty)
            }
            _ => (String::new(), text),
        }
    };
    Ok(Field { name, ty: parse_type(ty, depth)? })
}

/// Splits `name(a, b) rest` into `name rest` and its arguments. Unbalanced text is returned whole, as the name.
fn split_type(text: &str) -> (String, Vec<&str>) {
    let mut arguments = Vec::new();
    let mut depth = 0_usize;
    let mut is_quoted = false;
    let mut open_offset = 0;
    let mut start = 0;
    for (index, byte) in text.bytes().enumerate() {
        match (byte, depth) {
            (b'"', _) => is_quoted = !is_quoted,
            _ if is_quoted => {}
            (b'(', 0) => {
                depth = 1;
                open_offset = index;
                start = index + 1;
            }
            (b'(', _) => depth += 1,
            (b',' | b')', 1) => {
                arguments.push(text[start..index].trim());
                start = index + 1;
                if byte == b')' {
                    return ([&text[..open_offset], &text[start..]].concat().to_lowercase(), arguments);
                }
            }
            (b')', 2..) => depth -= 1,
            _ => {}
        }
    }
    (text.to_lowercase(), Vec::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_row_fields(text: &str) -> Vec<(String, String)> {
        let Kind::Row(fields) = SqlType::parse(text).unwrap().kind else { panic!("{text} is not a row") };
        fields.into_iter().map(|field| (field.name, field.ty.base)).collect()
    }

    #[test]
    fn does_not_parse_multi_word_types_as_field_names() {
        let parsed =
            parse_row_fields("row(timestamp(0) with time zone, INTERVAL DAY TO SECOND,time time with time zone)");
        let expected =
            [("", "timestamp with time zone"), ("", "interval day to second"), ("time", "time with time zone")];
        assert_eq!(parsed, expected.map(|(name, base)| (name.to_owned(), base.to_owned())));
    }

    #[test]
    fn parses_punctuation_in_quoted_field_names() {
        let parsed = parse_row_fields(r#"row("a, ""b"" (" map(varchar, row(x bigint)),"""" decimal(3, 2))"#);
        assert_eq!(parsed, [(r#"a, "b" ("#.into(), "map".into()), ("\"".into(), "decimal".into())]);
    }

    #[test]
    fn parses_numeric_parameters_of_scalar_types_only() {
        let cases: [(&str, &[u32]); 9] = [
            ("varchar(3)", &[3]),
            ("varchar(2147483647)", &[2_147_483_647]),
            ("time(6) with time zone", &[6]),
            ("decimal(10, 2)", &[10, 2]),
            ("varchar", &[]),
            ("timestamp", &[]),
            ("qdigest(bigint)", &[]),
            ("array(varchar(3))", &[]),
            ("array(3)", &[]),
        ];
        for (text, expected) in cases {
            assert_eq!(SqlType::parse(text).unwrap().parameters, expected, "{text}");
        }
    }

    #[test]
    fn accepts_unknown_and_unbalanced_types() {
        for text in ["BingTile", "qdigest(bigint)", "array(", "row()x(", "decimal(99,1)", ""] {
            assert!(matches!(SqlType::parse(text).unwrap().kind, Kind::Other | Kind::Row(_)), "{text}");
        }
    }

    #[test]
    fn rejects_nesting_beyond_max_depth() {
        let parse_nested =
            |depth: usize| SqlType::parse(&format!("{}bigint{}", "array(".repeat(depth), ")".repeat(depth)));
        assert!(parse_nested(MAX_TYPE_DEPTH).is_ok());
        assert_eq!(parse_nested(10_000).unwrap_err().code, Code::NestingTooDeep);
    }

    #[test]
    fn generated_names_do_not_collide_with_original_names() {
        let get_names = |text| {
            let Kind::Row(fields) = SqlType::parse(text).unwrap().kind else { panic!("{text} is not a row") };
            get_field_names(&fields)
        };
        assert_eq!(get_names("row(a int, a int, a_1 int, b int)"), ["a_2", "a_3", "a_1", "b"]);
        assert_eq!(get_names("row(field1 int, int, int)"), ["field1", "field1_1", "field2"]);
    }
}
